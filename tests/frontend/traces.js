// Reads two stage documents, and prints what the page marks and says for each node when it is selected.
import { readFileSync } from "node:fs";
import { nodePick } from "../../frontend/static/state/link.js";
import { opened } from "./frozen.js";

const { store, shown, ancestry, earlier, later } = await opened(JSON.parse(readFileSync(0)));
const traces = [earlier, later].flatMap((stage) =>
  stage.nodes.map((node) => {
    store.pick([nodePick(stage.id, node.id)]);
    const { left, right } = shown.trace().sides;
    const [own, other] = stage === earlier ? [left, right] : [right, left];
    const marks = {
      counterparts: [...other.counterpart],
      upstream: [...own.upstream],
      downstream: [...own.downstream],
    };
    return { stage: stage.id, node: node.id, handle: ancestry.handle(stage, node) ?? null, ...marks };
  }),
);
console.log(JSON.stringify(traces));
