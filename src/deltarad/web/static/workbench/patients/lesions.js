// A patient's lesions at baseline and at each follow-up, as the study now pairs them.

import { element } from "../../dom.js";
import { button, quiet, row } from "../controls.js";
import { capitalised, lesionCalled, sizeOf } from "./words.js";

/** The lesions that have no outline at a follow-up, unless the Outlines screen has said why. */
export const unmeasured = (lesions) =>
  lesions.filter((lesion) => lesion.baseline && !lesion.followup && !lesion.is_decided);

/** The patient's follow-ups, each with its lesions. `at` is empty if the study has only one. */
export function followups(patient) {
  return [...new Set(patient.lesions.map(({ visit }) => visit))].map((visit) => {
    const lesions = patient.lesions.filter((lesion) => lesion.visit === visit);
    const { timepoint } = lesions[0];
    const title = patient.has_several_followups ? timepoint : "Follow-up";
    return { visit, timepoint, title, lesions, at: patient.has_several_followups ? ` at ${title}` : "" };
  });
}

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
  return followups(patient).map((followup) => lesionsAt(followup, mend));
}

function lesionsAt(followup, mend) {
  const { lesions, title, at } = followup;
  // Until the baseline is outlined, every lesion would pass for a new one.
  const hasBaseline = lesions.some((lesion) => lesion.baseline);
  const cards = lesions.map((lesion) =>
    element(
      "div",
      { class: "lesion" },
      element(
        "h4",
        {},
        capitalised(lesionCalled(lesion.name)),
        hasBaseline && lesion.role !== "target" && ` (${lesion.role})`,
      ),
      lesion.baseline
        ? picture(lesion.baseline, "Baseline")
        : absence("Baseline", hasBaseline ? "not there" : "no outline"),
      lesion.followup ? picture(lesion.followup, title) : absence(title, lesion.state || "no outline"),
    ),
  );
  const small = (words, onclick) => button(words, onclick, { class: "small" });
  return [
    element("h3", {}, `Lesions${at}`),
    element("div", { class: "lesions" }, cards),
    quiet(),
    row(
      canPair(followup) && lesions.length > 1 && small(`Change the pairing${at}…`, () => mend.pair(followup)),
      unmeasured(lesions).length > 0 && small(`Change a lesion's state${at}…`, () => mend.states([followup])),
    ),
  ];
}
