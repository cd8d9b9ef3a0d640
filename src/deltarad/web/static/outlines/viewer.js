// The two visits side by side, at one scale, moving together through their registration.

import { carry, clamp, minus, PLANES, plus, toPoint, within } from "./geometry.js";
import { Side } from "./side.js";

const LEAST_FIELD_MM = 15;
const [FIELD_IN_LONG_AXES, LEAST_LESION_FIELD_MM] = [3, 160];
const [LUNG, LUNG_SHARE, SURROUNDINGS_MM] = ["Lung", 0.2, 12];

export class Viewer {
  constructor(elements, onError) {
    this.onError = onError;
    Object.assign(this, {
      lesion: null,
      showsOutlines: true,
      isLinked: true,
      fieldMm: 350,
      windowName: null,
    });
    this.sides = elements.map((element) => new Side(this, element));
    this.setPlane(PLANES[0]);
    this.forgetRegistration();
  }

  get shown() {
    return this.sides.filter((side) => side.scan);
  }

  get wholeFieldMm() {
    const extents = this.shown.flatMap(({ scan: { grid } }) =>
      [this.plane.down, this.plane.across].map((axis) => grid.shape[axis] * grid.spacing_mm[axis]),
    );
    return Math.max(...extents, LEAST_FIELD_MM);
  }

  redraw() {
    for (const side of this.sides) side.redraw();
  }

  setPlane(plane) {
    this.plane = plane;
    for (const side of this.sides) side.setPlane(plane);
  }

  setWindow(name) {
    this.windowName = name;
    if (name !== LUNG) this.lastSoftWindow = name;
    for (const side of this.shown) side.setWindow(name);
  }

  // The lung window for a lesion among air, and otherwise the last other one that the reader chose.
  async #suitWindow(side, longMm) {
    if (!(LUNG in side.scan.windows)) return;
    const isInLung = (await side.airAround(longMm / 2 + SURROUNDINGS_MM)) > LUNG_SHARE;
    if (isInLung !== (this.windowName === LUNG)) this.setWindow(isInLung ? LUNG : this.lastSoftWindow);
  }

  // By factors of the width, so that it serves any unit.
  adjustWindow(widen, brighten) {
    for (const side of this.shown) {
      const [low, high] = side.window;
      const [level, half] = [
        (low + high) / 2 - brighten * (high - low),
        Math.max(((high - low) / 2) * widen, 1e-3),
      ];
      side.setWindow([level - half, level + half]);
    }
  }

  forgetRegistration() {
    this.fields = null;
    this.anchor = null;
  }

  // `fields` carry points from the baseline and from the follow-up.
  setRegistration(fields) {
    this.fields = fields;
    if (!this.anchor) this.#lead(this.sides[0], true);
  }

  // The two crosshairs are on the same place, whatever the registration says: a lesion, or the reader's choice.
  anchorHere() {
    this.anchor = this.shown.length === 2 ? this.sides.map((side) => side.point) : null;
  }

  setLinked(isLinked) {
    this.isLinked = isLinked;
    if (isLinked) this.anchorHere();
  }

  // Shows a lesion from its sighting on each side, or through the registration where it has none. It
  // settles once the slices have come, so that nothing is accepted unseen.
  async frame(sightings) {
    const longMm = Math.max(...sightings.map((one) => one?.long_mm ?? 0));
    this.showsOutlines = true;
    this.setField(longMm ? Math.max(FIELD_IN_LONG_AXES * longMm, LEAST_LESION_FIELD_MM) : Infinity);
    const known = this.sides.filter((side, i) => side.scan && sightings[i]?.point_mm);
    for (const side of known) {
      side.moveTo(sightings[this.sides.indexOf(side)].point_mm);
      side.centre = [...side.cursor];
    }
    this.anchor = null;
    if (known.length === 2) this.anchorHere();
    else if (this.shown.length) this.#lead(known[0] ?? this.shown[0], true);
    await Promise.all([
      longMm && known.length && this.#suitWindow(known[0], longMm),
      ...this.shown.map((side) => side.sliceAcross(this.plane.axis)),
    ]);
  }

  pointAt(side, index) {
    side.moveTo(toPoint(side.scan.grid, within(side.scan.grid, index)));
    this.#lead(side, false);
  }

  scroll(side, axis, steps) {
    const index = [...side.cursor];
    index[axis] = Math.round(index[axis]) + steps;
    this.pointAt(side, index);
    for (const one of this.#movingWith(side)) one.centre[axis] = one.cursor[axis];
  }

  pan(pane, pixels) {
    for (const side of this.#movingWith(pane.side)) {
      const { placement } = side.panes[pane.side.panes.indexOf(pane)];
      placement.forEach(({ axis, scale, centre }, i) => (side.centre[axis] = centre - pixels[i] / scale));
    }
    this.redraw();
  }

  setField(mm) {
    this.fieldMm = clamp(mm, LEAST_FIELD_MM, this.wholeFieldMm);
    this.redraw();
  }

  // What lies under `pixel` stays there, as far as the scan's edges allow.
  zoom(factor, pane, pixel) {
    const index = pane.indexAt(pixel);
    this.setField(this.fieldMm / factor);
    this.pan(pane, minus(pixel, pane.pixelOf(index)));
  }

  #movingWith(side) {
    return this.isLinked ? this.shown : [side];
  }

  #lead(leader, recentres) {
    if (!this.isLinked || this.shown.length < 2) return;
    const from = this.sides.indexOf(leader);
    const follower = this.sides[1 - from];
    const middle = ({ scan: { grid } }) =>
      toPoint(
        grid,
        grid.shape.map((side) => (side - 1) / 2),
      );
    const across = (point) =>
      this.fields ? carry(this.fields[from], point) : plus(point, minus(middle(follower), middle(leader)));
    const correction = this.anchor ? minus(this.anchor[1 - from], across(this.anchor[from])) : [0, 0, 0];
    follower.moveTo(plus(across(leader.point), correction));
    if (recentres) follower.centre = [...follower.cursor];
  }
}
