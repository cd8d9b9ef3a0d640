// One sentence on how the study stands, and the next thing to do.

import { post } from "../../api.js";
import { counted, element } from "../../dom.js";
import { link, row } from "../controls.js";
import { startButton } from "../job.js";

/** A folder without a study is drafted unasked. After a failure or a stop, the user asks. */
export async function startDraftOnce(study) {
  if (study.needs_draft && study.job === null) study.job = await post("/jobs/start/draft");
}

export function nextStep(study, refresh) {
  if (study.isBusy) return null;
  if (study.needs_draft) {
    return step("This folder holds no study yet.", startButton("Look for scans again", "draft", refresh));
  }
  const { problem = 0, doubt = 0, outline = 0 } = study.counts;
  const sentences = [
    study.due > 0 && `Checking the scans: ${counted(study.due, "patient")} to go.`,
    problem > 0 && `${counted(problem, "patient has", "patients have")} a problem to mend.`,
    doubt > 0 && `${counted(doubt, "patient is", "patients are")} worth a look.`,
    outline > 0 &&
      `${counted(outline, "patient waits", "patients wait")} for outlines, or for your decision on them.`,
  ].filter(Boolean);
  const isDone = !(study.due || problem || outline || study.hasFaults);
  if (isDone)
    sentences.unshift(
      study.has_scans ? "The scans are in order." : "This study has features in place of scans.",
    );
  return step(
    sentences.join(" "),
    outline > 0 && startButton("Find the lesions at follow-up", "track", refresh, {}),
    outline > 0 && link("Next: Outlines", "/outlines", problem ? "button" : "button primary"),
    isDone && link("Next: Set-up", "/setup", "button primary"),
  );
}

function step(words, ...actions) {
  return element("div", { class: "row apart next" }, element("p", {}, words), row(actions));
}
