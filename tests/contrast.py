"""The contrast of a page's text, as the browser paints it, by the formula of WCAG 2."""

LEAST_CONTRAST = 4.5
_MEASURE = """() => {
  const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const paint = (...layers) => {
    for (const [colour, opacity] of [["#fff", 1], ...layers]) {
      Object.assign(pen, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const found = [];
  const measure = (text, colour, layers, opacity) => {
    const [paper, ink] = [paint(...layers), paint(...layers, [colour, opacity])];
    found.push([text, Math.max(paper / ink, ink / paper)]);
  };
  const visit = (element, under, above) => {
    const style = getComputedStyle(element);
    const opacity = above * style.opacity;
    const isOff = element.matches(":disabled, [data-disabled], [data-testid=stIconMaterial]");
    if (isOff || !opacity || style.display === "none" || element.tagName === "CANVAS") return;
    const { width, height } = element.getBoundingClientRect();
    // A slider's value is inside its thumb, but is not written on it.
    const behind = element.matches("[data-testid=stSliderThumbValue]") ? under.slice(0, -1) : under;
    const layers = [...behind, [style.backgroundColor, opacity]];
    const own = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
    const text = own.map((node) => node.data).join("").trim();
    if (style.visibility === "visible" && width > 1 && height > 1) {
      const colour = element instanceof SVGElement ? style.fill : style.color;
      if (text) measure(text, colour, layers, opacity);
      if (element.placeholder && !element.value) {
        const hint = getComputedStyle(element, "::placeholder");
        measure(element.placeholder, hint.color, layers, opacity * hint.opacity);
      }
    }
    // A picture's labels are on a canvas, so their colours come from its nodes.
    for (const node of element.network?.body.data.nodes.get() ?? []) {
      const box = node.shape === "box" ? [[node.color.background, 1]] : [];
      if (node.label) measure(node.label, node.font.color, [...layers, ...box], 1);
    }
    for (const child of [...element.children, ...(element.shadowRoot?.children ?? [])]) {
      visit(child, layers, opacity);
    }
  };
  visit(document.body, [], 1);
  return found;
}"""


def contrasts(page):
    """Each text on the page with its contrast. Icons and disabled controls are exempt."""
    return page.evaluate(_MEASURE)


def faint_texts(page):
    return [(text, round(ratio, 2)) for text, ratio in contrasts(page) if ratio < LEAST_CONTRAST]
