// Whether the program runs, and what an app must link for it.
import { placeText } from "../../graph/format.js";
import { el } from "../../ui/dom.js";
import { breakable, section, withCode } from "../../ui/parts.js";

/** @import { Library, Verdict } from "../../../schema" */

const SIGNS = { runs: "✓", fails: "✕", untried: "?" };
const MOST_LINES = 3;

/** Its first sentence is the verdict, and the rest says what was checked. @param {Verdict} verdict */
export function verdictCard({ status, text }) {
  const [, first = text, rest = ""] = /^(.*?)\.(?: (.*))?$/s.exec(text) ?? [];
  return el(
    "div",
    { class: `run-verdict ${status}`, "data-verdict": status },
    el("span", { class: "sign", "aria-hidden": "true" }, SIGNS[status]),
    el("strong", {}, first),
    rest && el("p", { class: "muted" }, withCode(rest)),
  );
}

/** @param {Library} library */
function libraryItem({ name, since, cmake, gradle, swiftpm, kernels, lines }) {
  const names = Object.entries({ CMake: cmake, Gradle: gradle, SwiftPM: swiftpm }).filter(([, its]) => its);
  const places = lines.slice(0, MOST_LINES).map(placeText).join(", ") + (lines.length > MOST_LINES ? ", …" : "");
  const remarks = [since && !since.startsWith("0.") && `ExecuTorch ${since} or later`, places && `for ${places}`];
  return el(
    "li",
    {},
    el("strong", {}, name),
    remarks.some(Boolean) && el("div", { class: "muted" }, remarks.filter(Boolean).join(", ")),
    names.length
      ? el(
          "dl",
          {},
          names.flatMap(([tool, its]) => [el("dt", {}, tool), el("dd", { class: "mono" }, breakable(its ?? ""))]),
        )
      : el("div", { class: "mono" }, kernels.join(", ")),
  );
}

/** @param {Library[]} libraries */
export const mustLink = (libraries) =>
  section("What the app must link", el("ul", { class: "plain libraries" }, libraries.map(libraryItem)));
