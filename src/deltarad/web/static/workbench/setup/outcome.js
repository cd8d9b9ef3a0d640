// Choosing what the models predict. It takes several choices, and so is saved by a button.

import { element, showingRefusals } from "../../dom.js";
import { choice, field, quiet, redraw, select } from "../controls.js";
import { sheetChooser } from "./sheet.js";

const KINDS = [
  ["column", "A column with two values", "such as responder and non-responder"],
  ["survival", "Survival", "a time, and whether the event happened"],
  ["derived", "Response by iRECIST or RECIST 1.1", "derived from the measurements at each visit"],
];
const LABELS = [
  ["irecist", "Progression by the landmark, by iRECIST"],
  ["recist", "Progression by the landmark, by RECIST 1.1"],
  ["objective response", "Objective response"],
  ["confirmed objective response", "Confirmed objective response"],
];
const DIRECTIONS = [
  ["", "As its name says"],
  ["false", "Bad for the patient"],
  ["true", "Good for the patient"],
];
const CHOOSE = ["", "Choose…"];

export function outcome(saved, columns, assessed, change, refresh) {
  const draft = { ...saved };
  const form = element("form", {
    onsubmit: showingRefusals((event) => {
      event.preventDefault();
      return change(() => ({ outcome: draft }));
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
    redraw(form, draft, () => [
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
  const fitting = columns.filter(({ levels }) => levels.length === 2).map(({ name }) => name);
  const levels = levelsOf(columns, draft.column).map(([level, count]) => [
    level,
    `${level} (${count} patients)`,
  ]);
  const implied = levels.find(([level]) => ["1", "true"].includes(level.toLowerCase()))?.[0];
  const event = levels.find(([level]) => level.toLowerCase() === draft.event?.toLowerCase())?.[0] ?? implied;
  if (!fitting.length) return quiet("No column has exactly two values yet. Add the clinical sheet above.");
  return element(
    "div",
    { class: "fields" },
    field(
      "Column",
      select(
        [CHOOSE, ...fitting],
        fitting.includes(draft.column) ? draft.column : "",
        picking(set, (column) => ({ column, event: null, event_is_good: null })),
      ),
    ),
    field(
      "The value to predict",
      select(
        [CHOOSE, ...levels],
        event,
        picking(set, (value) => ({ event: value })),
      ),
    ),
    field(
      "That value is",
      select(DIRECTIONS, String(draft.event_is_good ?? ""), {
        ...picking(set, (good) => ({ event_is_good: JSON.parse(good) })),
        required: false,
      }),
    ),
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
      `${level} (${count} patients)`,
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
        select(
          [CHOOSE, "days", "weeks", "months", "years"],
          draft.unit || unitOf(draft.time),
          picking(set, (unit) => ({ unit: unit ?? "" })),
        ),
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
  return [
    field(
      "The label",
      select(
        LABELS,
        draft.label,
        picking(set, (label) => ({ label })),
      ),
    ),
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
