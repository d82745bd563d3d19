// Draws the nodes and edges in `data`. Labels go on a canvas and titles are set as text, never HTML.
const BOX_MARGIN = 6;
// A little longer than vis.js waits for the second click of a double click.
const DOUBLE_CLICK_MS = 350;

function draw(element, { selected, ...data }, pick) {
  const theme = (name) => getComputedStyle(element).getPropertyValue(`--st-${name}`).trim();
  const look = { ink: theme("text-color"), paper: theme("background-color"), face: theme("font") };
  Object.assign(element, { pick, selected });
  // A click reruns the page. The picture stays as it is unless it has changed.
  const drawn = JSON.stringify([data, look]);
  if (element.drawn !== drawn) {
    element.drawn = drawn;
    element.nextElementSibling.replaceChildren(...data.legend.map(legendEntry));
    element.network?.destroy();
    element.network = drawNetwork(element, data, look);
    reportClicks(element, data);
  }
  const chosen = (items, part) =>
    items.filter((item) => selected && item.pick?.[part] === selected).map((item) => item.id);
  element.network.setSelection(
    { nodes: chosen(data.nodes, "node"), edges: chosen(data.edges, "link") },
    { highlightEdges: false },
  );
}

function legendEntry([words, colour, style]) {
  const entry = Object.assign(document.createElement("span"), { textContent: words });
  entry.className = style;
  entry.style.setProperty("--colour", colour);
  entry.style.setProperty("--line", style);
  return entry;
}

function drawNetwork(element, data, look) {
  const nodes = data.nodes.map((node) => styledNode(node, data.free, look));
  const edges = data.edges.map((edge) => styledEdge(edge, data.free));
  // vis.js draws from the middle of a node, so an edge that has `ends` joins two unseen points.
  for (const edge of edges.filter((edge) => edge.ends)) {
    [edge.from, edge.to] = edge.ends.map(([x, y], end) => {
      const id = `end ${end} of ${edge.id}`;
      nodes.push({ id, x, y, shape: "dot", size: 0.01, borderWidth: 0, opacity: 0 });
      return id;
    });
  }
  // In a narrow window the picture is scaled down, and its height with it.
  element.style.aspectRatio = `${data.width} / ${data.height}`;
  element.style.maxHeight = `${data.maxHeight}px`;
  element.setAttribute("aria-label", data.label);
  const network = new globalThis.vis.Network(element, { nodes, edges }, {
    layout: { randomSeed: 1, improvedLayout: false },
    physics: data.free && {
      barnesHut: { gravitationalConstant: -3500, centralGravity: 0.9, springLength: 130, avoidOverlap: 0.6 },
      stabilization: { iterations: 200 },
    },
    nodes: { margin: BOX_MARGIN, borderWidth: 1.5, borderWidthSelected: 3.5, labelHighlightBold: false },
    edges: { arrows: { to: { scaleFactor: 0.5 }, from: { scaleFactor: 0.5 } }, selectionWidth: 2.5 },
    interaction: { hover: true, dragNodes: data.free, dragView: data.roomy, zoomView: data.roomy, tooltipDelay: 150 },
  });
  // A laid-out picture may be taller than the window, so only Ctrl with the wheel zooms it.
  const scrollPage = (event) => data.free || event.ctrlKey || event.stopPropagation();
  element.firstElementChild.addEventListener("wheel", scrollPage, { capture: true, passive: true });

  const fit = () => {
    if (data.free) return network.fit({ maxZoomLevel: data.largest });
    const scale = Math.min(element.clientWidth / data.width, element.clientHeight / data.height);
    if (scale > 0) network.moveTo({ position: data.middle, scale });
  };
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
  return network;
}

function styledNode(node, free, { ink, paper, face }) {
  const colour = node.color;
  const font = (color, size = free ? 18 : 14) => ({ color, size, face });
  const mixed = (share, other) => `color-mix(in srgb, ${colour} ${share}%, ${other})`;
  const painted = (background, border) => ({
    background,
    border,
    hover: { background, border: ink },
    highlight: { background, border: ink },
  });
  const dashed = { borderDashes: [4, 3] };
  // Coloured text is mixed with the ink, so that it can be read on light and on dark paper.
  const looks = {
    centre: { color: painted(colour, colour), font: font("#fff", 17) },
    heading: { font: font(mixed(65, ink)), chosen: false },
    more: { font: font(mixed(65, ink)) },
    known: { color: painted(colour, colour), font: font("#fff") },
    via: { color: painted(paper, colour), font: font(ink) },
    predicted: { color: painted(paper, colour), font: font(ink), shapeProperties: dashed },
    accepted: { color: painted(mixed(25, paper), colour), font: font(ink), shapeProperties: dashed },
  };
  const styled = { ...node, ...looks[node.kind] };
  if (node.outline) {
    styled.color = painted(styled.color.background, node.outline);
    styled.borderWidth = 3;
  }
  const room = node.box ? node.box - 2 * BOX_MARGIN : 230;
  if (node.kind === "centre") {
    styled.label = [node.label, node.tag].filter(Boolean).join(" ");
    styled.widthConstraint = { minimum: node.box ? room : 0, maximum: room };
    styled.heightConstraint = { minimum: 32 };
  } else if (node.tag !== undefined) {
    styled.label = fitted(node.label, node.tag, room, styled.font);
    styled.widthConstraint = node.box ? { minimum: room } : false;
  }
  return styled;
}

// The name and its tag, within a width. It is the name that is cut.
function fitted(name, tag, width, { size, face }) {
  fitted.ruler ??= document.createElement("canvas").getContext("2d");
  fitted.ruler.font = `${size}px ${face}`;
  const letters = [...name];
  const end = tag && `  ${tag}`;
  let label = name + end;
  while (letters.length > 1 && fitted.ruler.measureText(label).width > width) {
    letters.pop();
    label = `${letters.join("").trimEnd()}…${end}`;
  }
  return label;
}

function styledEdge(edge, free) {
  let smooth = { type: "cubicBezier", forceDirection: "horizontal", roundness: 0.7 };
  if (edge.upright) smooth = { type: "vertical", roundness: 1 };
  if (free) smooth = { type: "curvedCW", roundness: edge.bend ?? 0.08 };
  const color = { color: edge.color, hover: edge.color, highlight: edge.color, opacity: 0.9 };
  return { ...edge, color, smooth };
}

function reportClicks(element, data) {
  const { network } = element;
  const meaning = (items, id) => items.find((item) => item.id === id)?.pick;
  const point = (picked) => element.classList.toggle("link", Boolean(picked));
  network.on("hoverNode", ({ node }) => point(meaning(data.nodes, node)));
  network.on("hoverEdge", ({ edge }) => point(meaning(data.edges, edge)));
  network.on("blurNode", () => point());
  network.on("blurEdge", () => point());
  let waiting;
  network.on("click", ({ nodes: [node], edges: [edge], event }) => {
    clearTimeout(waiting);
    const picked = node === undefined ? meaning(data.edges, edge) : meaning(data.nodes, node);
    const isFirm = picked?.firm !== undefined;
    // A click on a firm waits, so that a double click is one step of the history and not two.
    if (event.tapCount === 1 && (picked || element.selected)) {
      waiting = setTimeout(() => element.pick(picked ?? {}), isFirm ? DOUBLE_CLICK_MS : 0);
    } else if (isFirm && event.tapCount === 2) {
      element.pick({ centre: picked.firm });
    }
  });
}
