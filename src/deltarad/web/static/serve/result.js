// The patient's page takes the form's place, so that it prints as the file does. The form is kept aside.

import { element } from "../dom.js";

const own = { body: document.body, title: document.title, sheet: document.querySelector("[data-for-form]") };
let styles = [];

function save(page) {
  const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  element("a", { href, download: `${document.title}.html` }).click();
}

export function showForm() {
  for (const style of styles) style.remove();
  own.sheet.media = "all";
  if (document.body !== own.body) document.body = own.body;
  document.title = own.title;
}

/** The screen shows the scans' dates. The saved file, like every stored result, has none. */
export function showResult(result, { onNext }) {
  showForm();
  const page = new DOMParser().parseFromString(result.dated_page, "text/html");
  const actions = {
    Print: () => print(),
    Save: () => save(result.page),
    "Change the entries": () => history.back(),
    "Next patient": onNext,
  };
  const buttons = Object.entries(actions).map(([title, onclick]) => element("button", { type: "button", onclick }, title));
  page.body.prepend(element("div", { class: "result-tools" }, buttons));
  styles = [...page.head.querySelectorAll("style")];
  document.head.append(...styles);
  own.sheet.media = "not all";
  document.title = page.title;
  document.body = page.body;
  scrollTo(0, 0);
}
