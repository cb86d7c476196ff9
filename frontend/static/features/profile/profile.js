// The Time tab: where the time of a run went, from one ETDump or two side by side.
import { counted } from "../../graph/format.js";
import { timesIn } from "../../graph/method-time.js";
import { request } from "../../state/server.js";
import { button, el, showError, toast } from "../../ui/dom.js";
import { facts, remark, section } from "../../ui/parts.js";
import { save } from "../../ui/save.js";
import { timeGutter } from "./gutter.js";
import { timeOverlay } from "./overlay.js";
import { ranking } from "./ranking.js";
import { msText, nodesOfRow, ROW, TABLES } from "./rows.js";
import { timeline } from "./timeline.js";

/** @import { Profile } from "../../../schema" */
/** @import { Place } from "../../state/trace.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** @type {Record<string, string>} */
const UNITS = { ns: "nanoseconds", us: "microseconds", ms: "milliseconds" };

/** @param {string} id */
const viewOf = (id) => ({ tab: "profile", overlay: `profile:${id}` });

/** @param {Profile} profile @param {string} lead */
function summary({ title, host, ticks, total_ms, unplaced_ms, load_ms, methods, notes }, lead) {
  /** @type {[string, string][]} */
  const runs = methods.map((it) => [
    it.name,
    it.runs > 1 ? `median of ${it.runs}, ${msText(it.min_ms)} to ${msText(it.max_ms)} ms` : counted(1, "run"),
  ]);
  return el(
    "header",
    { class: "timed" },
    el("h2", {}, `${lead}${msText(total_ms)} ms`, el("span", { class: "muted" }, ` in ${title}`)),
    facts([
      ...runs,
      ["Not placed", `${msText(unplaced_ms)} ms`],
      ["Loading", load_ms !== undefined && `${msText(load_ms)} ms, apart from the run`],
      ["Ticks", `taken as ${Object.hasOwn(UNITS, ticks) ? UNITS[ticks] : `cycles at ${ticks}`}`],
    ]),
    host && el("p", { class: "caution" }, `Measured on the exporting machine (${host}), not on a device.`),
    notes.map((note) => remark(note)),
  );
}

/** @type {Feature} */
export const profile = {
  firstView: ({ profiles }) => profiles && viewOf(profiles[0]),
  start({ store, shown, jobs, documents, supply }) {
    let table = TABLES[0];
    /** @type {string | undefined} The profile that stands beside the chosen one; "" for none. */
    let besideId;
    const ticks = el("input", { type: "text", value: "ns", size: 8, "data-key": "ticks" });
    const chooser = el("input", { type: "file", multiple: true });
    chooser.addEventListener("change", () => {
      const files = [...(chooser.files ?? [])];
      chooser.value = "";
      attach(files).catch(showError);
    });
    const adding = section(
      "Add an ETDump",
      el(
        "div",
        { class: "timed" },
        el("label", {}, remark("Choose the dump of a run of this program, or drop it on the page."), chooser),
        el("label", {}, remark("Its ticks: ns, us, ms, or a clock rate such as 400MHz."), ticks),
      ),
    );

    /** @returns {[string, Profile][]} the chosen profile, and then any that stands beside it */
    function chosen() {
      const all = [...documents.profiles].sort(([, a], [, b]) => a.title.localeCompare(b.title));
      const first = all.find(([id]) => store.view.overlay === `profile:${id}`) ?? all[0];
      const others = besideId === "" ? [] : all.filter((it) => it !== first);
      return [first, others.find(([id]) => id === besideId) ?? others[0]].filter(Boolean);
    }

    /** @param {File[]} files */
    async function attach(files) {
      for (const file of files) {
        toast(`Reading ${file.name}…`);
        const body = new FormData();
        body.append("file", file);
        body.append("ticks", ticks.value.trim());
        body.append("method", shown.method() ?? "");
        const before = chosen()[0]?.[0];
        const { id } = await supply.post("profiles", body);
        await jobs.refresh();
        await documents.load(jobs.model);
        besideId = id;
        document.querySelector(".toast")?.remove();
        store.update(viewOf(before ?? id));
      }
    }

    /** @param {string} id */
    async function remove(id) {
      await request(`${supply.path}/profiles/${id}`, { method: "DELETE" });
      await jobs.refresh();
      await documents.load(jobs.model);
      const [left] = chosen();
      store.update(left ? viewOf(left[0]) : { overlay: "" });
    }

    /** @param {[string, Profile][]} pair */
    function timelines(pair) {
      const longest = Math.max(...pair.flatMap(([, it]) => it.methods.map(({ ms }) => ms)));
      const { picked } = shown.trace();
      const plots = pair.flatMap(([, it], at) =>
        it.methods.map((method) => {
          const stage = documents.stages.get(method.stage);
          const ids = picked.flatMap(([home, id]) => (stage ? documents.ancestry.crossing(home, stage)(id) : []));
          return timeline(store, method, longest, `${pair[1] ? `${"AB"[at]}: ` : ""}${method.name}`, new Set(ids));
        }),
      );
      /** @param {string} tone @param {string} meaning */
      const key = (tone, meaning) => el("span", {}, el("span", { class: `swatch tone-${tone}` }), meaning);
      const legend = el("div", { class: "muted keys" }, key("teal", "delegated"), key("purple", "not delegated"));
      return section("The median run", plots, legend);
    }

    /** @param {[string, Profile][]} pair */
    function choosers([[id], beside]) {
      /** @param {string} label @param {string} value @param {string[][]} options @param {(id: string) => void} choose */
      const select = (label, value, options, choose) =>
        el(
          "select",
          { "aria-label": label, "data-key": label, onchange: (event) => choose(event.target.value) },
          options.map(([its, title]) => el("option", { value: its, selected: its === value }, title)),
        );
      const all = [...documents.profiles].map(([its, { title }]) => [its, title]);
      const others = [...all.filter(([its]) => its !== id), ["", "nothing"]];
      return el(
        "div",
        { class: "keys" },
        select("Profile", id, all, (other) => store.update(viewOf(other))),
        "beside",
        select("Beside it", beside?.[0] ?? "", others, (other) => {
          besideId = other;
          store.update({});
        }),
      );
    }

    /** @param {import("./rows.js").Table} name */
    function tableButton(name) {
      function choose() {
        table = name;
        store.update({});
      }
      return button(name, choose, { "aria-pressed": String(name === table), "data-key": `time by ${name}` });
    }

    function content() {
      const pair = chosen();
      if (!pair.length) return [remark("See the time of each source line, module, op and instruction."), adding];
      const [[id, first], second] = pair;
      const [times, others] = pair.map(([, it]) => timesIn(it, shown.method()));
      const covered = shown.methods().length > 1 && times.methods.map(({ name }) => name).join(", ");
      const trace = async () => new Blob([JSON.stringify(await supply.document(`profiles/${id}/trace`))]);
      return [
        documents.profiles.size > 1 && choosers(pair),
        ...pair.map(([, it], at) => summary(it, second ? `${"AB"[at]}: ` : "")),
        timelines(pair),
        section(
          covered ? `Time in ${covered} by` : "Time by",
          el("div", { class: "choices" }, TABLES.map(tableButton)),
          ranking(store, table, times, others),
        ),
        el(
          "div",
          { class: "keys" },
          button("Export Chrome trace", () => save(first.title, ".trace.json", trace)),
          jobs.canChange && button(second ? "Remove A" : "Remove", () => remove(id).catch(showError)),
        ),
        jobs.canChange && adding,
      ];
    }

    /** @param {string} key @returns {Place[] | undefined} */
    function row(key) {
      if (!key.startsWith(ROW)) return;
      const own = chosen().flatMap(([, it]) => nodesOfRow(timesIn(it, shown.method()), key));
      // A timeline, or a link, can name an instruction of another method.
      const all = own.length ? own : chosen().flatMap(([, it]) => nodesOfRow(it, key));
      const found = new Map(all.map((at) => [at.join(" "), at]));
      return [...found.values()].flatMap(([name, id]) => {
        const stage = documents.stages.get(name);
        return stage ? [/** @type {Place} */ ([stage, id])] : [];
      });
    }

    // What a bare .pt2 would ship as is only fromnode's own lowering, on which no dump is placed.
    const isShipped = () =>
      [...documents.stages.values()].some(({ graph }) => graph.noted ?? graph.program) &&
      (jobs.model.further !== undefined || !jobs.model.available.length);
    const applies = () => documents.profiles.size > 0 || (jobs.canChange && isShipped());
    return {
      tab: { id: "profile", title: "Time", applies, content },
      overlays: () => [...documents.profiles].map(([id, it]) => timeOverlay(documents, id, it)),
      row,
      gutter: () => timeGutter({ store, shown }),
      takeDumps: attach,
    };
  },
};
