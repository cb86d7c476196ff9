// What the panes show, as an SVG or a PNG that needs no style sheet.
import { svg } from "../../ui/dom.js";

/** @import { Pane } from "../../pane/pane.js" */
/** @import { SideBySide } from "../../pane/side-by-side.js" */

const LEGEND_HEIGHT = 28;
const PAINT = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray"];
const TEXT = ["font-family", "font-size", "font-weight", "paint-order", "stroke-linejoin", "text-decoration"];

/** XML cannot hold control characters, and a name from a file can. @param {string} text */
const printable = (text) => text.replace(/[^\P{Cc}\n]/gu, "�");

/** @param {Element} original */
function styledCopy(original) {
  const copy = /** @type {Element} */ (original.cloneNode(true));
  const copies = copy.querySelectorAll("rect, path, text");
  original.querySelectorAll("rect, path, text").forEach((shape, index) => {
    const style = getComputedStyle(shape);
    const names = shape.tagName === "text" ? [...PAINT, ...TEXT] : PAINT;
    for (const name of names) copies[index].setAttribute(name, style.getPropertyValue(name));
  });
  for (const text of copy.querySelectorAll("text, title")) text.textContent = printable(text.textContent ?? "");
  for (const box of copy.querySelectorAll("[data-item], [data-node]"))
    for (const name of ["data-node", "data-module"]) box.removeAttribute(name);
  return [...copy.children];
}

/** @param {Element} element */
function lettering(element) {
  const { color, fontFamily, fontSize, fontWeight } = getComputedStyle(element);
  return { fill: color, "font-family": fontFamily, "font-size": fontSize, "font-weight": fontWeight };
}

/** The lines of a text pane that are in sight. @param {HTMLElement} area */
function textPicture(area) {
  const outer = area.getBoundingClientRect();
  return [...area.querySelectorAll(".row, .row .gutter > *, .row > code, .code > *")].flatMap((part) => {
    const { left, top, bottom, width, height } = part.getBoundingClientRect();
    if (!width || bottom < outer.top || top > outer.bottom) return [];
    const [x, y] = [left - outer.left, top - outer.top];
    const { backgroundColor, textAlign, paddingLeft } = getComputedStyle(part);
    const lines = part.matches(".row") ? [] : printable(part.textContent ?? "").split("\n");
    const place =
      textAlign === "right" ? { x: x + width, "text-anchor": "end" } : { x: x + Number.parseFloat(paddingLeft) };
    const texts = lines.map((line, index) => {
      const middle = { y: y + ((index + 0.5) * height) / lines.length, "dominant-baseline": "central" };
      return svg("text", { ...place, ...middle, ...lettering(part) }, line.replaceAll(" ", "\u00a0"));
    });
    return [svg("rect", { x, y, width, height, fill: backgroundColor }), ...texts];
  });
}

/** @param {Pane | SideBySide["source"]} pane */
function panePicture({ element }) {
  const area = /** @type {HTMLElement} */ (element.querySelector(".area"));
  const text = area.querySelector(".listing, .code");
  const { clientWidth: width, clientHeight: height } = text ?? area;
  if (!width) return [];
  const sketch = area.querySelector(".sketch:not([hidden])");
  const chooser = /** @type {HTMLSelectElement} */ (element.querySelector("select"));
  const drawing = text ? null : area.querySelector(".canvas svg");
  const content = drawing ? styledCopy(drawing) : textPicture(area);
  return [
    svg(
      "text",
      { x: element.offsetLeft + 12, y: element.offsetTop + 23, ...lettering(chooser) },
      printable(chooser.selectedOptions[0]?.text ?? ""),
    ),
    svg(
      "svg",
      { x: element.offsetLeft, y: area.offsetTop, width, height },
      svg("rect", { width, height, fill: getComputedStyle(element).backgroundColor }),
      sketch instanceof HTMLCanvasElement ? svg("image", { width, height, href: sketch.toDataURL() }) : content,
    ),
  ];
}

/** @param {string[][]} legend @param {number} top */
function legendPicture(legend, top) {
  const style = getComputedStyle(document.body);
  let next = 12;
  return legend.flatMap(([tone, meaning]) => {
    const x = next;
    next += 34 + 7.5 * meaning.length;
    return [
      svg("rect", { x, y: top + 9, width: 10, height: 10, rx: 2, fill: style.getPropertyValue(`--tone-${tone}`) }),
      svg("text", { x: x + 15, y: top + 18.5, ...lettering(document.body) }, printable(meaning)),
    ];
  });
}

/** @param {SideBySide} panes @param {string[][]} legend */
export function viewSvg({ element, source, left, right, curves }, legend) {
  const { clientWidth: width, clientHeight } = element;
  const height = clientHeight + (legend.length ? LEGEND_HEIGHT : 0);
  const picture = svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}` },
    svg("rect", { width, height, fill: getComputedStyle(document.body).backgroundColor }),
    [source, left, right].flatMap(panePicture),
    styledCopy(curves.element),
    legendPicture(legend, clientHeight),
  );
  return new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" });
}

/** @param {SideBySide} panes @param {string[][]} legend */
export async function viewPng(panes, legend) {
  const image = new Image();
  image.src = URL.createObjectURL(viewSvg(panes, legend));
  await image.decode();
  const canvas = new OffscreenCanvas(2 * image.width, 2 * image.height);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return canvas.convertToBlob();
}
