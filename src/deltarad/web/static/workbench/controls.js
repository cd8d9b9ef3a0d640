// Buttons, fields and notices, and redrawing a part of a page without losing the keyboard's place.

import { element, fill, showingRefusals } from "../dom.js";

const drawn = new WeakMap();

export function button(text, onclick, attributes = {}) {
  return element("button", { type: "button", onclick: showingRefusals(onclick), ...attributes }, text);
}

export function link(text, href, kind = "button") {
  return element("a", { href, class: kind }, text);
}

export const row = (...children) => element("div", { class: "row" }, children);
export const quiet = (...children) => element("p", { class: "quiet" }, children);
export const notice = (kind, ...children) => element("div", { class: `notice ${kind}` }, children);
export const bullets = (items) =>
  element(
    "ul",
    {},
    items.map((item) => element("li", {}, item)),
  );
export const folded = (summary, ...children) =>
  element("details", {}, element("summary", {}, summary), children);

export function field(label, control, hint) {
  const labelled = element("label", {}, element("span", {}, label), control);
  control.setAttribute("aria-label", label);
  return element("div", { class: "field" }, labelled, hint && element("span", { class: "quiet" }, hint));
}

/** `options` are values, or pairs of a value and its words. A chosen value that is not among them is kept. */
export function select(options, chosen, attributes = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  if (chosen && !pairs.some(([value]) => value === chosen)) pairs.push([chosen, chosen]);
  const made = pairs.map(([value, words]) =>
    element("option", { value, selected: value === (chosen ?? "") }, words),
  );
  return element("select", attributes, made);
}

/** A checkbox or radio button, with its words. */
export function choice(attributes, ...words) {
  return element("label", { class: "choice" }, element("input", attributes), element("span", {}, words));
}

export function table(headings, rows) {
  const head = element(
    "tr",
    {},
    headings.map((heading) => element("th", { scope: "col" }, heading)),
  );
  const body = rows.map(([first, ...rest]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, first),
      rest.map((cell) => element("td", {}, cell)),
    ),
  );
  return element(
    "div",
    { class: "scroll" },
    element("table", {}, element("thead", {}, head), element("tbody", {}, body)),
  );
}

const keyOf = (control) => control.dataset.key ?? control.getAttribute("aria-label") ?? control.textContent;

/** To redraw now would lose a click that is under way, or text that is being typed. The next poll does it. */
function isInUse(parent) {
  const active = document.activeElement;
  const isTyping = active.type === "text" && active.value !== active.defaultValue;
  return (
    parent.querySelector(":is(a, button, input):active") !== null || (isTyping && parent.contains(active))
  );
}

document.addEventListener("change", ({ target }) => {
  if (target.type === "text") target.defaultValue = target.value;
});

/** Fills `parent` with `draw(data)` if the data have changed. The focus and open details stay as they were. */
export function redrawNow(parent, data, draw) {
  const text = JSON.stringify(data);
  if (drawn.get(parent) === text) return;
  drawn.set(parent, text);
  const active = document.activeElement;
  const focused = parent.contains(active) ? keyOf(active) : null;
  const open = [...parent.querySelectorAll("details[open] > summary")].map(keyOf);
  fill(parent, draw(data));
  for (const summary of parent.querySelectorAll("summary")) {
    summary.parentElement.open ||= open.includes(keyOf(summary));
  }
  if (focused !== null) {
    const controls = [...parent.querySelectorAll("a, button, input, select, summary")];
    (controls.find((control) => keyOf(control) === focused) ?? parent).focus({ preventScroll: true });
  }
}

/** As `redrawNow`, for what a poll brings. */
export function redraw(parent, data, draw) {
  if (!isInUse(parent)) redrawNow(parent, data, draw);
}
