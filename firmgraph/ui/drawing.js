// Draws the nodes and edges in `data`. Labels go on a canvas and titles are set as text, never HTML.
export default function ({ data, parentElement, setTriggerValue }) {
  const element = parentElement.querySelector(".canvas");
  const theme = (name) => getComputedStyle(element).getPropertyValue(`--st-${name}`);
  const [ink, paper] = [theme("text-color"), theme("background-color")];
  const font = (color, size = 14) => ({ color, size, face: theme("font") });
  const painted = (background, border) => {
    const colours = { background, border };
    return { ...colours, hover: colours, highlight: colours };
  };
  const looks = {
    centre: (colour) => ({ color: painted(colour, colour), font: font("#fff", 18), margin: 11 }),
    heading: (colour) => ({ font: font(colour, 15), chosen: false }),
    known: (colour) => ({ color: painted(colour, colour), font: font("#fff") }),
    predicted: (colour) => ({
      color: painted(paper, colour),
      font: font(ink),
      shapeProperties: { borderDashes: [4, 3] },
    }),
  };
  const nodes = data.nodes.map((node) => ({
    ...node,
    ...looks[node.kind](node.color),
    widthConstraint: node.firm === undefined ? false : { minimum: 176 },
  }));
  const edges = data.edges.map((edge) => ({
    ...edge,
    color: { color: edge.color, hover: edge.color, highlight: edge.color, opacity: 0.6 },
    smooth: edge.upright
      ? { type: "vertical", roundness: 1 }
      : { type: "cubicBezier", forceDirection: "horizontal", roundness: 0.65 },
  }));

  // In a narrow window the picture is scaled down, and its height with it.
  element.style.aspectRatio = `${data.width} / ${data.height}`;
  element.style.maxHeight = `${data.height}px`;
  element.setAttribute("aria-label", data.label);
  element.network?.destroy();
  const network = new globalThis.vis.Network(element, { nodes, edges }, {
    physics: false,
    nodes: { margin: 6, borderWidth: 1.5, labelHighlightBold: false },
    edges: { arrows: { to: { scaleFactor: 0.6 }, from: { scaleFactor: 0.6 } } },
    // The wheel scrolls the page; the picture always fits.
    interaction: { hover: true, zoomView: false, dragView: false, tooltipDelay: 150 },
  });
  element.network = network;

  const firmOf = (id) => nodes.find((node) => node.id === id)?.firm;
  network.on("resize", () => network.fit());
  network.on("hoverNode", ({ node }) => element.classList.toggle("link", firmOf(node) !== undefined));
  network.on("blurNode", () => element.classList.remove("link"));
  network.on("click", ({ nodes: [node] }) => {
    if (firmOf(node) !== undefined) setTriggerValue("firm", firmOf(node));
  });
}
