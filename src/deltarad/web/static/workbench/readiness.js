// Whether the study can run, and where to mend what keeps it from running.

import { addressOf } from "../api.js";
import { counted, element } from "../dom.js";
import { bullets, folded, link, notice, quiet } from "./controls.js";

const MOST_SHOWN = 12;
// The commands' own remedies name keys of the settings, which these screens set.
const ADVICE = {
  "no-outcome": "Under Set-up, add the clinical sheet and choose the outcome.",
  direction: "Under Set-up, say whether the outcome is good or bad for the patient.",
  "missing-code": "If it is a code, type it under “Codes for no value” beside that column in Set-up.",
  "not-a-number":
    "Correct it in your sheet and add the sheet again under Set-up, or type it there under “Codes for no value”.",
  lookalike: "Under Set-up, say what that column is, or choose “Ignore it”.",
};

export const isChecked = (state) => state.whole !== null;
export const errorsOf = (state) => (state.whole?.notes ?? []).filter((note) => note.severity === "error");

export function noteText(note) {
  const place = [note.place, note.patient && `patient ${note.patient}`].filter(Boolean).join(", ");
  return [place && `${place}: `, note.message, " ", ADVICE[note.code] ?? note.remedy];
}

/** `setupLink` leads to where the study's own problems are mended, unless that is this screen. */
export function readiness(state, setupLink) {
  if (state.failures.length) return notice("error", "The check could not finish.", bullets(state.failures));
  if (!state.has_patients && state.faults.length) return notice("error", bullets(state.faults.map(noteText)));
  if (!state.has_patients)
    return element("p", {}, "The study has no patients yet. ", link("Begin with step 1", "/patients", ""));
  if (!isChecked(state)) {
    const words = state.due
      ? `Checking the scans: ${counted(state.due, "patient")} to go.`
      : `Checking the whole study… ${state.step}`;
    return [element("p", {}, words), element("progress", { "aria-label": "Checking" })];
  }
  const errors = errorsOf(state);
  const ofScans = errors.filter((note) => note.patient && !note.is_clinical);
  const others = errors.filter((note) => !ofScans.includes(note));
  return [
    !errors.length && notice("good", `${counted(state.whole.ready, "patient is", "patients are")} ready.`),
    ofScans.length > 0 && patientsToMend([...new Set(ofScans.map((note) => note.patient))]),
    others.length > 0 && notice("error", bullets(firstOf(others.map(noteText))), setupLink),
    Object.entries(state.whole.left_out).map(([reason, count]) =>
      quiet(`Left out, ${reason}: ${counted(count, "patient")}.`),
    ),
    remarks(state.whole.notes.filter((note) => note.severity !== "error")),
  ];
}

function firstOf(items) {
  return items.length > MOST_SHOWN
    ? [...items.slice(0, MOST_SHOWN), `and ${items.length - MOST_SHOWN} more`]
    : items;
}

function patientsToMend(patients) {
  const links = firstOf(patients.map((patient) => link(patient, addressOf("/patients", { patient }), "")));
  const words = `${counted(patients.length, "patient needs", "patients need")} to be mended, outlined or excluded: `;
  return notice(
    "error",
    words,
    links.map((one, at) => [at > 0 && ", ", one]),
    ".",
  );
}

function remarks(notes) {
  return (
    notes.length > 0 &&
    folded(`${counted(notes.length, "remark")}, which the report will state`, bullets(notes.map(noteText)))
  );
}
