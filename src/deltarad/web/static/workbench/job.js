// The progress of the job that the user started, and how it ended.

import { post } from "../api.js";
import { element, say } from "../dom.js";
import { bullets, button, notice, quiet, redraw } from "./controls.js";

const MOST_PROBLEMS = 20;
const TITLES = {
  draft: "Drafting the study",
  track: "Finding the lesions at follow-up",
  run: "Running the study",
};
const KEPT = {
  draft: "Nothing was written.",
  track: "The patients who were done are kept.",
  run: "Any earlier report is as it was, and the scans that were read need not be read again.",
};
let wasAlive = false;

export const isAlive = (job) => ["running", "stopping"].includes(job?.state);

export function startButton(text, task, refresh, attributes = { class: "primary" }) {
  return button(text, () => post(`/jobs/start/${task}`).then(refresh), attributes);
}

/** A job that has ended is shown only on the screen that has its task among `ownTasks`. */
export function showJob(parent, job, ownTasks, refresh) {
  if (wasAlive && job && !isAlive(job)) say(`${TITLES[job.task]}: ${job.state}.`);
  wasAlive = isAlive(job);
  redraw(parent, job, () => {
    if (isAlive(job)) return progress(job, refresh);
    return ownTasks.includes(job?.task) && ending(job);
  });
}

function progress(job, refresh) {
  const isStopping = job.state === "stopping";
  const isCounted = job.total > 0 && job.done < job.total;
  const stop = button("Stop", () => post("/jobs/stop").then(refresh), { disabled: isStopping });
  return element(
    "section",
    { class: "card", "aria-label": "Progress" },
    element("div", { class: "row apart" }, element("h2", {}, TITLES[job.task]), stop),
    job.earlier.slice(1).map((step) => quiet(`✓ ${step}`)),
    element(
      "p",
      {},
      isStopping ? "Stopping…" : job.doing,
      isCounted && !isStopping && ` (${job.done} of ${job.total})`,
    ),
    element("progress", {
      "aria-label": job.doing,
      max: isCounted && job.total,
      value: isCounted && job.done,
    }),
    quiet("You may close this tab. The work goes on for as long as deltarad does."),
  );
}

function ending(job) {
  if (job.state === "done") return notice("", job.summary);
  if (job.state === "stopped") return notice("", `${TITLES[job.task]} was stopped. ${KEPT[job.task]}`);
  const more = job.problems.length - MOST_PROBLEMS;
  return notice(
    "error",
    element("p", {}, element("strong", {}, `${TITLES[job.task]} met a problem.`)),
    bullets([...job.problems.slice(0, MOST_PROBLEMS), ...(more > 0 ? [`And ${more} more.`] : [])]),
  );
}
