// A form in a modal dialog. It stays open, with what was typed, until it is saved or cancelled.

import { element, fill } from "../dom.js";
import { button, notice, quiet } from "./controls.js";

/**
 * `content` is elements, or a promise of them. `save` is given the form's `FormData`.
 * Returns a function that shows a refusal in the dialog.
 */
export function ask({ title, content, save, saveText = "Save", isWide = false }) {
  const body = element("div", {}, quiet("Looking…"));
  const problems = element("div", { role: "alert" });
  const submit = element("button", { class: "primary", disabled: true }, saveText);
  const actions = element(
    "div",
    { class: "row actions" },
    submit,
    button("Cancel", () => dialog.close()),
  );
  const form = element("form", { onsubmit }, element("h2", {}, title), body, problems, actions);
  const dialog = element("dialog", { "aria-label": title, class: isWide && "roomy" }, form);

  function show(error) {
    if (!error.problems) throw error;
    fill(
      problems,
      error.problems.map((problem) => notice("error", problem)),
    );
    problems.scrollIntoView({ block: "nearest" });
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    fill(problems);
    try {
      await save(new FormData(form));
      dialog.close();
    } catch (error) {
      show(error);
    }
    form.ariaBusy = null;
  }

  dialog.addEventListener("close", () => {
    dialog.remove();
    // The button that opened it is often gone, since its problem is mended.
    if (document.activeElement === document.body) around?.focus({ preventScroll: true });
  });
  const around = document.activeElement.closest("[tabindex='-1']");
  document.body.append(dialog);
  dialog.showModal();
  Promise.resolve(content).then(
    (elements) => {
      fill(body, elements);
      submit.disabled = false;
      (body.querySelector("input:not([type=radio]), input:checked, select, textarea") ?? submit).focus();
    },
    (error) => {
      fill(body);
      show(error);
    },
  );
  return { show, clear: () => fill(problems) };
}
