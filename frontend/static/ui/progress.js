// How far a job is, in the same words wherever one is shown.
import { el } from "./dom.js";

/** @import { JobState } from "../../schema" */
/** @import { Trouble } from "../state/follower.js" */

/** @type {Record<Trouble["kind"], [heading: string, advice: string]>} */
const TROUBLES = {
  gone: ["This model can no longer be opened", ""],
  "signed-out": ["You are signed out", "Reload the page to sign in."],
  silent: ["Lost contact with the server", "This page keeps trying, and carries on when the server is back."],
};

/** @param {Trouble} trouble @returns {{ heading: string, text: string }} */
export function troubleText({ kind, message }) {
  const [heading, advice] = TROUBLES[kind];
  return { heading, text: kind === "signed-out" ? advice : `${message} ${advice}`.trim() };
}

/** @param {JobState} job one that is pending or running */
export function progressText({ status, waiting, step, started }) {
  if (status === "pending") return waiting ?? "Waiting for a worker";
  const seconds = started ? ` · ${Math.max(0, Math.round(Date.now() / 1000 - started))} s` : "";
  return `${step ?? "Working"}${seconds}`;
}

/** @param {string} label */
export const progressBar = (label) => el("div", { class: "progress", role: "progressbar", "aria-label": label });
