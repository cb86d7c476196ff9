// What the view means for this model: the stage in each pane, the traced nodes, the open modules. It changes nothing.
import { methodLabel } from "../graph/format.js";
import { keepEach, keepLast } from "../graph/memo.js";
import { nearest } from "../graph/nearest.js";
import { NodeOutcomes } from "../graph/outcomes.js";
import { search } from "../graph/search.js";
import { prefixOf } from "../graph/stage.js";
import { isOp } from "../graph/targets.js";
import { firstOpen, groupsAround, treeOf } from "../graph/tree.js";
import { openGroups, toggled, withGroups } from "./folding.js";
import { splitPlace } from "./link.js";
import { failedAmong, firstPanes, isMatched, methodsOf, ownersOf } from "./methods.js";
import { BEST, chosenProfiles, hasRun, overlayOf, profileOf } from "./profiles.js";
import { SIDES } from "./store.js";
import { nodesOnLine, placesOf, traceOf } from "./trace.js";

/** @import { StageState } from "../../schema" */
/** @import { Content, Stage } from "../graph/stage.js" */
/** @import { Documents } from "./documents.js" */
/** @import { JobFollower } from "./follower.js" */
/** @import { Pick, View } from "./link.js" */
/** @import { Side, ViewStore } from "./store.js" */
/** @import { Place, Trace } from "./trace.js" */

const MOST_REVEALED = 24;
const ROOM_FOR_THE_SOURCE = 560;

const firstScreenOf = keepEach((/** @type {Stage} */ stage) => firstOpen(treeOf(stage)));

export class Shown {
  #store;
  #documents;
  #jobs;
  #rowPlaces;
  #rowVersion;
  #isTall = globalThis.innerHeight >= ROOM_FOR_THE_SOURCE;

  /** @param {ViewStore} store @param {Documents} documents @param {JobFollower} jobs
   * @param {(key: string) => Place[]} rowPlaces The nodes of a row of some feature's table.
   * @param {() => number} [rowVersion] Changes when rows have arrived after the stages. */
  constructor(store, documents, jobs, rowPlaces, rowVersion = () => 0) {
    this.#store = store;
    this.#documents = documents;
    this.#jobs = jobs;
    this.#rowPlaces = rowPlaces;
    this.#rowVersion = rowVersion;
  }

  #owners = keepLast((/** @type {StageState[]} */ stages) => ownersOf(stages));

  /** A stage that is only on offer is made from the first. @param {string} id */
  #methodsWith(id) {
    const { stages } = this.#jobs.model;
    const owners = this.#owners(stages);
    return owners.get(this.#documents.stages.get(id)?.owner?.id ?? id) ?? owners.get(stages[0].id) ?? [];
  }

  methods() {
    return methodsOf(this.#jobs.model.stages);
  }

  /** That of the stages which the view names, or else one that its profile ran, or the one that failed, or the first.
   * @returns {string | undefined} */
  method() {
    const { left, right, profile } = this.#store.view;
    /** @param {string | undefined} id */
    const owning = (id) => (id ? this.#methodsWith(id) : []);
    const timed = this.#documents.profiles.get(profile)?.methods.map(methodLabel) ?? [];
    let methods = this.methods();
    for (const named of [
      owning(right || this.#firstPair()?.right.id),
      owning(left),
      timed,
      owning(failedAmong(this.#jobs.model.stages)?.id),
    ]) {
      const shared = methods.filter((method) => named.includes(method));
      if (shared.length) methods = shared;
    }
    return methods[0];
  }

  /** @template {{ id: string }} T @param {T[]} stages @param {string} [method] @returns {T[]} those of the method */
  #within(stages, method = this.method()) {
    return method === undefined ? stages : stages.filter(({ id }) => this.#methodsWith(id).includes(method));
  }

  /** @param {string[]} stages @returns {string[]} those of the method on screen */
  inMethod(stages) {
    return this.#within(stages.map((id) => ({ id }))).map(({ id }) => id);
  }

  /** @param {string} method @returns {Partial<View>} what shows the same stages of another method */
  switchingTo(method) {
    const stages = this.#within(this.#jobs.stages, method);
    const first = this.#firstPanes(method);
    const [left, right] = SIDES.map((side) => {
      const { title } = this.stageOf(side)?.owner ?? this.stateOf(side);
      // Only a stage of its own can say in a link which method is meant.
      const fitting = stages.filter(({ id }) => side === "left" || this.#methodsWith(id).length === 1);
      const same = this.isSingle() ? undefined : fitting.find((stage) => stage.title === title);
      return (same ?? (fitting.includes(first[side]) ? first[side] : (fitting.at(-1) ?? first[side]))).id;
    });
    return { left, right, leftCamera: null, rightCamera: null, picks: [], near: "", ...this.#timeIn(method) };
  }

  /** A device's dump stays chosen for each method that it ran. The host's time was only standing in for this one.
   * @param {string} method @returns {Partial<View>} */
  #timeIn(method) {
    const { view } = this.#store;
    const { profiles } = this.#documents;
    if (!profiles.size) return {};
    const named = profileOf(view.overlay) || view.profile;
    const profile = named && !profiles.get(named)?.host ? named : BEST;
    if (!profileOf(view.overlay)) return { profile };
    const [next] = chosenProfiles(profiles, method, { ...view, overlay: "", profile });
    return { profile, overlay: next ? overlayOf(next[0]) : "" };
  }

  /** @returns {string | undefined} the method to turn to, if one line or row is selected that only others run */
  methodOfSelection() {
    const { stages } = this.#documents;
    const [pick, ...others] = this.#store.view.picks;
    if (pick?.kind === "row" && !others.length && !this.isPair()) {
      const homes = [...new Set(this.places(pick).map(([{ id }]) => id))];
      return homes.length && !this.inMethod(homes).length ? this.#methodsWith(homes[0])[0] : undefined;
    }
    const own = this.#within(this.#jobs.model.stages).filter(({ status }) => status === "ready");
    if (pick?.kind !== "line" || others.length || !own.every(({ id }) => stages.has(id))) return undefined;
    if (this.methods().length < 2 || this.trace().picked.length) return undefined;
    const running = [...stages.values()].filter((stage) => nodesOnLine(stage, pick.value).length);
    const methods = this.#jobs.model.stages.flatMap(
      (it) => (running.some(({ id }) => id === it.id) && methodLabel(it)) || [],
    );
    return methods.some((method) => method === this.method()) ? undefined : methods[0];
  }

  /** Whether the method has one stage, which came from no other: a bare .pte, or an export that failed. */
  isSingle() {
    if (this.isPair()) return false;
    const [only, ...others] = this.#within([...this.#jobs.stages, ...this.#jobs.offers]);
    const standsAlone = only.holds?.some((content) => content === "instructions" || content === "failure");
    return Boolean(standsAlone) && !others.length && SIDES.every((side) => this.stateOf(side).id === only.id);
  }

  /** The method's stages that hold some content, or would once they were made. @param {Content} content */
  promising(content) {
    return this.#within(this.#jobs.promising(content));
  }

  /** The method's downloaded stages that hold some content. @param {Content} content */
  holding(content) {
    return this.#within(this.#documents.holding(content));
  }

  /** @param {Side} side @returns {StageState} */
  stateOf(side) {
    const wanted = this.#store.view[side];
    const inner = this.#documents.stages.get(wanted);
    if (inner?.owner) return { id: inner.id, title: inner.title, status: "ready" };
    return this.#jobs.stages.find(({ id }) => id === wanted) ?? (this.#firstPair() ?? this.#firstPanes())[side];
  }

  /** Two builds open on the old beside the new. */
  #firstPair() {
    const { stages } = this.#jobs.model;
    const right = stages.find(isMatched);
    const left = stages.find(({ id }) => id === right?.parent);
    return left && right && { left, right };
  }

  isPair() {
    return Boolean(this.#firstPair());
  }

  /** Chosen among the stages that the server has taken, so that no request of the page's moves a pane.
   * @param {string} [method] */
  #firstPanes(method = this.method()) {
    const { stages, model } = this.#jobs;
    const taken = stages.filter(({ id }) => model.stages.some((stage) => stage.id === id));
    return firstPanes(this.#within(taken, method), model.further);
  }

  /** @param {Side} side */
  stageOf(side) {
    return this.#documents.stages.get(this.stateOf(side).id);
  }

  /** The stages on screen, each once. */
  stages() {
    return [...new Set(SIDES.flatMap((side) => this.stageOf(side) ?? []))];
  }

  /** The stages on screen, the one nearer to the source first. */
  inOrder() {
    const { ancestry } = this.#documents;
    return this.stages().sort((a, b) => ancestry.line(a).length - ancestry.line(b).length);
  }

  /** Of the stages that hold some content, the one on screen, or else the last. @param {Content} content */
  holder(content) {
    const holders = this.holding(content);
    const onScreen = this.stages().map((stage) => stage.owner ?? stage);
    return onScreen.findLast((stage) => holders.includes(stage)) ?? holders.at(-1);
  }

  /** The chosen profile, and then any that stands beside it. */
  profiles() {
    return chosenProfiles(this.#documents.profiles, this.method(), this.#store.view);
  }

  /** The profile that every figure of time is from. */
  profile() {
    return this.profiles().at(0);
  }

  /** @returns {Partial<View>} what keeps a link to its profiles when others are added. The host's alone gives way. */
  namingProfiles() {
    const [first, second] = this.profiles();
    if (!this.#documents.profiles.size) return {};
    if (!first || (first[1].host && !second) || !hasRun(first[1], this.method()))
      return { profile: this.#store.view.profile || BEST };
    return { profile: first[0], ...(second && { beside: second[0] }) };
  }

  /** The stages that a pane can show. */
  choices() {
    const onScreen = this.stages();
    const inner = [...this.#documents.stages.values()].filter(
      (stage) => stage.owner && (onScreen.includes(stage) || !stage.owner.steps.includes(stage)),
    );
    const offers = this.#jobs.offers.map(({ id, title }) => ({ id, title: `${title}…` }));
    const all = [...this.#jobs.stages, ...inner, ...offers];
    const [own, present] = [this.#within(all), SIDES.map((side) => this.stateOf(side).id)];
    // A link may name stages of two methods.
    return all.flatMap((stage) => {
      const { id, title } = stage;
      if (own.includes(stage) || (this.isPair() && this.methods().length <= 2)) return { id, title };
      // The method's name says which build it is of.
      const plain = title.replace(/ \((?:old|new)\)$/, "");
      return present.includes(id) ? { id, title: `${plain} (${this.#methodsWith(id).join(", ")})` } : [];
    });
  }

  /** Changes whenever the panes' stages, or those between them, do. */
  get #basis() {
    return `${SIDES.map((side) => this.stateOf(side).id)} ${this.#documents.version}`;
  }

  /** @param {Pick} pick @returns {Place[]} */
  places(pick) {
    return pick.kind === "row" ? this.#rowPlaces(pick.value) : placesOf(pick, this.#documents.ancestry, this.stages());
  }

  /** @param {Pick[]} picks */
  traceOf(picks) {
    const picked = picks.flatMap((pick) => this.places(pick));
    return traceOf(this.#documents.ancestry, picked, this.stageOf("left"), this.stageOf("right"));
  }

  #trace = keepLast((/** @type {Pick[]} */ picks, /** @type {unknown[]} */ ..._basis) => this.traceOf(picks));

  /** The trace of the selection. */
  trace() {
    return this.#trace(this.#store.view.picks, this.#basis, this.#rowVersion());
  }

  #spotlight = keepLast((/** @type {Trace} */ whole, /** @type {string} */ near) => {
    const { picks } = this.#store.view;
    const last = picks.length > 1 ? this.traceOf(picks.slice(-1)) : whole;
    const { ancestry, stages } = this.#documents;
    const [home, id] = splitPlace(near);
    const [from, stage] = [stages.get(home), last.picked[0]?.[0]];
    if (!stage || !from?.byId.has(id)) return last;
    const ids = last.picked.flatMap(([its, one]) => (its === stage ? one : []));
    // One that lowering has removed would leave the other pane behind.
    const others = this.stages()
      .filter((it) => it !== stage)
      .map((it) => ancestry.crossing(stage, it));
    const linked = ids.filter((one) => isOp(stage.node(one)) && others.every((across) => across(one).length));
    const here = stage.byId.get(ancestry.crossing(from, stage)(id)[0]);
    const lead = nearest(stage, linked.length ? linked : ids, here?.id, from.node(id).module) ?? ids[0];
    // What stands in its place in another build has no link to it.
    const apart = this.isPair() ? last.picked.filter(([its]) => its !== stage) : [];
    const [other] = apart[0] ?? [];
    const twin =
      other &&
      nearest(
        other,
        apart.map(([, one]) => one),
        undefined,
        stage.node(lead).module,
      );
    /** @type {Place[]} */
    const places =
      other && twin
        ? [
            [other, twin],
            [stage, lead],
          ]
        : [[stage, lead]];
    return traceOf(ancestry, places, this.stageOf("left"), this.stageOf("right"));
  });

  /** The part of the selection to bring into view: the last pick or, of a line, its node in the user's layer. */
  spotlight() {
    return this.#spotlight(this.trace(), this.#store.view.near);
  }

  /** Unless the view says otherwise, it is open for a recording, where there is room. */
  hasSourcePane() {
    const { source } = this.#store.view;
    if (source === "on" || source === "off") return source === "on";
    return Boolean(this.#jobs.model.has_sources) && this.#isTall;
  }

  /** @returns {Side} the pane of the node that was selected last */
  activeSide() {
    const [stage] = this.trace().picked.at(-1) ?? [];
    return stage && stage === this.stageOf("right") ? "right" : "left";
  }

  #outcomes = keepLast((/** @type {string} */ _basis) => {
    const { ancestry } = this.#documents;
    const [earlier, later] = this.inOrder();
    const between = later ? ancestry.line(later).slice(0, ancestry.line(later).indexOf(earlier) + 1) : [];
    const lowered = between.length && !later.isCode && !between.slice(0, -1).some(({ graph }) => graph.matches);
    return lowered ? new NodeOutcomes(ancestry, earlier, later) : null;
  });

  /** What happened between the two stages on screen, if one was made from the other. */
  outcomes() {
    return this.#outcomes(this.#basis);
  }

  #hits = keepEach((/** @type {Stage} */ stage, /** @type {string} */ query, /** @type {string} */ _basis) =>
    search(this.#documents.ancestry, stage, query, query ? this.outcomes() : null),
  );

  /** The nodes that the search finds. @param {Stage} stage */
  hits(stage) {
    return this.#hits(stage, this.#store.view.search, this.#basis);
  }

  #open = keepEach((/** @type {Stage} */ stage, /** @type {unknown[]} */ ..._inputs) => {
    const { view } = this.#store;
    // The first stage decides for both panes, so that they show the same modules.
    const leading = this.#documents.stages.get(this.#within(this.#jobs.model.stages)[0].id);
    return openGroups(treeOf(stage), view, leading && view.depth === null ? firstScreenOf(leading) : undefined);
  });

  /** @param {Stage} stage @returns {Uint8Array} 1 for each open group of its tree */
  openItems(stage) {
    const { depth, open, closed } = this.#store.view;
    return this.#open(stage, depth, open, closed, this.#documents.version, this.method());
  }

  /** @param {Stage} stage @param {number} index @returns {Partial<View>} what opens or closes a group in both panes */
  toggling(stage, index) {
    const { node } = treeOf(stage).items[index];
    // A module has one key in every stage, but a branch has another in each.
    const twins = this.stages().flatMap((other) => {
      if (!node || other === stage) return [];
      const { items, itemOf } = treeOf(other);
      // Its ops can move in and out, but its output stays the output of the same branch.
      const outputs = this.#documents.ancestry.crossing(stage, other)(node.bound?.[0] ?? node.id);
      const bodies = outputs.flatMap((id) => (other.node(id).op === "output" && other.bodies.get(prefixOf(id))) || []);
      return bodies.flatMap(({ id }) => items[itemOf.get(id) ?? 0].group?.key ?? []);
    });
    return toggled(this.#store.view, treeOf(stage), this.openItems(stage), index, twins);
  }

  /** @returns {Partial<View>} what opens the modules around the selection */
  uncovering() {
    const { view } = this.#store;
    const kind = view.picks.at(-1)?.kind;
    if (kind === "module") return {};
    const { sides } = view.near ? this.spotlight() : this.trace();
    const keys = SIDES.flatMap((side) => {
      const [stage, traced] = [this.stageOf(side), sides[side]];
      if (!stage || !traced || view[`${side}Text`]) return [];
      const [tree, open] = [treeOf(stage), this.openItems(stage)];
      const ids = [...traced.picked, ...traced.counterpart];
      const few = ids.length <= MOST_REVEALED && kind === "node";
      const around = (few ? ids : ids.slice(0, 1)).flatMap((id) => groupsAround(tree, tree.itemOf.get(id) ?? 0));
      return around.filter((index) => !open[index]).map((index) => tree.items[index].group?.key ?? "");
    });
    return keys.length ? withGroups(view, keys, true) : {};
  }
}
