// The Set-up screen. Each choice is saved at once, against the version of the settings that was shown.

import { get, post } from "../../api.js";
import { byId, element, say } from "../../dom.js";
import { bullets, button, link, notice, quiet, redraw } from "../controls.js";
import { ask } from "../dialog.js";
import { isAlive } from "../job.js";
import { BUSY_MILLISECONDS, IDLE_MILLISECONDS, poll } from "../polling.js";
import { errorsOf, isChecked, readiness } from "../readiness.js";
import { tables } from "./columns.js";
import { factors } from "./factors.js";
import { followups, hasChoice } from "./followups.js";
import { outcome } from "./outcome.js";
import { sheet } from "./sheet.js";

let state = null;
let saving = Promise.resolve();
let unsaved = 0;
let refusals = 0;

const refresh = poll(async () => {
  const { job, report, ...ready } = await get("/readiness");
  if (ready.stamp !== state?.stamp) state = await get("/setup/state");
  if (unsaved === 0) show();
  redraw(byId("readiness"), [ready, isAlive(job)], () => [
    element("h2", {}, "Is the study ready?"),
    isAlive(job) ? quiet("It is checked again when the work in progress has ended.") : readiness(ready, null),
    isChecked(ready) &&
      !errorsOf(ready).length &&
      element("p", {}, link("Next: Run", "/run", "button primary")),
  ]);
  return isChecked(ready) ? IDLE_MILLISECONDS : BUSY_MILLISECONDS;
});

function show() {
  const { setup, timepoints } = state;
  const patients = state.tables.find(({ part }) => part === "patients");
  const columns =
    patients?.columns.filter(({ meaning }) => !["patient id", "reason for exclusion"].includes(meaning)) ??
    [];
  const held = columns.map(({ meaning, ...contents }) => contents);
  const assessed = { hasAssessments: state.has_assessments, sheets: state.sheets };
  redraw(byId("faults"), state.faults, (faults) => faults.length > 0 && notice("error", bullets(faults)));
  for (const id of ["sheet", "outcome", "factors", "tables"]) byId(id).hidden = state.tables.length === 0;
  redraw(byId("sheet"), [held, assessed], () => sheet(columns, assessed, refresh));
  redraw(byId("outcome"), [setup.outcome, held, assessed], () =>
    outcome(setup.outcome, columns, assessed, change, refresh),
  );
  byId("followups").hidden = !hasChoice(setup, timepoints);
  redraw(byId("followups"), [setup.followups, timepoints, refusals], () =>
    followups(setup, timepoints, change),
  );
  redraw(byId("factors"), [setup, columns, refusals], () => factors(setup, columns, change));
  redraw(byId("tables"), [setup, state.tables, refusals], () => tables(setup, state.tables, change));
  redraw(byId("settings"), null, () => button("All settings…", editSettings));
}

/** `edit` gives the fields that change. Edits queue, so that quick ticks each build on the one before. */
function change(edit) {
  unsaved += 1;
  const saved = saving.then(async () => {
    try {
      await post("/setup/choices", {
        version: state.version,
        setup: { ...state.setup, ...edit(state.setup) },
      });
      say("Saved.");
    } catch (error) {
      refusals += 1;
      throw error;
    } finally {
      unsaved -= 1;
      await refresh();
    }
  });
  saving = saved.catch(() => {});
  return saved;
}

function editSettings() {
  const { version, text } = state;
  ask({
    title: "All settings",
    isWide: true,
    content: [
      quiet("This is the study's file study.toml. The manual's page on settings explains each key."),
      element(
        "textarea",
        { name: "text", rows: 22, class: "code", spellcheck: "false", "aria-label": "study.toml" },
        text,
      ),
    ],
    save: async (entered) => {
      await post("/setup/settings", { version, text: entered.get("text") });
      say("Saved.");
      await refresh();
    },
  });
}
