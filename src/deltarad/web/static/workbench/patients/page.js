// The Patients screen: the list on one side, and the chosen patient on the other.

import { addressOf, get } from "../../api.js";
import { byId, counted, element, fill, showingRefusals } from "../../dom.js";
import { bullets, link, notice, quiet, redraw } from "../controls.js";
import { isAlive, showJob } from "../job.js";
import { BUSY_MILLISECONDS, IDLE_MILLISECONDS, poll } from "../polling.js";
import { noteText } from "../readiness.js";
import { filters, list, moveInList } from "./list.js";
import { nextStep, startDraftOnce } from "./next.js";
import { panel } from "./panel.js";

const PAGE = 100;
const NOT_FOUND = 404;
const TYPING_MILLISECONDS = 120;
const view = { search: "", show: "", most: PAGE };
let chosen = new URLSearchParams(location.search).get("patient");
let typing;

const refresh = poll(async () => {
  const study = await get("/patients/list", view);
  chosen ??= study.patients[0]?.id ?? null;
  await startDraftOnce(study);
  showStudy(study);
  await showPatient(
    study.patients.find(({ id, status }) => id !== chosen && ["problem", "doubt"].includes(status))?.id,
  );
  return study.due || study.needs_draft || isAlive(study.job) ? BUSY_MILLISECONDS : IDLE_MILLISECONDS;
});

function showStudy({ patients, fitting, job, faults, failures, ...study }) {
  const steps = { ...study, isBusy: isAlive(job), hasFaults: faults.length + failures.length > 0 };
  redraw(byId("next"), steps, () => nextStep(steps, refresh));
  showJob(byId("job"), job, ["draft", "track"], refresh);
  redraw(
    byId("faults"),
    [...faults.map(noteText), ...failures],
    (texts) => texts.length > 0 && notice("error", bullets(texts), link("Go to Set-up", "/setup")),
  );
  byId("columns").hidden = Object.keys(study.counts).length === 0;
  byId("draft-notes").hidden = !study.has_draft_notes;
  redraw(byId("filters"), [study.counts, view.show], () =>
    filters(study.counts, view.show, (show) => look({ show })),
  );
  redraw(byId("count"), fitting, () => `${counted(fitting, "patient")} listed.`);
  const showMore = () => look({ most: view.most * 2 });
  redraw(byId("list"), [patients, fitting, chosen], () => list(patients, fitting, chosen, choose, showMore));
}

async function showPatient(next) {
  if (chosen === null) return;
  try {
    const patient = await get("/patients/one", { patient: chosen });
    const goOn = next === undefined ? null : () => choose(next, true);
    redraw(byId("panel"), [patient, next], () => panel(patient, refresh, goOn));
  } catch (error) {
    if (error.status !== NOT_FOUND) throw error;
    redraw(byId("panel"), error.message, quiet);
  }
}

function look(changes) {
  Object.assign(view, { most: PAGE }, changes);
  return refresh();
}

async function choose(patient, movesFocus) {
  chosen = patient;
  history.replaceState(null, "", addressOf("/patients", { patient }));
  await refresh();
  if (movesFocus) byId("panel").focus({ preventScroll: true });
  if (movesFocus) byId("panel").firstElementChild?.scrollIntoView({ block: "nearest" });
}

byId("search").addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(() => look({ search: target.value }), TYPING_MILLISECONDS);
});
byId("list").addEventListener("keydown", (event) => moveInList(event, choose));
byId("draft-notes").addEventListener(
  "toggle",
  showingRefusals(async ({ target }) => {
    const notes = await get("/patients/draft-notes");
    fill(
      target.querySelector("ul"),
      notes.map((note) => element("li", {}, note)),
    );
  }),
);
