// A reader at work: the patient, the lesion and visit in hand, the tool, and what each of their actions does.

import { fail } from "../dom.js";
import { Hanging } from "./hanging.js";
import { Server } from "./server.js";

const BUSY = {
  draw: "Outlining…",
  include: "Correcting…",
  exclude: "Correcting…",
  search: "Looking for the lesions…",
};
const OPENING = "Opening…";
const [FIELD_IN_LONG_AXES, LEAST_LESION_FIELD_MM] = [3, 160];

export class Reader {
  constructor(viewer, api, onChange) {
    Object.assign(this, { viewer, api, onChange, tool: "pointer", brushMm: 8, hovered: null, tasks: [] });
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
    return [...lesions.filter((one) => one === this.lesion), ...lesions.filter((one) => one !== this.lesion)].flatMap(
      (lesion) => lesion.sightings.filter((one) => one.is_waiting).map((one) => [lesion.name, one.visit]),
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
    return this.tasks.find(Boolean);
  }

  get activeSide() {
    return this.viewer.shown.find((side) => side.visit === this.visit) ?? this.viewer.shown[0];
  }

  async open(patient) {
    this.hanging?.abandon();
    const server = new Server(this.api, patient);
    Object.assign(this, { server, overview: null, visit: null, searched: null, tasks: [], refusal: null });
    this.hanging = new Hanging(this.viewer, server, this.onChange);
    this.viewer.lesion = null;
    this.isAdding = false;
    await this.#during(OPENING, async () => {
      const overview = await server.overview();
      if (server !== this.server) return;
      this.overview = overview;
      this.tool = this.hasBaselineLesion ? "pointer" : "line";
      await this.choose(...(this.waiting[0] ?? [overview.lesions[0]?.name ?? null]));
    });
    if (server === this.server && !this.overview) for (const side of this.viewer.sides) side.clear("");
    this.#search();
    await this.hanging.registered;
    const next = this.overview?.place.next_waiting ?? this.overview?.place.next;
    if (next && server === this.server && !this.overview.can_search) server.prefetch(next).catch(() => {});
  }

  // Shows what another tab or program has changed.
  async refresh() {
    const { server } = this;
    if (!this.overview || this.tasks.length) return;
    await this.#during(OPENING, async () => this.#take(server, await server.overview()));
  }

  async choose(name, visit, { centres = true, scan = null } = {}) {
    const { hanging, overview } = this;
    this.viewer.lesion = name;
    this.isAdding = false;
    const visits = overview.visits.filter((one) => one.scans.length);
    this.visit = (visits.find((one) => one.name === visit) ?? visits[0])?.name;
    const followups = overview.visits.slice(1).filter((one) => one.scans.length);
    const beside = [this.visit, this.viewer.sides[1].visit].map((wanted) => followups.find((one) => one.name === wanted));
    const pair = [overview.visits[0], beside.find(Boolean) ?? followups[0]];
    const sightings = pair.map((one) => this.lesion?.sightings.find((seen) => seen.visit === one?.name));
    const wanted = pair.map((one, i) => {
      const found = [scan, sightings[i]?.scan, hanging.scans[i], one?.scans[0]].find((id) => one?.scans.includes(id));
      return found ? { visit: one.name, scan: found } : null;
    });
    this.onChange();
    await this.#during(OPENING, () => hanging.hang(wanted, overview));
    if (hanging !== this.hanging || name !== this.viewer.lesion) return;
    if (centres) await this.#centre(sightings.map((one, i) => (one?.scan === hanging.scans[i] ? one : null)));
    this.viewer.redraw();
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
    const isOpen = sighting && (!sighting.voxels || (sighting.is_waiting && sighting !== this.lesion.sightings[0]));
    const middle = side.middleOf(points_mm);
    const under = this.isAdding ? undefined : side.lesionAt(middle);
    const lesion = isOpen ? this.lesion.name : (under ?? null);
    this.viewer.pointAt(side, middle);
    await this.#outline(side, { action: "draw", lesion, points_mm });
  }

  async correct(side, edit) {
    if (this.lesion || edit.action === "paint") await this.#outline(side, { ...edit, lesion: this.viewer.lesion });
    else fail(new Error("Choose a lesion first, or draw a line across one."));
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
    await this.#edit({ action: "describe", lesion: lesion.name, is_target: lesion.role === "target", is_node: lesion.is_node, ...changes });
  }

  // Shows the lesion that the step has changed, so that nothing is undone out of sight.
  async step(action) {
    const changed = (from, to) =>
      to.lesions.flatMap((lesion) => {
        const earlier = JSON.stringify(from.lesions.find((one) => one.name === lesion.name)?.sightings ?? []);
        return lesion.sightings.filter((one) => !earlier.includes(JSON.stringify(one))).map((one) => [lesion.name, one.visit]);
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
    if (after && server === this.server && (!inHand || inHand.status === "missing") && !this.isAdding) await this.goOn();
  }

  async #edit(edit) {
    const { server } = this;
    const isStroke = edit.action === "paint" || edit.action === "erase";
    return this.#during(isStroke ? "" : (BUSY[edit.action] ?? "Saving…"), async () => {
      try {
        return this.#take(server, await server.edit(edit));
      } catch (error) {
        if (error.isOutdated) this.#take(server, await server.overview());
        throw error;
      }
    });
  }

  #take(server, overview) {
    if (server !== this.server) return null;
    this.overview = overview;
    this.hanging.showOutlines(overview);
    return overview;
  }

  async #during(text, work) {
    const { tasks } = this;
    tasks.push(text);
    this.onChange();
    try {
      return await work();
    } catch (error) {
      if (!error.problems) throw error;
      fail(error);
      return null;
    } finally {
      tasks.splice(tasks.indexOf(text), 1);
      this.onChange();
    }
  }

  async #centre(sightings) {
    const longest = Math.max(...sightings.map((one) => one?.long_mm ?? 0));
    const { viewer } = this;
    viewer.setField(longest ? Math.max(FIELD_IN_LONG_AXES * longest, LEAST_LESION_FIELD_MM) : Infinity);
    viewer.centreOn(sightings.map((one) => one?.point_mm));
    const side = viewer.sides[sightings.findIndex((one) => one?.long_mm)];
    if (side?.scan) await viewer.suitWindow(side, longest).catch(viewer.onError);
    this.onChange();
  }
}
