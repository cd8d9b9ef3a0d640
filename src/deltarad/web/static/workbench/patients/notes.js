// A patient's problems, each with the buttons that mend it.

import { addressOf } from "../../api.js";
import { element } from "../../dom.js";
import { button, link, notice, quiet, row } from "../controls.js";
import { canPair, unmeasured } from "./lesions.js";
import { visitOf } from "./words.js";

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
  "lesion-twice": ["labels", "pair", "edit"],
  "empty-mask": WRONG_LABEL,
  organ: WRONG_LABEL,
  detached: ["outline", ...WRONG_LABEL],
  "no-target": ["edit", "labels", "swap"],
  "no-file": ["edit"],
  "unreadable-scan": ["edit", "series", "labels"],
  "other-scale": WRONG_SCAN,
  "other-patient": ["edit"],
  "other-scan": ["edit", "series"],
  copied: ["edit", "series"],
  "spacing-lost": [...WRONG_SCAN, "confirmSpacing"],
  date: ["edit", "swap"],
  "before-treatment": ["editFollowup", "setup"],
  interval: ["editFollowup"],
  "unknown-id": ["adopt", "list", "add"],
  "no-outline": ["outline", "series"],
  undecided: ["outline"],
  "undecided-pairing": ["outline"],
  proposal: ["outline"],
  review: ["outline"],
  clinical: ["setup"],
};
const OUTLINE_WORDS = {
  "no-outline": "Outline the lesions",
  review: "Look at the outlines",
  "lesion-missing": "Outline it",
};

export function notes(patient, mend) {
  return patient.notes.map((note) => {
    const scan = patient.rows[note.row];
    const isOfVisit = scan && !["lesion-missing", "pairing"].includes(note.code);
    const words = element("p", {}, isOfVisit && element("strong", {}, `${visitOf(scan)}. `), note.message);
    if (note.severity === "note") return quiet(note.message);
    const isWaiting = ["no-outline", "undecided"].includes(note.code);
    const actions = actionsFor(note, patient, mend, isWaiting);
    actions[0]?.classList.add("primary");
    return notice(
      isWaiting ? "" : note.severity,
      words,
      !(note.code in MENDS) && quiet(note.remedy),
      row(actions),
    );
  });
}

function actionsFor(note, patient, mend, isWaiting) {
  const scan = patient.rows[note.row];
  const followup = patient.rows.findIndex(({ visit }) => visit === "followup");
  const outlines = addressOf("/outlines", { patient: patient.id });
  const offers = {
    pair: () => canPair(patient) && button("Pair the lesions…", mend.pair),
    states: () => unmeasured(patient).length > 0 && button("Say what became of it…", mend.states),
    confirmPairing: () => button("The pairing is right", () => mend.confirm("confirmed_pairing", true)),
    confirmSpacing: () => button("The voxel size is right", () => mend.confirm("confirmed_spacing", true)),
    labels: () => scan?.mask && button("Choose the lesions…", () => mend.labels(note.row)),
    series: () => scan?.image && button("Choose another series…", () => mend.series(note.row)),
    edit: () => scan && button("Edit this scan…", () => mend.edit(note.row)),
    editFollowup: () => followup >= 0 && button("Edit the follow-up…", () => mend.edit(followup)),
    swap: () => followup >= 0 && button("Swap baseline and follow-up", mend.swap),
    adopt: () => patient.without_scans.length > 0 && button("Match to a listed patient…", mend.adopt),
    list: () => !patient.is_listed && button("Add to the list of patients", mend.include),
    add: () => !patient.rows.length && patient.can_have_scans && button("Add a scan…", mend.add),
    outline: () => link(OUTLINE_WORDS[note.code] ?? "Decide on the outlines", outlines),
    setup: () => link("See it under Set-up", "/setup#readiness"),
  };
  const own = [...(MENDS[note.code] ?? ["edit"]), ...(note.place.startsWith("proposals") ? ["outline"] : [])];
  return [
    ...[...new Set(own)].map((name) => offers[name]()),
    note.severity === "doubt" && button("I have looked, and it is right", () => mend.agree(note.message)),
    note.severity === "error" && !isWaiting && button("Exclude the patient…", mend.exclude),
  ].filter(Boolean);
}
