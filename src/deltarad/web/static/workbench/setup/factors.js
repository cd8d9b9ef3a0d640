// Choosing the clinical factors, the centre and the like.

import { element, showingRefusals } from "../../dom.js";
import { choice, field, quiet, select } from "../controls.js";
import { contents, toggled } from "./columns.js";

const NOT_FACTORS = /^(outcome|survival: |ignored|treatment start|death date|clinical progression date)/;

export function factors(setup, columns, change) {
  const usable = columns.filter(
    ({ name, kind, meaning }) =>
      setup.factors.includes(name) ||
      (["numbers", "categories"].includes(kind) && !NOT_FACTORS.test(meaning)),
  );
  const gone = setup.factors.filter((name) => !columns.some((column) => column.name === name));
  const tick = (name, words) => {
    const onchange = showingRefusals(({ target }) => {
      const isTicked = target.checked;
      return change((now) => ({ factors: toggled(now.factors, name, isTicked) }));
    });
    const attributes = {
      type: "checkbox",
      "data-key": `factor ${name}`,
      checked: setup.factors.includes(name),
      onchange,
    };
    return choice(attributes, name, element("span", { class: "quiet" }, ` · ${words}`));
  };
  const saving = (key) => ({
    onchange: showingRefusals(({ target: { value } }) =>
      change(() => ({ [key]: key === "title" ? value : value || null })),
    ),
  });
  const one = (key, options) =>
    select([["", "None"], ...options.map(({ name }) => name)], setup[key], saving(key));
  const grouping = usable.filter(({ levels }) => levels.length > 0);
  // Choosing no centre ignores its column, which must stay on offer.
  const isFree = ({ name, meaning }) => setup.ignored.includes(name) || !NOT_FACTORS.test(meaning);
  const centres = columns.filter((column) => column.could_be_centre && isFree(column));
  return [
    element("h2", {}, "Clinical factors and centre"),
    quiet(
      usable.length
        ? "Tick what was known before treatment. The images are judged by what they add to these factors."
        : "They come from the clinical sheet.",
    ),
    element(
      "fieldset",
      { class: "ticks" },
      element("legend", { class: "unseen" }, "Clinical factors"),
      usable.map((column) => tick(column.name, contents(column))),
      gone.map((name) => tick(name, "is not a column of the study")),
    ),
    element(
      "div",
      { class: "fields" },
      field("Centre", one("centre", centres), "The hospital or scanner."),
      field(
        "Biomarker",
        one(
          "biomarker",
          columns.filter(({ kind }) => !["empty", "dates"].includes(kind)),
        ),
        "To compare with, such as PD-L1.",
      ),
      field("Training or test", one("split", grouping), "If you have split the patients."),
    ),
    field("Title of the report", element("input", { value: setup.title, class: "full", ...saving("title") })),
  ];
}
