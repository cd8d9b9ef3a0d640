// A patient's problems, each with the buttons that mend it.

import { addressOf } from "../../api.js";
import { element } from "../../dom.js";
import { button, link, notice, quiet, row } from "../controls.js";
import { canPair, followups, unmeasured } from "./lesions.js";

const WRONG_SCAN = ["series", "edit"];
const WRONG_LABEL = ["labels", "edit"];
const WRONG_NAME = ["pair", "states", "edit"];
/** By a problem's code, its mends, the likeliest first. Any other problem of a row is mended by editing it. */
const MENDS = {
  pairing: ["pair", "confirmPairing"],
  "lesion-missing": ["states", "pair", "outline"],
  merged: WRONG_NAME,
  role: WRONG_NAME,
  state: ["edit", "states"],
  "unknown-lesion": WRONG_NAME,
  "lesion-twice": ["labels", "pair", "edit", "states"],
  "empty-mask": WRONG_LABEL,
  organ: WRONG_LABEL,
  detached: ["outline", ...WRONG_LABEL],
  "no-target": ["edit", "labels", "swap"],
  "no-file": ["edit"],
  "unreadable-scan": ["edit", "series", "labels"],
  "other-scale": WRONG_SCAN,
  "other-patient": ["edit"],
  "other-scan": ["sameScan", "reopen", "edit", "series"],
  "replaced-scan": ["reopen", "sameScan"],
  "other-lesion": ["retrack", "outline"],
  copied: ["edit", "series"],
  "spacing-lost": [...WRONG_SCAN, "confirmSpacing"],
  date: ["edit", "editVisits", "swap"],
  "before-treatment": ["editVisits", "setup"],
  interval: ["editVisits"],
  "unknown-id": ["adopt", "list", "add"],
  "no-outline": ["outline", "series"],
  undecided: ["outline"],
  "undecided-pairing": ["outline"],
  untracked: ["track"],
  outdated: ["retrack", "reopen"],
  proposal: ["outline", "reopen"],
  review: ["outline"],
  clinical: ["setup"],
};
const WAITING = ["no-outline", "undecided", "untracked"];
/** A problem of only some follow-ups opens with their names. */
const AT_VISITS = /^At (.+?): /;
const OUTLINE_WORDS = {
  "no-outline": "Outline the lesions",
  review: "Look at the outlines",
  "lesion-missing": "Outline it",
};

export function notes(patient, mend) {
  return patient.notes.map((note) => {
    const scan = patient.rows[note.row];
    const isOfVisit =
      scan && !["lesion-missing", "pairing"].includes(note.code) && !AT_VISITS.test(note.message);
    const words = element("p", {}, isOfVisit && element("strong", {}, `${scan.title}. `), note.message);
    if (note.severity === "note") return quiet(note.message);
    const isWaiting = WAITING.includes(note.code);
    const actions = actionsFor(note, patient, mend, isWaiting);
    actions[0]?.classList.add("primary");
    return notice(
      isWaiting ? "" : note.severity,
      words,
      !(note.code in MENDS) && quiet(note.remedy),
      isOfUnreadRow(note) && quiet(`This is in ${note.place}. ${note.remedy}`),
      row(actions),
    );
  });
}

/** A row of the proposals that was mistyped in a spreadsheet is mended there. */
const isOfUnreadRow = (note) => note.code === "proposal" && note.proposal === null;

function followupsOf(note, patient) {
  const named = note.message.match(AT_VISITS)?.[1].split(/, | and /);
  const own = followups(patient).filter(({ visit }) => named?.includes(visit));
  return own.length > 0 ? own : followups(patient);
}

function actionsFor(note, patient, mend, isWaiting) {
  const scan = patient.rows[note.row];
  const visits = followupsOf(note, patient);
  const isOfProposal = note.proposal !== null;
  const editVisit = ([timepoint, title]) =>
    button(`Edit ${title}…`, () => mend.edit(patient.rows.findIndex((row) => row.timepoint === timepoint)));
  const outlines = addressOf("/outlines", { patient: patient.id });
  const offers = {
    pair: () => visits.filter(canPair).map((one) => button(`Pair the lesions${one.at}…`, () => mend.pair(one))),
    states: () =>
      visits.some(({ lesions }) => unmeasured(lesions).length > 0) &&
      button("Say what became of it…", () => mend.states(visits)),
    sameScan: () => isOfProposal && button("It is the same scan", () => mend.sameScan(note.proposal)),
    reopen: () => isOfProposal && button("Decide this visit afresh…", () => mend.reopen(note.proposal)),
    track: () => button("Outline the marks", mend.track),
    retrack: () => button("Find the lesions again", mend.track),
    confirmPairing: () => button("The pairing is right", () => mend.confirm("confirmed_pairing", true)),
    confirmSpacing: () => button("The voxel size is right", () => mend.confirm("confirmed_spacing", true)),
    labels: () => scan?.mask && button("Choose the lesions…", () => mend.labels(note.row)),
    series: () => scan?.image && button("Choose another series…", () => mend.series(note.row)),
    edit: () => scan && button("Edit this scan…", () => mend.edit(note.row)),
    editVisits: () => (!scan || note.code !== "date") && patient.visits.map(editVisit),
    swap: () =>
      patient.visits.length > 1 &&
      button(patient.visits.length > 2 ? "Swap two visits…" : "Swap baseline and follow-up", mend.swap),
    adopt: () => patient.without_scans.length > 0 && button("Match to a listed patient…", mend.adopt),
    list: () => !patient.is_listed && button("Add to the list of patients", mend.include),
    add: () => !patient.rows.length && patient.can_have_scans && button("Add a scan…", mend.add),
    outline: () => link(OUTLINE_WORDS[note.code] ?? "Decide on the outlines", outlines),
    setup: () => link("See it under Set-up", "/setup#readiness"),
  };
  const own = MENDS[note.code] ?? ["edit"];
  const isDecidedThere = isOfProposal && !["other-scan", "replaced-scan", "outdated"].includes(note.code);
  return [
    ...[...new Set(isDecidedThere ? [...own, "outline"] : own)].flatMap((name) => offers[name]()),
    note.severity === "doubt" && button("I have looked, and it is right", () => mend.agree(note.message)),
    note.severity === "error" && !isWaiting && button("Exclude the patient…", mend.exclude),
  ].filter(Boolean);
}
