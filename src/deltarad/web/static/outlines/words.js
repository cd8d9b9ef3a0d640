// How sizes and states are worded.

import { lesionCalled } from "../dom.js";

const STATUSES = {
  proposed: "to accept",
  paired: "to confirm",
  missing: "no outline",
  drawn: "your mask",
};

export const millimetres = (value) => `${Number(value).toFixed(1)} mm`;

export const sizeText = ({ long_mm, short_mm }) => `${long_mm.toFixed(1)} × ${millimetres(short_mm)}`;

export const statusText = ({ status, is_waiting }) =>
  STATUSES[status] ?? (is_waiting ? `${status}?` : status);

export const sentence = (text) => text && `${text[0].toUpperCase()}${text.slice(1)}.`;

// What the reader is asked about the lesion in hand.
export function question(lesion, sighting) {
  const subject = `L${lesionCalled(lesion.name).slice(1)} at ${sighting.visit}`;
  if (!sighting.is_waiting) return `${subject}: ${statusText(sighting)}.`;
  return (
    {
      proposed: `${subject}: is this outline right?`,
      paired: `${subject}: is this ${lesion.role === "new" ? "a new" : "the same"} lesion?`,
      missing: `${subject} has no outline. Outline it, or say what became of it.`,
      "not evaluated": `${subject} was not found. Outline it, or accept it as not evaluated.`,
    }[sighting.status] ??
    `${subject} seems to have ${sighting.status}. Accept that, or outline it.`
  );
}
