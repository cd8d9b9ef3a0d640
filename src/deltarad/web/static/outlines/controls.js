// The buttons, the keys and the help for a list of commands.

import { byId, element, fill } from "../dom.js";

const MOUSE = {
  Wheel: "Scroll through the slices",
  "Ctrl+Wheel": "Zoom",
  "Shift+Drag": "Pan, with any tool; so does the middle button",
  "Right drag": "Window width and level",
  "Small view": "Click to move the crosshair; double-click to enlarge",
};
const TOOLBAR = ["tool", "history", "window", "view", "help"];
const ELSEWHERE = { patients: "patients", adding: "adding", verdict: "verdicts" };
const KEY_NAMES = { Escape: "Esc", ArrowUp: "↑", ArrowDown: "↓", Delete: "Del" };

const keyName = (command) => KEY_NAMES[command.keys[0]] ?? command.keys[0];

function keyOf(event) {
  const isLetter = /^[a-z]$/i.test(event.key);
  const held = [
    (event.ctrlKey || event.metaKey) && "Ctrl",
    event.altKey && "Alt",
    isLetter && event.shiftKey && "Shift",
  ];
  // Brackets need AltGr or Option on many keyboards.
  if ("[]".includes(event.key) && !event.metaKey) return event.key;
  return [...held.filter(Boolean), isLetter ? event.key.toUpperCase() : event.key].join("+");
}

// Returns a function that brings the buttons up to date.
export function mountControls(commands, afterwards) {
  const run = (command) => {
    if (!command.isEnabled || command.isEnabled()) command.run();
    afterwards();
  };
  const buttons = new Map(
    commands
      .filter((command) => command.group)
      .map((command) => [
        command,
        element(
          "button",
          {
            type: "button",
            class: command.isPrimary && "primary",
            title: command.help ? `${command.help} (${keyName(command)})` : `Key ${keyName(command)}`,
            "aria-label": ["patients", "help"].includes(command.group) && command.help,
            onclick: () => run(command),
          },
          element("span"),
          ["verdict", "adding"].includes(command.group) &&
            element("kbd", { "aria-hidden": "true" }, keyName(command)),
        ),
      ]),
  );
  const of = (group) =>
    [...buttons].filter(([command]) => command.group === group).map(([, button]) => button);
  fill(
    byId("tools"),
    TOOLBAR.map((group) => element("span", { class: "group" }, of(group))),
  );
  for (const [group, id] of Object.entries(ELSEWHERE)) fill(byId(id), of(group));

  const help = [
    ...Object.entries(MOUSE),
    ...commands.filter((one) => one.help).map((one) => [keyName(one), one.help]),
  ];
  fill(
    byId("keys"),
    help.map(([key, text]) =>
      element("div", {}, element("dt", {}, element("kbd", {}, key)), element("dd", {}, text)),
    ),
  );

  // A control that was used with the mouse gives up the focus, or it would take Enter and the arrows.
  const reading = byId("reading");
  reading.addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());
  reading.addEventListener("change", (event) => event.target.blur());
  document.addEventListener("keydown", (event) => {
    const isTaken = event.target.closest("input, select, textarea, dialog");
    if (isTaken || (event.key === "Enter" && event.target.closest("button, a"))) return;
    const command = commands.find((one) => one.keys.includes(keyOf(event)));
    if (!command) return;
    event.preventDefault();
    if (!(command.once && event.repeat)) run(command);
  });

  return () => {
    for (const [command, button] of buttons) {
      const label = typeof command.label === "function" ? command.label() : command.label;
      if (button.firstChild.textContent !== (label ?? "")) button.firstChild.textContent = label ?? "";
      button.hidden = !label;
      button.disabled = Boolean(command.isEnabled) && !command.isEnabled();
      if (command.isOn) button.setAttribute("aria-pressed", Boolean(command.isOn()));
    }
  };
}
