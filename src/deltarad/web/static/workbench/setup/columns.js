// How each column was understood, and ways to correct that.

import { counted, element, showingRefusals } from "../../dom.js";
import { folded, quiet, select, table } from "../controls.js";

const MOST_LEVELS = 4;
const TITLES = { patients: "Clinical data", assessments: "Measurements", scans: "Scans" };
const MEANINGS = {
  treatment_start: "The start of treatment",
  death_date: "The date of death",
  clinical_progression_date: "The date of clinical progression",
  response_at_followup: "The response at follow-up",
  timepoint: "The visit",
  diameter_mm: "The diameter",
};

export const toggled = (names, name, isIn) => [
  ...names.filter((other) => other !== name),
  ...(isIn ? [name] : []),
];

export function contents({ kind, levels, span, unit }) {
  if (kind === "numbers")
    return `${span.map((end) => Number(end.toPrecision(6))).join(" to ")} ${unit}`.trim();
  if (kind !== "categories") return { empty: "nothing yet", dates: "dates", text: "text" }[kind];
  const first = levels.slice(0, MOST_LEVELS).map(([level, count]) => `${level} (${count})`);
  return first.join(", ") + (levels.length > MOST_LEVELS ? ` and ${levels.length - MOST_LEVELS} more` : "");
}

export function tables(setup, described, change) {
  const one = (part) => {
    const title = `${TITLES[part.part]}: ${part.name}, ${counted(part.rows, "row")}`;
    const headings = ["Column", "Holds", "Missing", "Used as", "Read it as", "Codes for no value"];
    const body = [
      table(
        headings,
        part.columns.map((column) => cells(column, part, setup, change)),
      ),
      part.unused.map((text) => quiet(text)),
    ];
    return part.part === "scans" ? element("p", {}, folded(title, body)) : [element("h3", {}, title), body];
  };
  return [element("h2", {}, "How each column was understood"), described.map(one)];
}

function cells(column, part, setup, change) {
  const { name, meaning } = column;
  const isFixed = ["patient id", "reason for exclusion"].includes(meaning);
  const isUsed = meaning !== "not used" && !meaning.startsWith("ignored");
  return [
    name,
    isFixed ? "" : contents(column),
    (!isFixed && column.missing) || "",
    element("span", { class: isUsed ? "badge todo" : "quiet" }, meaning),
    !isFixed && reading(name, part, setup, change),
    !isFixed && codes(name, setup, change),
  ];
}

function reading(name, part, setup, change) {
  const options = [
    ["", "Automatic"],
    ...(part.part === "patients" ? [["categories", "Categories, not numbers"]] : []),
    ...part.meanings.map((meaning) => [meaning, MEANINGS[meaning] ?? `The ${meaning}`]),
    ["ignore", "Ignore it"],
  ];
  const stated = setup.ignored.includes(name) ? "ignore" : setup.categorical.includes(name) && "categories";
  const onchange = showingRefusals(({ target: { value } }) =>
    change((now) => {
      const others = Object.entries(now.meanings).filter(([column]) => column !== name);
      return {
        ignored: toggled(now.ignored, name, value === "ignore"),
        categorical: toggled(now.categorical, name, value === "categories"),
        factors: value === "ignore" ? toggled(now.factors, name, false) : now.factors,
        meanings: Object.fromEntries(part.meanings.includes(value) ? [...others, [name, value]] : others),
      };
    }),
  );
  return select(options, stated || own(setup.meanings, name), {
    "aria-label": `Read ${name} as`,
    "data-key": `${part.part} ${name}`,
    onchange,
  });
}

function codes(name, setup, change) {
  const onchange = showingRefusals(({ target: { value } }) => {
    const typed = value.split(";").map((code) => code.trim());
    return change((now) => ({ missing: { ...now.missing, [name]: typed.filter(Boolean) } }));
  });
  const value = (own(setup.missing, name) ?? []).join("; ");
  return element("input", {
    value,
    size: 7,
    title: "Such as 999; unknown",
    "aria-label": `Codes for no value in ${name}`,
    onchange,
  });
}

/** A column may be called `constructor`. */
const own = (byColumn, name) => (Object.hasOwn(byColumn, name) ? byColumn[name] : undefined);
