// Choosing which of the later visits get a model.

import { element, showingRefusals } from "../../dom.js";
import { choice, quiet } from "../controls.js";

export const hasChoice = (setup, timepoints) =>
  timepoints.length > 1 || timepoints.some((name) => !setup.followups.includes(name));

export function followups(setup, timepoints, change) {
  const ticked = timepoints.filter((name) => setup.followups.includes(name));
  const tick = (name) => {
    const onchange = showingRefusals(({ target: { checked } }) =>
      change((now) => ({
        followups: timepoints.filter((other) => (other === name ? checked : now.followups.includes(other))),
      })),
    );
    const checked = ticked.includes(name);
    const disabled = checked && ticked.length === 1;
    return choice({ type: "checkbox", "data-key": `visit ${name}`, checked, disabled, onchange }, name);
  };
  return [
    element("h2", {}, "Follow-ups"),
    quiet("Models are fitted at each visit that you tick. The last one gives the report's headline."),
    element(
      "fieldset",
      { class: "ticks" },
      element("legend", { class: "unseen" }, "Follow-ups"),
      timepoints.map(tick),
    ),
  ];
}
