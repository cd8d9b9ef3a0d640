// One patient: what is wrong, their lesions and scans, and what was decided.

import { addressOf } from "../../api.js";
import { element } from "../../dom.js";
import { bullets, button, folded, link, notice, quiet, row, table } from "../controls.js";
import { lesions } from "./lesions.js";
import { mendsOf } from "./mends.js";
import { notes } from "./notes.js";
import { badge, lesionCalled } from "./words.js";

const CONFIRMED = {
  confirmed_pairing: "The pairing is confirmed.",
  confirmed_spacing: "The voxel size is confirmed.",
};

export function panel(patient, refresh, goOn) {
  const mend = mendsOf(patient, refresh);
  const isExcluded = patient.status === "excluded";
  const hasScans = patient.rows.length > 0;
  return [
    element(
      "div",
      { class: "row apart" },
      element("h2", {}, `Patient ${patient.id} `, badge(patient.status)),
      row(
        patient.undo && button("Undo", mend.undo, { title: `Undo: ${patient.undo}` }),
        hasScans && !isExcluded && link("Open the scans", addressOf("/outlines", { patient: patient.id })),
        !isExcluded && button("Exclude…", mend.exclude),
      ),
    ),
    isExcluded &&
      notice("", element("p", {}, `Excluded: ${patient.summary}`), button("Include again", mend.include)),
    patient.is_due && quiet("Checking this patient's scans…"),
    notes(patient, mend),
    patient.confirmed.map((key) =>
      row(
        quiet(CONFIRMED[key]),
        button("Take that back", () => mend.confirm(key, false)),
      ),
    ),
    goOn &&
      ["ready", "excluded"].includes(patient.status) &&
      element("p", {}, button("Next patient to look at", goOn, { class: "primary" })),
    lesions(patient, mend),
    hasScans && scans(patient, mend),
    patient.can_have_scans && element("p", {}, button("Add a scan…", mend.add, { class: "small" })),
    patient.history.length > 0 && folded("What was decided", bullets(patient.history.map(decision))),
  ];
}

function scans(patient, mend) {
  const rows = patient.rows.map((scan, at) => {
    const action = (text, onclick) =>
      button(text, () => onclick(at), {
        class: "small",
        "aria-label": `${text} ${scan.title}, row ${at + 1}`,
      });
    const unmasked = scan.is_outlined ? "outlined here" : "no mask";
    const facts = [
      scan.label && `label ${scan.label}`,
      scan.lesion && lesionCalled(scan.lesion),
      scan.role,
      scan.organ,
      scan.state,
    ];
    return [
      [scan.title, scan.date && quiet(scan.date)],
      element(
        "div",
        { class: "paths" },
        [scan.image, scan.mask].map((path) => path && element("div", {}, path)),
      ),
      facts.filter(Boolean).join(", ") || (scan.mask ? "all in the mask" : unmasked),
      row(
        scan.image && action("Series…", mend.series),
        scan.mask && action("Lesions…", mend.labels),
        action("Edit…", mend.edit),
      ),
    ];
  });
  return [element("h3", {}, "Scans"), table(["Visit", "Scan and mask", "Lesions", "Change"], rows)];
}

function decision({ time, who, action, detail }) {
  const when = new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  return `${when} · ${who} · ${action}${detail && `: ${detail}`}`;
}
