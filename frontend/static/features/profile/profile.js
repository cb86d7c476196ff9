// Time, as a cost: where the time of a run went, from one ETDump or two side by side.
import { counted, methodLabel } from "../../graph/format.js";
import { hasRun, NOTHING, overlayOf, profilesFor, timesIn } from "../../state/profiles.js";
import { request } from "../../state/server.js";
import { button, el, showError, toast } from "../../ui/dom.js";
import { createFlame } from "../../ui/flame.js";
import { facts, remark, section } from "../../ui/parts.js";
import { save } from "../../ui/save.js";
import { timeGutter } from "./gutter.js";
import { timeOverlay } from "./overlay.js";
import { ranking } from "./ranking.js";
import { msText, nodesOfRow, piecesOf, ROW, TABLES } from "./rows.js";
import { timeline } from "./timeline.js";

/** @import { Profile, Question } from "../../../schema" */
/** @import { Times } from "../../state/profiles.js" */
/** @import { Place } from "../../state/trace.js" */
/** @import { Feature } from "../../ui/feature.js" */

/** @type {Record<string, string>} */
const UNITS = { ns: "nanoseconds", us: "microseconds", ms: "milliseconds" };

/** @param {string} id */
const viewOf = (id) => ({ tab: "profile", overlay: overlayOf(id), profile: id });

/** @param {Profile} profile @param {Times} times Its part in the method on screen. @param {string} lead */
function summary({ title, host, ticks, load_ms, notes }, { total_ms, unplaced, methods, lines }, lead) {
  const unplaced_ms = unplaced.reduce((sum, { ms }) => sum + ms, 0);
  /** @type {[string, string][]} */
  const runs = methods.map((it) => [
    methodLabel(it),
    it.runs > 1 ? `median of ${it.runs}, ${msText(it.min_ms ?? 0)} to ${msText(it.max_ms ?? 0)} ms` : counted(1, "run"),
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
    lines.some(({ or_below }) => or_below) &&
      remark("These files hold only callers, so time is in or below each line; fromnode run finds the exact one."),
  );
}

/** @type {Feature} */
export const profile = {
  firstView({ profiles = [], own_profiles = [] }) {
    // The answer to an upload lists its dumps first.
    const [first, beside = ""] = profiles.filter((id) => !own_profiles.includes(id));
    return profiles.length ? { ...viewOf(first ?? profiles[0]), beside } : undefined;
  },
  start({ store, shown, jobs, documents, supply }) {
    const timed = () => {
      const [, chosen] = shown.profile() ?? [];
      return chosen && timesIn(chosen, shown.method());
    };
    const flame = createFlame({ store, documents }, "profile", {
      basis: () => `${shown.profile()?.[0]} ${shown.method()}`,
      pieces: () => timed()?.methods.flatMap((it) => piecesOf(it, documents.stages.get(it.stage))) ?? [],
      write: (ms) => `${msText(ms)} ms`,
      about: "Time by",
    });
    // A bare .pte has no lines.
    const table = () => TABLES.find((it) => it === store.view.table) ?? (timed()?.lines.length ? "Line" : "Op");
    const ticks = el("input", { type: "text", placeholder: "ns", size: 8, "data-key": "ticks" });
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

    /** New dumps stand beside each other, and a single one beside the device's dump that is open.
     * @param {string[]} ids @param {string | undefined} open */
    function showAdded(ids, open) {
      const [first, beside = ""] = new Set(ids.length === 1 && open ? [open, ...ids] : ids);
      const last = documents.profiles.get(beside || first);
      if (!last) return;
      const method = hasRun(last, shown.method()) ? undefined : methodLabel(last.methods[0]);
      const lead = documents.profiles.get(first);
      const chosen = lead && hasRun(lead, method ?? shown.method()) ? { ...viewOf(first), beside } : viewOf(beside);
      store.update({ ...(method && shown.switchingTo(method)), beside: "", ...chosen });
    }

    /** @param {File} file @param {Question} question @param {File[]} rest those that wait behind it */
    function ask(file, { choices }, rest) {
      const answers = choices.map(({ value }) =>
        button(value, () => attach([file, ...rest], value).catch(showError), { class: "mono" }),
      );
      const why = "A dump does not name its methods, and these have the same instructions.";
      toast(
        [
          el("strong", {}, `Which method ran in ${file.name}?`),
          el("p", {}, why),
          el("div", { class: "keys" }, answers),
        ],
        "lasting",
      );
    }

    /** @param {File[]} files @param {string} [method] that ran in the first of them */
    async function attach(files, method = "") {
      const [open, before] = shown.profile() ?? [];
      const ids = [];
      /** @type {Question | undefined} */
      let question;
      try {
        for (const file of files) {
          toast(`Reading ${file.name}…`);
          const body = new FormData();
          body.append("file", file);
          body.append("ticks", ticks.value.trim());
          body.append("method", ids.length ? "" : method);
          ids.push((await supply.post("profiles", body)).id);
        }
      } catch (error) {
        ({ question } = /** @type {{ question?: Question }} */ (error));
        if (!question) throw error;
      } finally {
        // Those before a refused one are stored, so they are shown.
        await jobs.refresh();
        await documents.load(jobs.model);
        document.querySelector(".toast")?.remove();
        showAdded(ids, before?.host ? undefined : open);
      }
      if (question) ask(files[ids.length], question, files.slice(ids.length + 1));
    }

    /** @param {string} id */
    async function remove(id) {
      const [kept] = shown.profiles().find(([its]) => its !== id) ?? [];
      await request(`${supply.path}/profiles/${id}`, { method: "DELETE" });
      await jobs.refresh();
      await documents.load(jobs.model);
      const left = kept ?? profilesFor(documents.profiles, shown.method()).at(0)?.[0];
      store.update({ beside: "", ...(left ? viewOf(left) : { overlay: "", profile: "" }) });
    }

    /** A recording's own profile is a part of the model. @param {[string, Profile][]} pair */
    function removeButton(pair) {
      const at = pair.findIndex(([id]) => !jobs.model.own_profiles?.includes(id));
      if (!jobs.canChange || at < 0) return null;
      return button(pair[1] ? `Remove ${"AB"[at]}` : "Remove", () => remove(pair[at][0]).catch(showError));
    }

    /** Those that ran the method on screen, and any other that a link has chosen. */
    const offered = () => [...new Map([...profilesFor(documents.profiles, shown.method()), ...shown.profiles()])];

    /** Says which methods have time, where the one on screen has none. */
    function elsewhere() {
      const timed = shown.methods().filter((name) => profilesFor(documents.profiles, name).length);
      /** @param {string} name */
      const link = (name) =>
        button(name, () => store.update(shown.switchingTo(name)), { class: "link mono", "data-key": `timed ${name}` });
      const links = timed.flatMap((name, at) => (at ? [", ", link(name)] : [link(name)]));
      return [el("h2", {}, `The method ${shown.method()} has no profile`), el("p", {}, "See the time of ", links, ".")];
    }

    /** @param {[string, Profile][]} pair */
    function timelines(pair) {
      const longest = Math.max(...pair.flatMap(([, it]) => it.methods.map(({ ms }) => ms)));
      const { picked } = shown.trace();
      const plots = pair.flatMap(([, it], at) =>
        it.methods.map((method) => {
          const stage = documents.stages.get(method.stage);
          const ids = picked.flatMap(([home, id]) => (stage ? documents.ancestry.crossing(home, stage)(id) : []));
          return timeline(
            store,
            method,
            longest,
            `${pair[1] ? `${"AB"[at]}: ` : ""}${methodLabel(method)}`,
            new Set(ids),
          );
        }),
      );
      /** @param {string} tone @param {string} meaning */
      const key = (tone, meaning) => el("span", {}, el("span", { class: `swatch tone-${tone}` }), meaning);
      const keys = [key("teal", "delegated"), key("purple", "not delegated")];
      const legend = el("div", { class: "muted keys" }, keys, picked.length > 0 && key("selected", "selected"));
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
      const all = offered().map(([its, { title }]) => [its, title]);
      const others = [...all.filter(([its]) => its !== id), [NOTHING, "nothing"]];
      return el(
        "div",
        { class: "keys" },
        select("Profile", id, all, (other) =>
          store.update({ ...viewOf(other), ...(other === beside?.[0] && { beside: id }) }),
        ),
        "beside",
        select("Beside it", beside?.[0] ?? NOTHING, others, (other) => store.update({ profile: id, beside: other })),
      );
    }

    /** @param {import("./rows.js").Table} name */
    function tableButton(name) {
      const choose = () => store.update({ table: name });
      return button(name, choose, { "aria-pressed": String(name === table()), "data-key": `time by ${name}` });
    }

    function content() {
      const pair = shown.profiles();
      if (!pair.length && documents.profiles.size) return [...elsewhere(), jobs.canChange && adding];
      if (!pair.length) return [remark("See the time of each source line, module, op and instruction."), adding];
      const [[id, first], second] = pair;
      const [times, others] = pair.map(([, it]) => timesIn(it, shown.method()));
      const covered = shown.methods().length > 1 && times.methods.map(methodLabel).join(", ");
      const trace = async () => new Blob([JSON.stringify(await supply.document(`profiles/${id}/trace`))]);
      return [
        offered().length > 1 && choosers(pair),
        ...pair.map(([, it], at) => summary(it, at ? others : times, second ? `${"AB"[at]}: ` : "")),
        flame.content(),
        timelines(pair),
        section(
          covered ? `The slowest in ${covered}` : "The slowest",
          el("div", { class: "choices" }, TABLES.map(tableButton)),
          ranking(store, table(), times, others),
        ),
        el(
          "div",
          { class: "keys" },
          button("Export Chrome trace", () => save(first.title, ".trace.json", trace)),
          removeButton(pair),
        ),
        jobs.canChange && adding,
      ];
    }

    /** @param {string} key @returns {Place[] | undefined} */
    function row(key) {
      if (!key.startsWith(ROW)) return flame.row(key);
      const own = shown.profiles().flatMap(([, it]) => nodesOfRow(timesIn(it, shown.method()), key));
      // A timeline, or a link, can name an instruction of another method.
      const all = own.length ? own : [...documents.profiles].flatMap(([, it]) => nodesOfRow(it, key));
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
      tab: {
        id: "profile",
        title: "Time",
        under: "Cost",
        overlay: () => (shown.profile() ? overlayOf(shown.profile()?.[0] ?? "") : ""),
        applies,
        content,
      },
      overlays: () => offered().map(([id, it]) => timeOverlay(documents, id, it)),
      row,
      gutter: () => timeGutter({ store, shown }),
      takeDumps: attach,
    };
  },
};
