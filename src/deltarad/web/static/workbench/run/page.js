// The Run screen.

import { get } from "../../api.js";
import { byId, element } from "../../dom.js";
import { bullets, folded, link, notice, quiet, redraw, row } from "../controls.js";
import { isAlive, showJob, startButton } from "../job.js";
import { BUSY_MILLISECONDS, IDLE_MILLISECONDS, poll } from "../polling.js";
import { errorsOf, isChecked, readiness } from "../readiness.js";

const refresh = poll(async () => {
  const { job, report, ...state } = await get("/readiness");
  const isBusy = isAlive(job);
  const isFresh = report !== null && !report.is_older;
  const hadFocus = byId("readiness").contains(document.activeElement);
  byId("readiness").hidden = isBusy;
  byId("report").hidden = isBusy || report === null;
  redraw(byId("readiness"), { state, isFresh }, starting);
  showJob(byId("job"), job, ["run"], refresh);
  redraw(byId("report"), report, () => report && finished(report));
  if (isBusy && hadFocus) byId("job").focus();
  return isBusy || !isChecked(state) ? BUSY_MILLISECONDS : IDLE_MILLISECONDS;
});

function starting({ state, isFresh }) {
  const disabled = !state.has_patients || errorsOf(state).length > 0;
  const attributes = { class: !isFresh && "primary", disabled, "data-key": "run" };
  return [
    element("h2", {}, "Is the study ready?"),
    readiness(state, link("Go to Set-up", "/setup")),
    element("p", {}, startButton(isFresh ? "Run again" : "Run the study", "run", refresh, attributes)),
  ];
}

function finished(report) {
  const time = new Date(report.time).toLocaleString("en-GB", { dateStyle: "long", timeStyle: "short" });
  const files = report.files.map((name) => link(name, `/results/${encodeURIComponent(name)}`, ""));
  return [
    element("h2", {}, "Report"),
    quiet(`Written on ${time}, into the folder “results” of the study.`),
    report.is_older &&
      notice("doubt", "The study has changed since. Run it again to bring the report up to date."),
    row(link("Open the report", "/results/report.html", report.is_older ? "button" : "button primary")),
    element("p"),
    folded("The files of this run", bullets(files)),
  ];
}
