// Making two groups of an outcome that has more values. Each group is named after the values in it.

import { counted, element } from "../../dom.js";
import { field, select } from "../controls.js";

const SIDES = [
  ["", "Choose…"],
  ["event", "The group to predict"],
  ["other", "The other group"],
  ["none", "No outcome"],
];

export function grouping(levels, draft, set) {
  const groups = new Map(Object.entries(draft.groups).map(([level, group]) => [level.toLowerCase(), group]));

  function sideOf(level) {
    const group = groups.get(level.toLowerCase());
    if (group === undefined) return "";
    if (group === "") return "none";
    return group.toLowerCase() === draft.event?.toLowerCase() ? "event" : "other";
  }

  function move(moved, side) {
    const sides = levels
      .map(([level]) => [level, level === moved ? side : sideOf(level)])
      .filter(([, own]) => own);
    const nameOf = (wanted) =>
      sides
        .filter(([, own]) => own === wanted && own !== "none")
        .map(([level]) => level)
        .join(" or ");
    set({
      groups: Object.fromEntries(sides.map(([level, own]) => [level, nameOf(own)])),
      event: nameOf("event") || null,
    });
  }

  const one = ([level, count]) =>
    field(
      `${level} (${counted(count, "patient")})`,
      select(SIDES, sideOf(level), { required: true, onchange: ({ target }) => move(level, target.value) }),
    );
  return element(
    "fieldset",
    {},
    element("legend", {}, "The models tell two groups apart. Place each value."),
    element("div", { class: "fields" }, levels.map(one)),
  );
}
