// Every feature, in the order of their tabs. A new one is a folder and one entry here.
import { changes } from "./changes/changes.js";
import { delegation } from "./delegation/delegation.js";
import { diff } from "./diff/diff.js";
import { failure } from "./failure/failure.js";
import { findings } from "./findings/findings.js";
import { memory } from "./memory/memory.js";
import { methods } from "./methods/methods.js";
import { node } from "./node/node.js";
import { numbers } from "./numbers/numbers.js";
import { passes } from "./passes/passes.js";
import { profile } from "./profile/profile.js";
import { search } from "./search/search.js";
import { size } from "./size/size.js";
import { source } from "./source/source.js";
import { trials } from "./trials/trials.js";
import { walk } from "./walk/walk.js";

export const FEATURES = [
  findings,
  trials,
  node,
  profile,
  size,
  memory,
  delegation,
  numbers,
  diff,
  changes,
  passes,
  source,
  walk,
  methods,
  search,
  failure,
];
