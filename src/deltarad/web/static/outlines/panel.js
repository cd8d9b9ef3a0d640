// The words round the pictures: the lesions, the sums and RECIST, each side's visit, and the question in hand.

import { byId, counted, element, fill, lesionCalled } from "../dom.js";
import { millimetres, question, sentence, sizeText, statusText } from "./words.js";

const tone = (sighting) => (sighting.is_doubtful ? "error" : sighting.is_waiting ? "doubt" : "good");
const drawn = new Map();

// Only what has changed is made again, so that an open list or the focus stays.
function update(parent, state, make) {
  const text = JSON.stringify(state);
  if (drawn.get(parent) !== text) fill(parent, make());
  drawn.set(parent, text);
}

export function showPanel(reader) {
  const { overview, viewer, hanging } = reader;
  const inHand = [reader.server.patient, overview?.revision, viewer.lesion, reader.visit];
  const others = overview?.place.others_waiting;
  byId("patient").textContent = reader.server.patient;
  byId("others").textContent = others
    ? `${counted(others, "other patient is", "other patients are")} waiting.`
    : "";
  update(byId("lesions"), inHand, () => overview?.lesions.map((lesion) => lesionItem(reader, lesion)));
  update(byId("totals"), inHand, () => overview?.totals.map(totalItem));
  update(byId("faults"), [inHand, hanging.failure], () => [
    overview?.visits
      .flatMap((one) => one.faults)
      .map((fault) => element("p", { class: "notice error" }, fault)),
    hanging.failure &&
      element(
        "p",
        { class: "notice doubt" },
        `${hanging.failure} To line them up yourself, press T, scroll, and press T again.`,
      ),
  ]);
  update(byId("question"), [inHand, reader.busy, reader.isAdding], () => asked(reader));
  viewer.sides.forEach((side, i) => {
    side.element.classList.toggle("active", Boolean(side.scan) && side.visit === reader.visit);
    update(side.element.querySelector(".visit"), [inHand[0], overview?.visits, hanging.scans[i]], () =>
      visitChooser(reader, i),
    );
  });
  byId("start").hidden = !overview || overview.lesions.length > 0;
  byId("verdicts").classList.toggle("idle", !reader.sighting);
  byId("reading").dataset.tool = reader.tool;
  byId("reading").setAttribute("aria-busy", !reader.tasks.isIdle);
}

function asked(reader) {
  const { overview, lesion, sighting } = reader;
  if (reader.busy || !overview) return reader.busy;
  if (reader.isAdding) return "Drag a line across the further lesion at its widest, or click in it.";
  if (!reader.hasBaselineLesion && !sighting?.is_waiting && !overview.visits[0].faults.length) {
    return "Drag a line across a lesion at baseline where it is widest, or click in it.";
  }
  if (!reader.waiting.length) {
    const isWhole = !overview.visits.some((one) => one.faults.length);
    return isWhole
      ? "All is decided for this patient."
      : "A visit of this patient has a problem. Mend it, and load the page again.";
  }
  if (!sighting) return `${counted(reader.waiting.length, "decision waits", "decisions wait")}.`;
  return [
    question(lesion, sighting),
    sighting.reason &&
      element("strong", { class: sighting.is_doubtful && "doubtful" }, ` ${sighting.reason}`),
  ];
}

function lesionItem(reader, lesion) {
  const isChosen = lesion === reader.lesion;
  const box = (label, checked, change) =>
    element(
      "label",
      {},
      element("input", {
        type: "checkbox",
        checked,
        onchange: (event) => reader.describe(lesion, change(event.target.checked)),
      }),
      label,
    );
  return element(
    "li",
    { class: isChosen && "chosen", "data-lesion": lesion.name },
    element(
      "div",
      { class: "about" },
      element("h2", {}, lesion.name),
      lesion.role === "new"
        ? element("span", { class: "badge todo" }, "new")
        : box("Target", lesion.role === "target", (is_target) => ({ is_target })),
      box("Lymph node", lesion.is_node, (is_node) => ({ is_node })),
    ),
    lesion.sightings.map((one) => [
      element(
        "button",
        {
          type: "button",
          "aria-current": isChosen && one.visit === reader.visit && "true",
          onclick: () => reader.choose(lesion.name, one.visit),
        },
        element("span", { class: "when" }, one.visit),
        element("span", { class: "size" }, one.voxels && sizeText(one)),
        element("span", { class: `badge ${tone(one)}` }, statusText(one)),
      ),
      one.is_doubtful && element("p", { class: "doubtful" }, one.reason || "This is doubtful."),
    ]),
    isChosen && pairing(reader, lesion),
  );
}

function pairing(reader, lesion) {
  const order = reader.overview.visits.map((one) => one.name);
  const isEarlier = (other) => order.indexOf(other.sightings[0].visit) < order.indexOf(reader.visit);
  const others = reader.overview.lesions.filter((other) => other !== lesion && isEarlier(other));
  if (!reader.sighting?.voxels || !others.length) return null;
  return element(
    "select",
    {
      "aria-label": "Pair with another lesion",
      onchange: (event) => reader.decide({ action: "pair", other: event.target.value }),
    },
    element("option", { value: "", disabled: true, selected: true }, "This outline is really…"),
    others.map((other) => element("option", { value: other.name }, lesionCalled(other.name))),
  );
}

function totalItem({ visit, sum_mm, response, reason, is_provisional }, i) {
  return element(
    "div",
    { "data-visit": visit },
    i === 0 && element("h2", {}, "Sum of targets, and RECIST 1.1"),
    element("span", { class: "when" }, visit),
    element("span", { class: "size" }, sum_mm === null ? "–" : millimetres(sum_mm)),
    response &&
      element(
        "span",
        { class: `badge ${is_provisional ? "doubt" : "todo"}` },
        is_provisional ? `${response} so far` : response,
      ),
    reason && element("p", { class: "quiet" }, sentence(reason)),
  );
}

// The baseline's scans on the left, and those of every follow-up on the right.
function visitChooser(reader, i) {
  const visits = reader.overview?.visits.slice(i, i ? undefined : 1) ?? [];
  const choices = visits.flatMap(({ name, scans }) =>
    scans.map((scan, n) => ({ visit: name, scan, text: scans.length > 1 ? `${name}, scan ${n + 1}` : name })),
  );
  if (choices.length < 2) return choices[0]?.text;
  const choose = ({ target }) => {
    const { visit, scan } = choices[target.selectedIndex];
    return reader.choose(reader.viewer.lesion, visit, { scan });
  };
  return element(
    "select",
    { "aria-label": i ? "Follow-up shown" : "Baseline scan shown", onchange: choose },
    choices.map(({ scan, text }) => element("option", { selected: scan === reader.hanging.scans[i] }, text)),
  );
}
