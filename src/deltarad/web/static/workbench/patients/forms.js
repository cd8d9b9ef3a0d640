// The form of each mend: its `content`, and how to `read` the mend's details from what was entered.

import { element } from "../../dom.js";
import { choice, field, folded, quiet, select } from "../controls.js";
import { picture, unmeasured } from "./lesions.js";
import { capitalised, lesionCalled } from "./words.js";

const REASONS = [
  "no follow-up scan",
  "no measurable lesion",
  "image quality too poor",
  "scan could not be read",
];
const STATES = [
  ["vanished", "It has vanished", "It counts as size 0."],
  ["merged", "It has merged into another lesion", "The other lesion carries its size."],
  ["not evaluated", "It could not be evaluated", "For example, it is hidden or outside the scan."],
  ["", "Do not say yet", ""],
];

const suggestions = (id, values) =>
  element(
    "datalist",
    { id },
    [...new Set(values)].map((value) => value && element("option", { value })),
  );
const aside = (words) => words && element("span", { class: "quiet" }, ` · ${words}`);

export function exclusion() {
  const reason = element("input", {
    name: "reason",
    required: true,
    size: 50,
    maxlength: 200,
    list: "reasons",
    autocomplete: "off",
  });
  return {
    content: [
      field("Reason", reason, "The report states it, so do not name the patient."),
      suggestions("reasons", REASONS),
    ],
    read: (entered) => ({ reason: entered.get("reason") }),
  };
}

export function adoption(patient) {
  const others = select([["", "Choose…"], ...patient.without_scans], "", { name: "other", required: true });
  return {
    content: field(
      "A listed patient who has no scans",
      others,
      `Their clinical data get the id ${patient.id}.`,
    ),
    read: (entered) => ({ other: entered.get("other") }),
  };
}

export function swap({ visits }) {
  const one = (words, at) => field(words, select(visits, visits.at(at)[0], { name: "timepoint" }));
  return {
    content: element("div", { class: "fields" }, one("This visit", -2), one("Changes places with", -1)),
    read: (entered) => ({ timepoints: entered.getAll("timepoint") }),
  };
}

export function reopening(proposal) {
  const words =
    "What was proposed and decided at this visit is taken back, with all later decisions on the lesions " +
    "that were first outlined there. No file of outlines is deleted, and Undo brings it all back.";
  return { content: element("p", {}, words), read: () => ({ proposal }) };
}

export function states(followups) {
  const lesions = followups.flatMap(({ lesions, at }) =>
    unmeasured(lesions).map((lesion) => ({ ...lesion, when: at || " at follow-up" })),
  );
  const group = (lesion, at) =>
    element(
      "div",
      { class: "beside" },
      picture(lesion.baseline, "Baseline"),
      element(
        "fieldset",
        {},
        element("legend", {}, `${capitalised(lesionCalled(lesion.name))}${lesion.when}`),
        STATES.map(([value, words, hint]) =>
          choice(
            { type: "radio", name: `state${at}`, value, checked: value === lesion.state },
            words,
            aside(hint),
          ),
        ),
      ),
    );
  return {
    content: lesions.map(group),
    read: (entered) => {
      const changed = lesions
        .map((lesion, at) => ({ ...lesion, given: entered.get(`state${at}`) }))
        .filter(({ given, state }) => given !== state);
      const statesAt = (timepoint) =>
        Object.fromEntries(changed.filter((one) => one.timepoint === timepoint).map((one) => [one.name, one.given]));
      return { states: Object.fromEntries(changed.map(({ timepoint }) => [timepoint, statesAt(timepoint)])) };
    },
  };
}

export function pairing({ lesions, timepoint, at }) {
  const first = lesions.filter((lesion) => lesion.baseline);
  const options = [...first.map(({ name }) => [name, `is ${lesionCalled(name)}`]), ["", "is a new lesion"]];
  const partner = ({ name, followup }) =>
    element(
      "div",
      {},
      picture(followup, `Outline ${followup.name}`),
      select(options, first.some((one) => one.name === name) ? name : "", {
        name: "partner",
        "aria-label": `Outline ${followup.name}`,
      }),
    );
  return {
    content: [
      element("h3", {}, "At baseline"),
      element(
        "div",
        { class: "lesions" },
        first.map(({ name, baseline }) => picture(baseline, capitalised(lesionCalled(name)))),
      ),
      element("h3", {}, capitalised(at.trim() || "at follow-up")),
      element("div", { class: "lesions" }, lesions.filter((lesion) => lesion.followup).map(partner)),
    ],
    read: (entered) => ({ timepoint, partners: entered.getAll("partner") }),
  };
}

export function series(choices, row) {
  const option = (one, at) =>
    choice(
      {
        type: "radio",
        name: "series",
        value: at,
        checked: one.is_current,
        required: true,
        disabled: !one.is_usable && !one.is_current,
      },
      element("strong", {}, one.description),
      one.is_current && " (in use)",
      quiet(one.reason),
      element("div", { class: "paths" }, one.image),
    );
  return {
    content: [choices.length === 1 && quiet("This visit has no other series."), choices.map(option)],
    read: (entered) => {
      const { image, acquisition } = choices[entered.get("series")];
      return { row, image, acquisition };
    },
  };
}

export function labels(choices, row) {
  const option = (one) =>
    choice(
      { type: "checkbox", name: "label", value: one.name, checked: one.is_chosen },
      /^\d+$/.test(one.name) ? `Label ${one.name}` : one.name,
      aside(`${Math.round(one.length_mm)} mm across${one.is_stray ? ", probably an organ or a margin" : ""}`),
    );
  return {
    content: [
      quiet(choices.length ? "Tick the outlines of this mask that are lesions." : "This mask is empty."),
      choices.map(option),
    ],
    read: (entered) => ({ row, labels: entered.getAll("label") }),
  };
}

export function scan(patient, row) {
  const cells = patient.rows[row] ?? {};
  const isNew = row === patient.rows.length;
  const text = (name, attributes = {}) =>
    element("input", { name, value: cells[name] ?? "", autocomplete: "off", ...attributes });
  const one = (name, options) => select(options, cells[name], { name });
  const paths = (name) => [
    text(name, { list: `${name}s`, class: "full" }),
    suggestions(
      `${name}s`,
      patient.rows.map((other) => other[name]),
    ),
  ];
  const [image, images] = paths("image");
  const [mask, masks] = paths("mask");
  return {
    content: [
      element(
        "div",
        { class: "fields" },
        field("Visit", one("timepoint", [["", "Choose…"], ...patient.visits, ...patient.other_visits])),
        field("Date", text("date", { placeholder: "2024-04-30" })),
      ),
      field("Scan", image, "A file or folder, from the study's folder."),
      field("Mask", mask, "Leave it empty to outline the lesions here."),
      element(
        "div",
        { class: "fields" },
        field("Label in the mask", text("label")),
        field("Name of the lesion", text("lesion")),
        field("Role", one("role", [["", "target"], "non-target", "new"])),
        field("Organ", text("organ", { list: "organs" })),
        field("State", one("state", [["", "outlined"], "vanished", "merged", "not evaluated"])),
      ),
      !isNew &&
        choice(
          { type: "checkbox", name: "remove" },
          "Take this row out of the study",
          aside("Its files are not touched."),
        ),
      !isNew &&
        folded(
          "It is another patient's scan",
          field("That patient's id", text("owner"), "The row is moved, and the changes above are not saved."),
        ),
      images,
      masks,
      suggestions("organs", ["lung", "liver", "lymph node", "adrenal", "bone", "brain"]),
    ],
    read: (entered) => {
      const changed = [...entered].filter(
        ([name, value]) => name !== "owner" && value !== (cells[name] ?? ""),
      );
      return { row, cells: Object.fromEntries(changed) };
    },
  };
}
