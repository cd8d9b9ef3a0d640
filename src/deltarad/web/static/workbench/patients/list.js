// The list of patients. It is one stop for the Tab key, and the arrow keys move within it.

import { addressOf } from "../../api.js";
import { element } from "../../dom.js";
import { button, quiet } from "../controls.js";
import { badge, STATUSES } from "./words.js";

export function filters(counts, shown, show) {
  const everyone = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const present = Object.entries(STATUSES).filter(([status]) => counts[status] || status === shown);
  return [
    ["", "All", everyone],
    ...present.map(([status, { words }]) => [status, words, counts[status] ?? 0]),
  ].map(([status, words, count]) =>
    button(`${words} ${count}`, () => show(status), {
      "aria-pressed": String(status === shown),
      "data-key": status,
    }),
  );
}

export function list(patients, fitting, chosen, choose, showMore) {
  if (!patients.length) return quiet("No patient fits.");
  const stop = patients.find(({ id }) => id === chosen) ?? patients[0];
  const item = (patient) =>
    element(
      "a",
      {
        href: addressOf("/patients", { patient: patient.id }),
        "data-key": patient.id,
        "aria-current": patient.id === chosen && "true",
        tabindex: patient === stop ? 0 : -1,
        onclick: (event) => {
          if (event.ctrlKey || event.metaKey || event.shiftKey) return;
          event.preventDefault();
          choose(patient.id, true);
        },
      },
      element("strong", {}, patient.id),
      badge(patient.status),
      patient.summary && element("span", { class: "quiet" }, patient.summary),
    );
  return [
    element(
      "ul",
      {},
      patients.map((patient) => element("li", {}, item(patient))),
    ),
    fitting > patients.length &&
      button(`Show more (${fitting - patients.length} are left)`, showMore, { "data-key": "" }),
  ];
}

export function moveInList(event, choose) {
  const item = event.target.closest("li");
  const to = { ArrowDown: item?.nextElementSibling, ArrowUp: item?.previousElementSibling }[event.key];
  if (!to) return;
  event.preventDefault();
  to.firstElementChild.focus();
  choose(to.firstElementChild.dataset.key, false);
}
