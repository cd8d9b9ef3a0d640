// A reader at work: the patient, the lesion and visit in hand, the tool, and what each of their actions does.

import { byId, fail, fill } from "../dom.js";
import { Hanging } from "./hanging.js";
import { Server } from "./server.js";
import { Tasks } from "./tasks.js";

const BUSY = {
  draw: "Outlining…",
  include: "Correcting…",
  exclude: "Correcting…",
  search: "Looking for the lesions…",
};
const OPENING = "Opening…";

export class Reader {
  constructor(viewer, api, onChange) {
    Object.assign(this, { viewer, api, onChange, tool: "pointer", brushMm: 8, hovered: null });
  }

  get lesion() {
    return this.overview?.lesions.find((one) => one.name === this.viewer.lesion);
  }

  get sighting() {
    return this.lesion?.sightings.find((one) => one.visit === this.visit);
  }

  // A lesion's visits stay together, so that the eye need not jump about the body.
  get waiting() {
    const lesions = this.overview?.lesions ?? [];
    return [
      ...lesions.filter((one) => one === this.lesion),
      ...lesions.filter((one) => one !== this.lesion),
    ].flatMap((lesion) =>
      lesion.sightings.filter((one) => one.is_waiting).map((one) => [lesion.name, one.visit]),
    );
  }

  get hasBaselineLesion() {
    return this.overview.lesions.some((one) => one.role !== "new");
  }

  get isBrushing() {
    return this.tool === "brush" || this.tool === "eraser";
  }

  // While this says anything, an outline may be on its way, and so nothing can be accepted.
  get busy() {
    return this.tasks.text;
  }

  get activeSide() {
    return this.viewer.shown.find((side) => side.visit === this.visit) ?? this.viewer.shown[0];
  }

  async open(patient) {
    this.hanging?.abandon();
    const server = new Server(this.api, patient);
    Object.assign(this, {
      server,
      overview: null,
      visit: null,
      searched: null,
      tasks: new Tasks(this.onChange),
    });
    this.hanging = new Hanging(this.viewer, server, this.onChange);
    this.viewer.lesion = null;
    this.isAdding = false;
    await this.tasks.during(OPENING, async () => {
      const overview = await server.overview();
      if (server !== this.server) return;
      this.overview = overview;
      this.tool = this.hasBaselineLesion ? "pointer" : "line";
      await this.choose(...(this.waiting[0] ?? [overview.lesions[0]?.name ?? null]));
    });
    if (server === this.server && !this.overview) for (const side of this.viewer.sides) side.clear("");
    await Promise.all([this.#search(), this.hanging.registered]);
    const next = this.overview?.place.next_waiting ?? this.overview?.place.next;
    if (next && server === this.server) server.prefetch(next).catch(() => {});
  }

  // Shows what another tab or program has changed.
  async refresh() {
    const { server } = this;
    if (!this.overview || !this.tasks.isIdle) return;
    await this.tasks.during(OPENING, async () => this.#take(server, await server.overview()));
  }

  async choose(name, visit, { centres = true, scan = null } = {}) {
    const { hanging, overview } = this;
    this.viewer.lesion = name;
    this.isAdding = false;
    const visits = overview.visits.filter((one) => one.scans.length);
    this.visit = (visits.find((one) => one.name === visit) ?? visits[0])?.name;
    const followups = overview.visits.slice(1).filter((one) => one.scans.length);
    const beside = [this.visit, this.viewer.sides[1].visit].map((wanted) =>
      followups.find((one) => one.name === wanted),
    );
    const pair = [overview.visits[0], beside.find(Boolean) ?? followups[0]];
    const sightings = pair.map((one) => this.lesion?.sightings.find((seen) => seen.visit === one?.name));
    const wanted = pair.map((one, i) => {
      const found = [scan, sightings[i]?.scan, hanging.scans[i], one?.scans[0]].find((id) =>
        one?.scans.includes(id),
      );
      return found ? { visit: one.name, scan: found } : null;
    });
    await this.tasks.during(OPENING, async () => {
      await hanging.hang(wanted, overview);
      if (hanging !== this.hanging || name !== this.viewer.lesion) return;
      if (centres)
        await this.viewer.frame(sightings.map((one, i) => (one?.scan === hanging.scans[i] ? one : null)));
      this.viewer.redraw();
    });
  }

  // Decisions concern the side that was last touched.
  look(side) {
    this.visit = side.visit;
    this.onChange();
  }

  addLesion() {
    Object.assign(this, { tool: "line", isAdding: true });
    this.viewer.lesion = null;
    this.viewer.redraw();
  }

  setPlane(plane) {
    this.viewer.setPlane(plane);
    this.onChange();
  }

  // Down goes to the feet, the back or the patient's left.
  scroll(steps, pane = this.hovered ?? this.activeSide?.panes[0]) {
    if (pane?.side.scan) this.viewer.scroll(pane.side, pane.plane.axis, pane.plane.axis ? steps : -steps);
  }

  // A line over an outline draws that lesion again. Elsewhere it is for the lesion in hand, if that is
  // still open at a follow-up, and otherwise for a further lesion.
  async draw(side, points_mm) {
    const { sighting } = this;
    const isOpen =
      sighting && (!sighting.voxels || (sighting.is_waiting && sighting !== this.lesion.sightings[0]));
    const middle = side.middleOf(points_mm);
    const under = this.isAdding ? undefined : side.lesionAt(middle);
    const lesion = isOpen ? this.lesion.name : (under ?? null);
    this.viewer.pointAt(side, middle);
    this.drawing = this.#outline(side, { action: "draw", lesion, points_mm });
    await this.drawing;
  }

  // It waits for a lesion that is just being made, since that is the one meant.
  async correct(side, edit) {
    const { server } = this;
    await this.drawing;
    if (server !== this.server) return;
    if (!this.lesion && edit.action !== "paint") {
      fail(new Error("Choose a lesion first, or draw a line across one."));
      return;
    }
    const saving = this.#outline(side, { ...edit, lesion: this.lesion?.name });
    if (!this.lesion) this.drawing = saving;
    await saving;
  }

  // Gives the verdict on the lesion in hand, and goes on to whatever waits next.
  async decide(edit) {
    const { server } = this;
    const overview = await this.#edit({ ...edit, lesion: this.lesion.name, visit: this.visit });
    if (!overview) return;
    if (!this.lesion) this.viewer.lesion = overview.edited;
    await this.goOn();
    if (server === this.server) await this.#search();
  }

  async goOn() {
    if (this.waiting.length) await this.choose(...this.waiting[0]);
    this.onChange();
  }

  async describe(lesion, changes) {
    await this.#edit({
      action: "describe",
      lesion: lesion.name,
      is_target: lesion.role === "target",
      is_node: lesion.is_node,
      ...changes,
    });
  }

  // Shows the lesion that the step has changed, so that nothing is undone out of sight.
  async step(action) {
    const changed = (from, to) =>
      to.lesions.flatMap((lesion) => {
        const earlier = JSON.stringify(from.lesions.find((one) => one.name === lesion.name)?.sightings ?? []);
        return lesion.sightings
          .filter((one) => !earlier.includes(JSON.stringify(one)))
          .map((one) => [lesion.name, one.visit]);
      });
    const before = this.overview;
    const after = await this.#edit({ action });
    const [first] = after ? changed(before, after) : [];
    if (first) await this.choose(...first, { centres: first[0] !== this.viewer.lesion });
  }

  async #outline(side, edit) {
    const overview = await this.#edit({ ...edit, scan: this.hanging.scanOf(side) });
    if (!overview) return;
    Object.assign(this, { visit: side.visit, isAdding: false });
    this.viewer.lesion = overview.edited;
    this.viewer.redraw();
    this.onChange();
  }

  async #search() {
    const { overview, server } = this;
    if (!overview?.can_search || this.searched === overview.revision) return;
    this.searched = overview.revision;
    const inHand = this.sighting;
    const after = await this.#edit({ action: "search" });
    if (after && server === this.server && (!inHand || inHand.status === "missing") && !this.isAdding)
      await this.goOn();
  }

  async #edit(edit) {
    const { server } = this;
    const isStroke = edit.action === "paint" || edit.action === "erase";
    return this.tasks.during(isStroke ? "" : (BUSY[edit.action] ?? "Saving…"), async () => {
      try {
        const overview = await server.edit(edit);
        fill(byId("failed"));
        return this.#take(server, overview);
      } catch (error) {
        if (error.isOutdated) this.#take(server, await server.overview());
        throw error;
      }
    });
  }

  #take(server, overview) {
    if (server !== this.server) return null;
    // The doubtful come first when a patient is opened. After that, no lesion moves under the reader's eye.
    const listed = this.overview.lesions.map((one) => one.name);
    const place = ({ name }) => (listed.includes(name) ? listed.indexOf(name) : listed.length);
    overview.lesions.sort((one, other) => place(one) - place(other));
    this.overview = overview;
    this.hanging.showOutlines(overview);
    return overview;
  }
}
