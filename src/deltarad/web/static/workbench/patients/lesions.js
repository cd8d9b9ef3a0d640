// A patient's lesions at their two visits, as the study now pairs them.

import { element } from "../../dom.js";
import { button, quiet, row } from "../controls.js";
import { capitalised, lesionCalled, sizeOf } from "./words.js";

/** The baseline's lesions that have no outline at follow-up. */
export const unmeasured = (patient) =>
  patient.lesions.filter((lesion) => lesion.baseline && !lesion.followup);

/** Outlines that came from a proposal are paired on the Outlines screen. */
export function canPair({ lesions }) {
  const later = lesions.filter((lesion) => lesion.followup);
  return (
    later.length > 0 &&
    later.every(({ followup }) => followup.row !== null) &&
    lesions.some((one) => one.baseline)
  );
}

export function picture(reading, title) {
  const image = element("img", {
    src: reading.picture,
    alt: `${title}, with its outline`,
    width: 112,
    height: 112,
  });
  return element("figure", {}, image, element("figcaption", {}, title, element("br"), sizeOf(reading)));
}

function absence(title, words) {
  return element("figure", {}, element("div", { class: "absent" }, words), element("figcaption", {}, title));
}

export function lesions(patient, mend) {
  if (!patient.lesions.length) return null;
  const cards = patient.lesions.map((lesion) =>
    element(
      "div",
      { class: "lesion" },
      element(
        "h4",
        {},
        capitalised(lesionCalled(lesion.name)),
        lesion.role !== "target" && ` (${lesion.role})`,
      ),
      lesion.baseline ? picture(lesion.baseline, "Baseline") : absence("Baseline", "not there"),
      lesion.followup
        ? picture(lesion.followup, "Follow-up")
        : absence("Follow-up", lesion.state || "no outline"),
    ),
  );
  const isPairable = canPair(patient) && patient.lesions.length > 1;
  return [
    element("h3", {}, "Lesions"),
    element("div", { class: "lesions" }, cards),
    quiet(),
    row(
      isPairable && button("Change the pairing…", mend.pair, { class: "small" }),
      unmeasured(patient).length > 0 && button("Change a lesion's state…", mend.states, { class: "small" }),
    ),
  ];
}
