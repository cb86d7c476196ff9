// Measures from inside the page, for viewer.py.
window.probes = {
  /** Resolves after the next frame has been drawn. */
  drawn: () => new Promise((done) => requestAnimationFrame(() => setTimeout(done))),

  async nextHighlight() {
    const picked = () => document.querySelector(":is(.node, [data-row]).picked")?.textContent;
    const before = picked();
    const { timeStamp } = await new Promise((done) =>
      addEventListener("pointerup", done, { once: true, capture: true }),
    );
    do await this.drawn();
    while (picked() === before);
    return performance.now() - timeStamp;
  },

  async expandAll() {
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "O", bubbles: true }));
    do await this.drawn();
    while (document.querySelector("[aria-busy]"));
    return performance.now() - start;
  },

  async pan() {
    const canvas = document.querySelector('[data-stage="edge"] .canvas');
    const times = [];
    while (times.length <= 200) {
      canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: -25, cancelable: true }));
      times.push(await new Promise(requestAnimationFrame));
    }
    return times.slice(1).map((time, index) => time - times[index]);
  },

  async scroll() {
    const listing = document.querySelector('[data-stage="edge"] .listing');
    const times = [];
    while (times.length <= 200) {
      listing.scrollTop -= 25;
      times.push(await new Promise(requestAnimationFrame));
    }
    return times.slice(1).map((time, index) => time - times[index]);
  },

  /** The first tenth of the edge graph against all of it, with its modules open and with no modules. */
  async growth(id) {
    const load = (path) => import(`/static/${path}.js`);
    const parts = await Promise.all(["layout/layout", "graph/stage", "graph/tree", "pane/boxes"].map(load));
    const { layOut, Stage, buildTree, measure } = Object.assign({}, ...parts);
    const graph = await (await fetch(`/api/models/${id}/stages/edge/graph`)).json();
    const ops = graph.nodes.filter(({ op }) => op !== "placeholder");
    const inputOf = (share, flat) => {
      const kept = ops.slice(0, ops.length * share).map((node) => (flat ? { ...node, scope: undefined } : node));
      const used = new Set(kept.flatMap((node) => node.inputs));
      const nodes = [...graph.nodes.filter(({ op, id: name }) => op === "placeholder" && used.has(name)), ...kept];
      const stage = new Stage({ ...graph, nodes }, "");
      const tree = buildTree(stage);
      const open = Uint8Array.from(tree.items, ({ group }) => Number(Boolean(group)));
      return { ...measure(stage, tree), open, hidden: new Uint8Array(open.length), edges: tree.edges };
    };
    const time = (input, repeats) => {
      const start = performance.now();
      for (let run = 0; run < repeats; run++) layOut(input);
      return (performance.now() - start) / repeats;
    };
    const ratio = (flat) => {
      const [small, large] = [inputOf(0.1, flat), inputOf(1, flat)];
      const round = () => time(large, 2) / time(small, 20);
      // The first rounds would time the compiler, and charge it to whichever size goes first.
      const warm = Array.from({ length: 10 }, round).slice(5);
      return warm.sort((a, b) => a - b)[2];
    };
    return { "with modules": ratio(false), flat: ratio(true) };
  },
};
