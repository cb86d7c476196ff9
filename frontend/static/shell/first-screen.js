// A page whose address names no place selects what matters most, unless its user has begun to work.

/** @import { Owners } from "../state/open.js" */
/** @import { Additions } from "../ui/feature.js" */

/** To be called once the address's view is open. @param {Pick<Owners, "store" | "shown">} owners @param {Additions[]} added */
export function selectFirst({ store, shown }, added) {
  const { picks, leftCamera, rightCamera, search } = store.view;
  let isOwed = !picks.length && !leftCamera && !rightCamera && !search;
  const giveUp = () => {
    isOwed = false;
  };
  for (const name of ["pointerdown", "wheel", "keydown", "input", "popstate"])
    addEventListener(name, giveUp, { once: true, capture: true });
  function choose() {
    for (const { firstPick } of isOwed && shown.stages().length ? added : []) {
      const view = firstPick?.();
      if (view === null) return;
      if (!view) continue;
      giveUp();
      return store.update(view, { reveal: true });
    }
    // Nothing was found, and nothing is still to come.
    if (shown.stageOf("left") && shown.stageOf("right")) giveUp();
  }
  store.subscribe(({ step }) => {
    if (step) giveUp();
    else if (isOwed) queueMicrotask(choose);
  });
}
