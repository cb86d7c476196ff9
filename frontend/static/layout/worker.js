import { layOut } from "./layout.js";

self.onmessage = ({ data: { ticket, input } }) => {
  const layout = layOut(input);
  self.postMessage({ ticket, layout }, { transfer: [layout.wires.buffer] });
};
