// Draws the nodes and edges in `data`. Labels go on a canvas and titles are set as text, never HTML.
function draw(element, data, pick) {
  const theme = (name) => getComputedStyle(element).getPropertyValue(`--st-${name}`).trim();
  const [ink, paper] = [theme("text-color"), theme("background-color")];
  element.pick = pick;
  // A click reruns the page. The picture stays as it is unless it has changed.
  const drawn = JSON.stringify([data, ink]);
  if (element.drawn === drawn) return;
  element.drawn = drawn;
  element.nextElementSibling.replaceChildren(
    ...data.legend.map(([words, colour, line]) => {
      const entry = Object.assign(document.createElement("span"), { textContent: words });
      entry.style.setProperty("--colour", colour);
      entry.style.setProperty("--line", line);
      return entry;
    }),
  );

  const font = (color, size = data.free ? 18 : 14) => ({ color, size, face: theme("font") });
  const painted = (background, border) => ({
    background,
    border,
    hover: { background, border: ink },
    highlight: { background, border: ink },
  });
  const looks = {
    centre: (colour) => ({ color: painted(colour, colour), font: font("#fff", 18), margin: 11 }),
    heading: (colour) => ({ font: font(colour, 15), chosen: false }),
    more: (colour) => ({ font: font(colour) }),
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
    widthConstraint: node.wide ? { minimum: 156 } : false,
  }));
  const curve = (edge) =>
    edge.upright
      ? { type: "vertical", roundness: 1 }
      : { type: "cubicBezier", forceDirection: "horizontal", roundness: 0.6 };
  const edges = data.edges.map((edge) => ({
    ...edge,
    color: { color: edge.color, hover: edge.color, highlight: edge.color, opacity: 0.8 },
    smooth: data.free ? { type: "curvedCW", roundness: edge.bend ?? 0.08 } : curve(edge),
  }));

  // In a narrow window the picture is scaled down, and its height with it.
  element.style.aspectRatio = `${data.width} / ${data.height}`;
  element.style.maxHeight = `${data.height * data.largest}px`;
  element.setAttribute("aria-label", data.label);
  element.network?.destroy();
  const network = new globalThis.vis.Network(element, { nodes, edges }, {
    layout: { randomSeed: 1, improvedLayout: false },
    physics: data.free && {
      barnesHut: { gravitationalConstant: -3500, centralGravity: 0.9, springLength: 130, avoidOverlap: 0.6 },
      stabilization: { iterations: 200 },
    },
    nodes: { margin: 6, borderWidth: 1.5, borderWidthSelected: 3, labelHighlightBold: false },
    edges: { arrows: { to: { scaleFactor: 0.6 }, from: { scaleFactor: 0.6 } }, selectionWidth: 2 },
    // Unless the picture is too large to read whole, the wheel scrolls the page.
    interaction: { hover: true, zoomView: data.roomy, dragView: data.roomy, tooltipDelay: 150 },
  });
  element.network = network;

  const fit = () => network.fit({ maxZoomLevel: data.largest });
  const meaning = (items, id) => items.find((item) => item.id === id)?.pick;
  const point = (on) => () => element.classList.toggle("link", on);
  fit();
  network.on("resize", fit);
  network.once("stabilizationIterationsDone", () => {
    network.setOptions({ physics: false });
    // Forces make a circle, but labels and the page are wide.
    for (const [id, { x, y }] of Object.entries(network.getPositions())) {
      network.moveNode(id, x * 1.3, y * 0.7);
    }
    fit();
  });
  for (const part of ["Node", "Edge"]) {
    network.on(`hover${part}`, point(true));
    network.on(`blur${part}`, point(false));
  }
  network.on("click", ({ nodes: [node], edges: [edge] }) => {
    const picked = node === undefined ? meaning(edges, edge) : meaning(nodes, node);
    if (picked) element.pick(picked);
  });
  network.on("doubleClick", ({ nodes: [node] }) => {
    const firm = meaning(nodes, node)?.firm;
    if (firm !== undefined) element.pick({ centre: firm });
  });
}
