// The words and colours of the Patients screen.

import { element } from "../../dom.js";

export { lesionCalled } from "../../dom.js";

export const STATUSES = {
  problem: { words: "Problem", kind: "error" },
  doubt: { words: "Worth a look", kind: "doubt" },
  outline: { words: "To outline", kind: "todo" },
  unchecked: { words: "Not checked yet", kind: "" },
  ready: { words: "Ready", kind: "good" },
  excluded: { words: "Excluded", kind: "" },
};

export function badge(status) {
  return element("span", { class: `badge ${STATUSES[status].kind}` }, STATUSES[status].words);
}

export const sizeOf = (reading) =>
  `${reading.long_axis_mm.toFixed(1)} × ${reading.short_axis_mm.toFixed(1)} mm`;

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
