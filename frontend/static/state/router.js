// The one owner of the address and the history: the path names the model, and the fragment holds the view.
import { decodeView, encodeView, withFileNames } from "./link.js";
import { modelInAddress, modelPage } from "./server.js";

/** @import { View } from "./link.js" */
/** @import { ViewStore } from "./store.js" */

const SETTLE_MS = 150;

export class Router {
  /** The path of the page that is on screen, which the address leaves at Back and Forward. */
  #path = location.pathname;
  /** @type {{ store: ViewStore, unsaid: () => Partial<View> | null } | null} */
  #bound = null;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #fallback = "";

  constructor() {
    addEventListener("popstate", () => {
      clearTimeout(this.#timer);
      // The start page and a model can share one document, also after a reload.
      if (location.pathname !== this.#path) location.reload();
      else this.#open(location.hash || this.#fallback);
    });
  }

  /** The model that the address names, if any. */
  get modelId() {
    return modelInAddress();
  }

  /** Moves to a model's address. From the start page it does so without a load, and the caller shows the model.
   * @param {string} id @param {string} [fragment] @returns {boolean} whether this document stays */
  goToModel(id, fragment = "") {
    const address = modelPage(id) + (fragment && `#${fragment}`);
    const stays = !this.modelId;
    if (stays) history.pushState(null, "", address);
    else location.assign(address);
    this.#path = location.pathname;
    return stays;
  }

  /** Opens the address's view, or else `fallback`, and keeps the two the same from then on.
   * @param {ViewStore} store
   * @param {() => Partial<View> | null} unsaid What the screen shows beyond the view, such as its cameras. Null while it lags behind.
   * @param {string} fallback */
  bind(store, unsaid, fallback) {
    this.#bound = { store, unsaid };
    this.#fallback = fallback;
    store.subscribe(({ step }) => {
      if (step && encodeView(store.view) !== location.hash.slice(1)) this.#write("pushState");
    });
    this.#open(location.hash || fallback);
  }

  cameraMoved() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#noteScreen(), SETTLE_MS);
  }

  /** The link to exactly what is on screen. */
  link() {
    this.#noteScreen();
    return this.#href();
  }

  /** @param {string} fragment */
  #open(fragment) {
    const { view, dropped } = decodeView(fragment);
    // A link with no camera names a node but not what is open, so the node has to be found.
    this.#bound?.store.update(withFileNames(view), {
      restore: true,
      reveal: !view.leftCamera && !view.rightCamera,
      unread: dropped,
    });
  }

  #href() {
    const fragment = this.#bound ? encodeView(this.#bound.store.view) : "";
    return location.href.split("#")[0] + (fragment && `#${fragment}`);
  }

  /** @param {"pushState" | "replaceState"} how */
  #write(how) {
    if (location.pathname === this.#path) history[how](null, "", this.#href());
  }

  #noteScreen() {
    const unsaid = this.#bound?.unsaid();
    if (!unsaid) return;
    this.#bound?.store.note(unsaid);
    this.#write("replaceState");
  }
}
