// The table of lesions: what each outline is, and which follow-up outline is the same lesion.

import { post } from "../api.js";
import { element, fill } from "../dom.js";
import { control, fileOf, form, isMaskMissing, visits } from "./form.js";
import { unfoldFor } from "./messages.js";

const ROLES = { target: "Target", "non-target": "Non-target", ignored: "Not a lesion" };
const UNPAIRED = { "": "Choose", target: "New lesion", "non-target": "Non-target", ignored: "Not a lesion" };
const STATES = { vanished: "Vanished", merged: "Merged into another", "not evaluated": "Not evaluated" };
const OUTLINE = "outline:";
const place = form.querySelector("#lesions");
let asking;

const isSameName = (one, other) => one.toLowerCase() === other.toLowerCase();

function choice(title, options, value) {
  const items = Object.entries(options).map(([key, text]) => element("option", { value: key }, text));
  return Object.assign(element("select", { "aria-label": title }, items), { value });
}

function baselineRow({ name, role, node }, later, stated) {
  const outlines = Object.fromEntries((later ?? []).map((one) => [OUTLINE + one.name, `Outline ${one.name}`]));
  const namesake = later?.find((one) => isSameName(one.name, name));
  const followup = stated?.state === undefined ? (stated?.followup ?? namesake?.name) : "";
  const row = {
    name,
    role: choice(`Role of ${name}`, ROLES, stated?.role ?? role),
    node: element("input", { type: "checkbox", "aria-label": `${name} is a lymph node`, checked: stated?.node ?? node }),
    fate: later && choice(`${name} at follow-up`, { "": "Choose", ...outlines, ...STATES }, followup ? OUTLINE + followup : (stated?.state ?? "")),
  };
  const cells = [row.role, row.node, row.fate].filter(Boolean).map((one) => element("td", {}, one));
  return { ...row, line: element("tr", {}, element("th", { scope: "row" }, name), cells) };
}

function followupRow({ name }, role) {
  const row = { name, role: choice(`Follow-up outline ${name}`, UNPAIRED, role) };
  const title = element("th", { scope: "row", colspan: 3 }, `${name} `, element("span", { class: "quiet" }, "is outlined only at follow-up"));
  return { ...row, line: element("tr", {}, title, element("td", {}, row.role)) };
}

function statedLesion({ name, role, node, fate }) {
  const value = fate && !fate.disabled ? fate.value : "";
  const after = value.startsWith(OUTLINE) ? { followup: value.slice(OUTLINE.length) } : { state: value };
  return { baseline: name, role: role.value, node: node.checked, ...after };
}

/** Writes the table into its field. An outline that was just given to a lesion loses its own row. */
function settle(rows, laterRows) {
  for (const { role, node, fate } of rows) {
    node.disabled = role.value === "ignored";
    if (fate) Object.assign(fate, { disabled: node.disabled, required: role.value === "target" });
  }
  const lesions = rows.map(statedLesion);
  for (const { name, role, line } of laterRows) {
    line.hidden = lesions.some((one) => one.followup === name);
    role.required = !line.hidden;
    if (!line.hidden && role.value) lesions.push({ followup: name, role: role.value });
  }
  control("lesion_list").value = JSON.stringify(lesions);
}

function showTable([first, later], stated) {
  const rows = first.map((one) => baselineRow(one, later, stated.find((own) => own.baseline === one.name)));
  const isIgnored = (name) => first.some((one) => one.role === "ignored" && isSameName(one.name, name));
  // Whether an outline is new is the user's to say, since it may be an old lesion under another name.
  const laterRows = (later ?? []).map((one) => {
    const own = stated.find((lesion) => !lesion.baseline && lesion.followup === one.name);
    return followupRow(one, own?.role ?? (one.role === "ignored" || isIgnored(one.name) ? "ignored" : ""));
  });
  const titles = ["Outline", "Role", "Lymph node", later && "At follow-up"].filter(Boolean);
  const table = element(
    "table",
    { onchange: () => settle(rows, laterRows) },
    element("thead", {}, element("tr", {}, titles.map((title) => element("th", {}, title)))),
    element("tbody", {}, [...rows, ...laterRows].map((row) => row.line)),
  );
  fill(place, table, element("p", { class: "quiet" }, "RECIST measures a lymph node by its short axis."));
  settle(rows, laterRows);
}

async function outlinesOf(visit) {
  const body = new FormData();
  body.set(`${visit}_mask`, fileOf(`${visit}_mask`));
  for (const name of [`${visit}_label`, "baseline_label"]) body.set(name, control(name).value);
  return (await post(`/outlines/${visit}`, body)).outlines;
}

function showNote(text) {
  fill(place, element("p", { class: "quiet" }, text));
}

const statedLesions = () => JSON.parse(control("lesion_list").value || "[]");

/** Lists the masks' outlines, with the choices that the field holds. */
export function listLesions() {
  if (!place) return;
  const stated = statedLesions();
  asking = undefined;
  if (visits.some(isMaskMissing)) {
    showNote(`The lesions are listed here once ${visits[1] ? "both masks are" : "the mask is"} given.`);
    return;
  }
  showNote("Reading the outlines…");
  const own = Promise.all(visits.map(outlinesOf)).then(
    (found) => asking === own && showTable(found, stated),
    (error) => {
      if (asking !== own) return;
      const texts = error.problems ?? [error.message];
      fill(place, texts.map((text) => element("p", { class: "notice error" }, text)));
      unfoldFor(texts);
    },
  );
  asking = own;
}

/** After a change to this field. What was said of the baseline's lesions outlasts a change at follow-up. */
export function relistLesions(name) {
  const kept = name.startsWith("baseline") ? [] : statedLesions().filter((one) => one.baseline);
  control("lesion_list").value = JSON.stringify(kept, ["baseline", "role", "node"]);
  listLesions();
}

/** Settles once the table is that of the present masks. */
export async function lesionsListed() {
  for (let own; own !== asking; ) {
    own = asking;
    await own;
  }
}
