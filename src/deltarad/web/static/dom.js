// Making elements and telling the user. Text always goes in as text, so no name can become markup.

const SAID_MILLISECONDS = 5000;
let fading;

export const byId = (id) => document.getElementById(id);

const shown = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/**
 * `element("button", {class: "primary", onclick: save, disabled: true}, "Save")`.
 * Attributes and children that are false, null or undefined are left out, and lists are flattened.
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      made.addEventListener(name.slice(2), value);
    } else if (value !== false && value !== null && value !== undefined) {
      made.setAttribute(name, value === true ? "" : value);
    }
  }
  made.append(...shown(children));
  return made;
}

/** Replaces what an element holds. */
export function fill(parent, ...children) {
  parent.replaceChildren(...shown(children));
}

/** Shows a short message for a moment, which a screen reader also speaks. */
export function say(text) {
  fill(byId("failed"));
  fill(byId("said"), element("p", { class: "notice good" }, text));
  clearTimeout(fading);
  fading = setTimeout(() => fill(byId("said")), SAID_MILLISECONDS);
}

/** Shows an error until it is closed, or until something succeeds. */
export function fail(error) {
  const lines = (error.problems ?? [error.message]).map((problem) => element("p", {}, problem));
  const close = element("button", { type: "button", onclick: () => fill(byId("failed")) }, "Close");
  fill(byId("said"));
  fill(byId("failed"), element("div", { class: "notice error" }, lines, close));
}

/** A handler that shows the server's refusal in place of throwing it. */
export function showingRefusals(handler) {
  return async (...given) => {
    try {
      return await handler(...given);
    } catch (error) {
      if (!error.problems) throw error;
      return fail(error);
    }
  };
}

/** `counted(2, "patient")` is "2 patients". */
export function counted(number, one, many = `${one}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
}

/** "lesion 2" for a lesion called `2` or `lesion 2`. */
export const lesionCalled = (name) => `lesion ${name.replace(/^lesion[ _-]*(?=.)/i, "")}`;
