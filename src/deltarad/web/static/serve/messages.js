// Progress, and why a patient was not scored.

import { element, fill } from "../dom.js";
import { form } from "./form.js";

const [send, statusLine, problems, progress] = ["#send", "#status", "#problems", "progress"].map((one) =>
  form.querySelector(one),
);

/** With no `share`, the bar only shows that work goes on. With no text, the work is over. */
export function showProgress(text, share) {
  statusLine.textContent = text;
  progress.hidden = !text;
  send.disabled = Boolean(text);
  if (share === undefined) progress.removeAttribute("value");
  else progress.value = share;
}

/** Unfolds the controls that a message names. */
export function unfoldFor(texts) {
  if (!texts.some((text) => /label”|acquisition”/.test(text))) return;
  for (const folded of form.querySelectorAll("details")) folded.open = true;
}

export function showProblems(texts) {
  fill(problems.lastElementChild, texts.map((text) => element("li", {}, text)));
  problems.hidden = !texts.length;
  unfoldFor(texts);
  if (texts.length) problems.scrollIntoView({ block: "nearest" });
}
