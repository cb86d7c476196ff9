// What the two panes show, as an SVG or a PNG that needs no style sheet.
import { svg } from "../../ui/dom.js";

/** @import { Pane } from "../../pane/pane.js" */
/** @import { SideBySide } from "../../pane/side-by-side.js" */

const PAINT = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray"];
const TEXT = ["font-family", "font-size", "font-weight", "paint-order", "stroke-linejoin", "text-decoration"];

/** @param {Element} original */
function styledCopy(original) {
  const copy = /** @type {Element} */ (original.cloneNode(true));
  const copies = copy.querySelectorAll("rect, path, text");
  original.querySelectorAll("rect, path, text").forEach((shape, index) => {
    const style = getComputedStyle(shape);
    const names = shape.tagName === "text" ? [...PAINT, ...TEXT] : PAINT;
    for (const name of names) copies[index].setAttribute(name, style.getPropertyValue(name));
  });
  // XML cannot hold control characters, and a name from a file can.
  for (const text of copy.querySelectorAll("text, title"))
    text.textContent = text.textContent?.replace(/[^\P{Cc}\n]/gu, "�") ?? "";
  for (const box of copy.querySelectorAll("[data-item], [data-node]"))
    for (const name of ["data-node", "data-module"]) box.removeAttribute(name);
  return [...copy.children];
}

/** @param {Pane} pane */
function panePicture({ element, area, canvas, scene }) {
  const { color, fontFamily } = getComputedStyle(element);
  const { width, height } = canvas;
  const sketch = canvas.element.querySelector("canvas:not([hidden])");
  const drawing = /** @type {Element} */ (canvas.element.querySelector("svg"));
  const heading = {
    x: element.offsetLeft + 12,
    y: 23,
    fill: color,
    "font-family": fontFamily,
    "font-size": 13,
    "font-weight": 600,
  };
  return [
    svg("text", heading, scene?.stage.title),
    svg(
      "svg",
      { x: element.offsetLeft, y: area.offsetTop, width, height },
      svg("rect", { width, height, fill: getComputedStyle(element).backgroundColor }),
      sketch instanceof HTMLCanvasElement
        ? svg("image", { width, height, href: sketch.toDataURL() })
        : styledCopy(drawing),
    ),
  ];
}

/** @param {SideBySide} panes */
export function viewSvg({ element, left, right, curves }) {
  const { clientWidth: width, clientHeight: height } = element;
  const picture = svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}` },
    svg("rect", { width, height, fill: getComputedStyle(document.body).backgroundColor }),
    [left, right].flatMap(panePicture),
    styledCopy(curves.element),
  );
  return new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" });
}

/** @param {SideBySide} panes */
export async function viewPng(panes) {
  const image = new Image();
  image.src = URL.createObjectURL(viewSvg(panes));
  await image.decode();
  const canvas = new OffscreenCanvas(2 * image.width, 2 * image.height);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return canvas.convertToBlob();
}
