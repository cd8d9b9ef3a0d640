// Taking a sheet into the study: choose it, see how its ids match the patients, and add it.

import { post } from "../../api.js";
import { counted, element, fill, say } from "../../dom.js";
import { button, field, folded, notice, quiet, row, select, table } from "../controls.js";
import { ask } from "../dialog.js";

const MOST_SHOWN = 100;
const ENCODINGS = [
  ["", "Unicode or Western European"],
  ["cp1250", "Central European"],
  ["cp1251", "Cyrillic"],
  ["gbk", "Simplified Chinese"],
  ["big5", "Traditional Chinese"],
  ["cp932", "Japanese"],
  ["cp949", "Korean"],
];

export function sheet(columns, { sheets }, refresh) {
  const filled = columns.filter(({ kind }) => kind !== "empty").length;
  return [
    element("h2", {}, "Clinical sheet"),
    element(
      "p",
      {},
      filled
        ? `The study has ${counted(filled, "column")} of clinical data. Another sheet adds to them, or brings them up to date.`
        : "Give the hospital's sheet, in Excel or CSV, with one row for each patient. You will see how it matches the scans before anything is saved.",
    ),
    sheetChooser("patients", "Choose the clinical sheet…", sheets, refresh, !filled),
  ];
}

export function sheetChooser(part, words, sheets, refresh, isNext) {
  const input = element("input", {
    type: "file",
    hidden: true,
    accept: ".xlsx,.xlsm,.xls,.ods,.csv,.tsv,.txt",
    onchange: () => {
      if (input.files.length) review(part, input.files[0], refresh);
      input.value = "";
    },
  });
  const inFolder = sheets.map((name) => button(`Use ${name}`, () => review(part, name, refresh)));
  return row(
    input,
    button(words, () => input.click(), { class: isNext && "primary" }),
    inFolder,
  );
}

/** `source` is a file to send, or the name of one in the study's folder. */
function review(part, source, refresh) {
  const name = source.name ?? source;
  const choices = { part, patients: {} };
  const body = element("div", { tabindex: -1 });
  let found = null;
  let looking;

  function send(path) {
    const form = new FormData();
    form.set(source.name ? "file" : "name", source);
    form.set("choices", JSON.stringify(choices));
    form.set("version", found?.version ?? "");
    return post(path, form);
  }

  async function look(changes) {
    const label = document.activeElement.getAttribute("aria-label");
    Object.assign(choices, changes);
    try {
      found = await send("/setup/sheet/preview");
      dialog.clear();
    } catch (error) {
      found = null;
      dialog.show(error);
    }
    const choose = (more) => {
      looking = look(more);
    };
    fill(body, options(name, found, choices, choose), found && matches(found, choices, choose));
    [...body.querySelectorAll("select")].find((one) => one.getAttribute("aria-label") === label)?.focus();
  }

  looking = look({});
  const dialog = ask({
    title: name,
    isWide: true,
    saveText: "Add to the study",
    content: looking.then(() => body),
    save: async () => {
      await looking;
      await send("/setup/sheet");
      say("The sheet is added.");
      await refresh();
    },
  });
}

function options(name, found, choices, choose) {
  const changing = (key, more = {}) => ({
    onchange: ({ target }) => choose({ [key]: target.value || null, patients: {}, ...more }),
  });
  return element(
    "div",
    { class: "fields" },
    found?.sheets.length > 1 &&
      field("Sheet", select(found.sheets, found.sheet, changing("sheet", { id_column: null }))),
    found &&
      field(
        "Column of patient ids",
        select(found.columns, found.id_column, changing("id_column", { sheet: found.sheet })),
      ),
    /\.(csv|tsv|txt)$/i.test(name) &&
      field("Writing system", select(ENCODINGS, choices.encoding, changing("encoding"))),
  );
}

function matches(found, choices, choose) {
  const matched = found.ids.filter(({ patient }) => patient);
  const byHand = found.ids.filter(({ typed, patient }) => !patient || Object.hasOwn(choices.patients, typed));
  const recognised = matched.filter(
    ({ how, typed }) => how !== "same id" && !Object.hasOwn(choices.patients, typed),
  );
  const all = matched.length + found.lacking.length;
  const picker = ({ typed, patient }) =>
    typed &&
    select([["", "Leave it out"], ...found.lacking], patient, {
      "aria-label": `Patient for ${typed}`,
      onchange: ({ target }) => choose({ patients: { ...choices.patients, [typed]: target.value } }),
    });
  return [
    notice(
      found.lacking.length ? "doubt" : "good",
      `${matched.length} of the study's ${counted(all, "patient")} are in this sheet.`,
    ),
    found.lacking.length > 0 && element("p", {}, `Not in the sheet: ${firstOf(found.lacking)}.`),
    byHand.length > 0 && [
      element("h3", {}, `Ids of the sheet that did not match (${byHand.length})`),
      table(
        ["In the sheet", "Why", "Is the study's patient"],
        byHand.slice(0, MOST_SHOWN).map((one) => [one.typed || "(empty)", one.how, picker(one)]),
      ),
    ],
    recognised.length > 0 &&
      element(
        "p",
        {},
        folded(
          `${counted(recognised.length, "id is", "ids are")} written otherwise in the sheet. See how they were matched`,
          table(
            ["In the sheet", "In the study", "Matched by"],
            recognised.map(({ typed, patient, how }) => [typed, patient, how]),
          ),
        ),
      ),
    quiet(`Columns: ${firstOf(found.taken)}.`),
    found.unused.map((sentence) => quiet(sentence)),
    found.replaced > 0 &&
      notice(
        "doubt",
        replacing(found, choices),
        " The present table is kept in the study's folder “earlier”.",
      ),
  ];
}

function replacing(found, { part }) {
  return part === "patients"
    ? `This changes ${counted(found.replaced, "value")} that the study has.`
    : "This replaces the study's measurements.";
}

function firstOf(names) {
  return (
    names.slice(0, MOST_SHOWN).join(", ") +
    (names.length > MOST_SHOWN ? ` and ${names.length - MOST_SHOWN} more` : "")
  );
}
