// Choosing what the models predict. It takes several choices, and so is saved by a button.

import { counted, element, showingRefusals } from "../../dom.js";
import { choice, field, quiet, redrawNow, select } from "../controls.js";
import { grouping } from "./grouping.js";
import { sheetChooser } from "./sheet.js";

const KINDS = [
  ["column", "A column of the sheet", "such as responder and non-responder, or CR, PR, SD and PD"],
  ["survival", "Survival", "a time, and whether the event happened"],
  ["derived", "Response by iRECIST or RECIST 1.1", "derived from the measurements at each visit"],
];
const LABELS = [
  ["irecist", "Early progression, by iRECIST"],
  ["recist", "Early progression, by RECIST 1.1"],
  ["objective response", "Objective response"],
  ["confirmed objective response", "Confirmed objective response"],
];
const DIRECTIONS = [
  ["", "As its name says"],
  ["false", "Bad for the patient"],
  ["true", "Good for the patient"],
];
const MOST_VALUES = 8;
const CHOOSE = ["", "Choose…"];

let kept = {};

export function outcome(saved, columns, assessed, change, refresh) {
  // What is chosen but not saved outlasts the adding of a sheet.
  if (kept.saved !== JSON.stringify(saved)) kept = { saved: JSON.stringify(saved), draft: { ...saved } };
  const { draft } = kept;
  const form = element("form", {
    onsubmit: showingRefusals((event) => {
      event.preventDefault();
      // A value that is shown only as the likely one counts as chosen.
      const { kind, ...shown } = Object.fromEntries(new FormData(form));
      return change(() => ({ outcome: { ...draft, ...shown } }));
    }),
  });

  function set(changes) {
    Object.assign(draft, changes);
    const isSaved = JSON.stringify(draft) === JSON.stringify(saved);
    const kind = ([value, words, hint]) =>
      choice(
        {
          type: "radio",
          name: "kind",
          "data-key": value,
          checked: draft.kind === value,
          onchange: () => set({ kind: value }),
        },
        words,
        element("span", { class: "quiet" }, `, ${hint}`),
      );
    redrawNow(form, draft, () => [
      element("fieldset", {}, element("legend", { class: "unseen" }, "The outcome is"), KINDS.map(kind)),
      { column: ofColumn, survival: ofSurvival, derived: ofResponse }[draft.kind](draft, set, {
        columns,
        assessed,
        refresh,
      }),
      element("button", { class: !isSaved && "primary" }, "Save the outcome"),
      !isSaved && element("span", { class: "quiet" }, " Not saved yet."),
    ]);
  }

  set({});
  return [element("h2", {}, "Outcome"), form];
}

const levelsOf = (columns, name) => columns.find((column) => column.name === name)?.levels ?? [];
const picking = (set, changes) => ({
  required: true,
  onchange: ({ target }) => set(changes(target.value || null)),
});

function ofColumn(draft, set, { columns }) {
  const fitting = columns.filter(({ written }) => written.length >= 2 && written.length <= MOST_VALUES);
  if (!fitting.length) return quiet("No column could be the outcome yet. Add the clinical sheet above.");
  const chosen = fitting.find(({ name }) => name === draft.column);
  const isGrouped =
    chosen?.written.length > 2 && (chosen.levels.length !== 2 || Object.keys(draft.groups).length > 0);
  const names = fitting.map(({ name }) => name);
  const anew = (column) => ({ column, event: null, event_is_good: null, groups: {} });
  const direction = { ...picking(set, (good) => ({ event_is_good: JSON.parse(good) })), required: false };
  return [
    element(
      "div",
      { class: "fields" },
      field("Column", select([CHOOSE, ...names], chosen?.name, picking(set, anew))),
      chosen && !isGrouped && eventOf(chosen.levels, draft, set),
    ),
    isGrouped && grouping(chosen.written, draft, set),
    chosen && field("What is predicted is", select(DIRECTIONS, String(draft.event_is_good ?? ""), direction)),
  ];
}

function eventOf(levels, draft, set) {
  const called = (...names) => levels.find(([level]) => names.includes(level.toLowerCase()))?.[0];
  const options = levels.map(([level, count]) => [level, `${level} (${counted(count, "patient")})`]);
  const attributes = { ...picking(set, (event) => ({ event })), name: "event" };
  return field(
    "The value to predict",
    select([CHOOSE, ...options], called(draft.event?.toLowerCase()) ?? called("1", "true"), attributes),
  );
}

function ofSurvival(draft, set, { columns }) {
  const times = columns.filter(({ kind }) => kind === "numbers").map(({ name }) => name);
  const statuses = columns.filter(({ levels }) => levels.length > 0).map(({ name }) => name);
  const unitOf = (time) =>
    ["days", "weeks", "months", "years"].find((unit) => time?.toLowerCase().includes(unit.slice(0, -1))) ??
    "";
  const isEvent = (level) => draft.status_values.some((value) => value.toLowerCase() === level.toLowerCase());
  const tick = ([level, count]) => {
    const others = draft.status_values.filter((value) => value.toLowerCase() !== level.toLowerCase());
    const onchange = ({ target }) => set({ status_values: target.checked ? [...others, level] : others });
    return choice(
      { type: "checkbox", "data-key": `level ${level}`, checked: isEvent(level), onchange },
      `${level} (${counted(count, "patient")})`,
    );
  };
  const levels = levelsOf(columns, draft.status);
  return [
    element(
      "div",
      { class: "fields" },
      field(
        "Time",
        select(
          [CHOOSE, ...times],
          draft.time,
          picking(set, (time) => ({ time, unit: unitOf(time) })),
        ),
      ),
      field(
        "Its unit",
        select([CHOOSE, "days", "weeks", "months", "years"], draft.unit || unitOf(draft.time), {
          ...picking(set, (unit) => ({ unit: unit ?? "" })),
          name: "unit",
        }),
      ),
      field(
        "Status",
        select(
          [CHOOSE, ...statuses],
          draft.status,
          picking(set, (status) => ({ status, status_values: [] })),
        ),
      ),
    ),
    levels.length > 0 &&
      element(
        "fieldset",
        { class: "field" },
        element("legend", {}, "The event happened where the status is"),
        levels.map(tick),
      ),
  ];
}

function ofResponse(draft, set, { assessed, refresh }) {
  const words = assessed.hasAssessments
    ? "Replace the sheet of measurements…"
    : "Choose the sheet of measurements…";
  const days = element("input", {
    type: "number",
    name: "landmark_days",
    min: 1,
    required: true,
    value: draft.landmark_days,
    oninput: ({ target }) => {
      draft.landmark_days = target.valueAsNumber;
    },
  });
  return [
    field(
      "The label",
      select(
        LABELS,
        draft.label,
        picking(set, (label) => ({ label })),
      ),
    ),
    ["irecist", "recist"].includes(draft.label) && field("Early means within this many days", days),
    quiet(
      assessed.hasAssessments
        ? "The study has a table of measurements."
        : "It needs a sheet with a row for each lesion at each visit: patient, date, lesion, role and diameter.",
    ),
    sheetChooser("assessments", words, assessed.sheets, refresh, false),
    element(
      "p",
      {},
      choice(
        {
          type: "checkbox",
          "data-key": "targets",
          checked: draft.targets_only,
          onchange: ({ target }) => set({ targets_only: target.checked }),
        },
        "Without such a sheet, use the outlined target lesions alone. This misses progression of non-target disease.",
      ),
    ),
  ];
}
