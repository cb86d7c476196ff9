import { layOut } from "./layout.js";

self.onmessage = ({ data: { ticket, input } }) => self.postMessage({ ticket, layout: layOut(input) });
