// The outlining screen: puts its parts together.

import { addressOf } from "../api.js";
import { byId, fail, fill } from "../dom.js";
import { listCommands } from "./commands.js";
import { mountControls } from "./controls.js";
import { showPanel } from "./panel.js";
import { watchPointer } from "./pointer.js";
import { Reader } from "./reader.js";
import { Viewer } from "./viewer.js";

const root = byId("reading");
const viewer = new Viewer([...root.querySelectorAll(".side")], fail);
const reader = new Reader(viewer, root.dataset.api, show);
reader.doneText = root.dataset.doneText;

const commands = listCommands(reader, { leave, showHelp: () => byId("help").showModal() });
const showControls = mountControls(commands, () => {
  viewer.redraw();
  show();
});

function show() {
  showPanel(reader);
  showControls();
}

function leave(patient) {
  if (!patient) {
    // A page that holds this one in a frame takes over by cancelling the event.
    if (dispatchEvent(new Event("outlined", { cancelable: true }))) location.assign(root.dataset.doneAddress);
    return;
  }
  history.pushState({ patient }, "", addressOf(location.pathname, { patient }));
  fill(byId("failed"));
  reader.open(patient);
}

for (const pane of viewer.sides.flatMap((side) => side.panes)) watchPointer(pane, reader);
addEventListener("popstate", ({ state }) => state?.patient && reader.open(state.patient));
addEventListener("focus", () => reader.refresh());
addEventListener("beforeunload", (event) => reader.server.unanswered && event.preventDefault());
history.replaceState({ patient: root.dataset.patient }, "");
reader.open(root.dataset.patient);
