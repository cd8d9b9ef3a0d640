// The entries and the result of this tab, so that Back and a reload lose nothing.

import { fileOf, form, pageData, pickers, setFile } from "./form.js";
import { discard, discardStale, fetchKept, keep } from "./keeping.js";

const RESULT = " result";
const EMPTY = { model: pageData.model, values: {}, tickets: {} };
const stored = JSON.parse(sessionStorage.getItem("entries"));
// Another model may be served at the same address.
const session = stored?.model === EMPTY.model ? stored : EMPTY;
const unkept = new Map();

const controls = () => [...form.querySelectorAll("[name]:not([type=file])")];
const valueKey = (control) => (control.type === "checkbox" ? "checked" : "value");
const write = () => sessionStorage.setItem("entries", JSON.stringify(session));

export function saveValues() {
  session.values = Object.fromEntries(controls().map((control) => [control.name, control[valueKey(control)]]));
  write();
}

/** The old file is forgotten at once, so that a reload never brings back one that was replaced. */
export async function saveFile(name, file) {
  const old = session.tickets[name];
  delete session.tickets[name];
  write();
  if (file) unkept.set(name, file);
  else unkept.delete(name);
  document.documentElement.dataset.kept = !unkept.size;
  try {
    if (old) await discard(old);
    const ticket = file && (await keep(file));
    if (ticket && unkept.get(name) !== file) await discard(ticket);
    else if (ticket) {
      session.tickets[name] = ticket;
      write();
      unkept.delete(name);
    }
  } catch {
    // The browser has no room or allows no storage. The file stays unkept, so leaving the page asks first.
  }
  document.documentElement.dataset.kept = !unkept.size;
}

export const saveResult = (result) => saveFile(RESULT, result && new File([JSON.stringify(result)], "result"));

const keptFile = (name) => session.tickets[name] && fetchKept(session.tickets[name]).catch(() => undefined);

/** Fills the form in again, and gives the result that was made from it, if there is one. */
export async function restore() {
  discardStale().catch(() => undefined);
  for (const control of controls()) {
    if (Object.hasOwn(session.values, control.name)) control[valueKey(control)] = session.values[control.name];
    if (control.value) control.closest("details")?.setAttribute("open", "");
  }
  for (const { name } of pickers) {
    const file = await keptFile(name);
    if (file && !fileOf(name)) setFile(name, file, { isRestored: true });
  }
  const result = await keptFile(RESULT);
  return result && JSON.parse(await result.text());
}

export async function forget() {
  await Promise.all([RESULT, ...pickers.map(({ name }) => name)].map((name) => saveFile(name)));
  sessionStorage.removeItem("entries");
}

addEventListener("beforeunload", (event) => unkept.size && event.preventDefault());
