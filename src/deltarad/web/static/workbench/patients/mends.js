// The mends of one patient, as they were when shown. The server refuses a mend if they have changed since.

import { get, post } from "../../api.js";
import { say } from "../../dom.js";
import { ask } from "../dialog.js";
import * as forms from "./forms.js";

export function mendsOf(patient, refresh) {
  const seen = { patient: patient.id, version: patient.version };
  const visit = (row) => patient.rows[row].title.replace(/^(Baseline|Follow-up)$/, (word) => word.toLowerCase());

  async function send(mend, details = {}, said = "Saved.") {
    try {
      await post(`/patients/${mend}`, { ...seen, ...details });
      say(said);
    } finally {
      await refresh();
    }
  }

  /** `form` has the dialog's `content`, and `read`, which gives the mend's details from what was entered. */
  function askFor(mend, title, form, options = {}) {
    const content = Promise.resolve(form).then((made) => made.content);
    ask({ title, content, save: async (entered) => send(mend, (await form).read(entered)), ...options });
  }

  const withChoices = (path, row, form) => get(path, { ...seen, row }).then((choices) => form(choices, row));

  return {
    undo: () => send("undo", {}, `Undone: ${patient.undo}.`),
    include: () => send("include"),
    swap: () =>
      patient.visits.length === 2
        ? send("swap", { timepoints: patient.visits.map(([timepoint]) => timepoint) })
        : askFor("swap", "Swap two visits", forms.swap(patient)),
    sameScan: (proposal) => send("same-scan", { proposal }),
    reopen: (proposal) =>
      askFor("reopen", "Decide this visit afresh", forms.reopening(proposal), { saveText: "Take it back" }),
    track: () => post("/jobs/start/track").then(refresh),
    agree: (message) => send("agree", { message }),
    confirm: (key, isConfirmed) => send("confirm", { key, is_confirmed: isConfirmed }),
    exclude: () =>
      askFor("exclude", `Exclude patient ${patient.id}`, forms.exclusion(), { saveText: "Exclude" }),
    adopt: () => askFor("adopt", `Who is patient ${patient.id}?`, forms.adoption(patient)),
    states: (followups) => askFor("states", "What became of the lesion?", forms.states(followups)),
    pair: (followup) => askFor("pair", `Pair the lesions${followup.at}`, forms.pairing(followup), { isWide: true }),
    series: (row) =>
      askFor("series", `The series at ${visit(row)}`, withChoices("/patients/series", row, forms.series)),
    labels: (row) =>
      askFor("labels", `The lesions at ${visit(row)}`, withChoices("/patients/labels", row, forms.labels)),
    add: () => askFor("cells", "Add a scan", forms.scan(patient, patient.rows.length)),
    edit: (row) => {
      const form = forms.scan(patient, row);
      const save = (entered) => {
        if (entered.get("owner")) return send("move", { row, other: entered.get("owner") });
        return entered.has("remove") ? send("remove", { row }) : send("cells", form.read(entered));
      };
      ask({ title: `The scan at ${visit(row)}`, content: form.content, save });
    },
  };
}
