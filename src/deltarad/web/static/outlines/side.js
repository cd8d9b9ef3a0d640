// One visit: its scan, its outlines, and the three panes that show them.

import { PLANES, plus, toIndex, toPoint, within } from "./geometry.js";
import { Pane } from "./pane.js";
import { Slices } from "./slices.js";

const AIR_HU = -500;

export class Side {
  constructor(viewer, element) {
    this.viewer = viewer;
    this.element = element;
    this.panes = [...element.querySelectorAll(".pane")].map((pane) => new Pane(this, pane));
    this.clear("");
  }

  // `message` stands in place of the pictures.
  clear(message) {
    Object.assign(this, { visit: null, scan: null, slices: null, outlines: [] });
    this.element.querySelector(".message").textContent = message;
    this.element.classList.add("empty");
    for (const pane of this.panes) pane.shown = null;
    this.redraw();
  }

  show(visit, scan, fetchSlice) {
    Object.assign(this, { visit, scan, slices: new Slices(scan, fetchSlice) });
    this.cursor = scan.grid.shape.map((side) => Math.floor(side / 2));
    this.centre = [...this.cursor];
    this.element.classList.remove("empty");
    this.setWindow(this.viewer.windowName);
  }

  setPlane(main) {
    const planes = [main, ...PLANES.filter((plane) => plane !== main)];
    this.panes.forEach((pane, i) => pane.setPlane(planes[i]));
    this.redraw();
  }

  // By name, or as its lowest and highest value.
  setWindow(window) {
    const { windows } = this.scan;
    this.window = Array.isArray(window) ? window : (windows[window] ?? Object.values(windows)[0]);
    const [low, high] = this.window;
    const text = (value) =>
      Number(value.toPrecision(high - low > 100 ? 4 : 2)).toFixed(high - low > 100 ? 0 : 2);
    this.element.querySelector(".window").textContent = `W ${text(high - low)}  L ${text((low + high) / 2)}`;
    this.redraw();
  }

  get point() {
    return toPoint(this.scan.grid, this.cursor);
  }

  // Says so if the point lies beyond the scan, since the nearest slice is then another place in the body.
  moveTo(point) {
    const index = toIndex(this.scan.grid, point);
    this.cursor = within(this.scan.grid, index);
    const { axis } = this.viewer.plane;
    this.element.classList.toggle("beyond", Math.abs(index[axis] - this.cursor[axis]) > 1);
    this.redraw();
  }

  middleOf(points) {
    return toIndex(
      this.scan.grid,
      plus(points[0], points.at(-1)).map((sum) => sum / 2),
    );
  }

  async sliceAcross(axis) {
    const { slices } = this;
    const index = Math.round(this.cursor[axis]);
    if (!slices.peek(axis, index)) await slices.load(axis, index);
    return slices.peek(axis, index);
  }

  // The share of air in the axial slice round the crosshair.
  async airAround(reachMm) {
    const { cursor, scan } = this;
    const [, y, x] = cursor.map(Math.round);
    const slice = await this.sliceAcross(0);
    const [, rows, columns] = scan.grid.shape;
    const [down, across] = [1, 2].map((axis) => Math.ceil(reachMm / scan.grid.spacing_mm[axis]));
    const values = [];
    for (let row = Math.max(y - down, 0); row < Math.min(y + down, rows); row++) {
      const line = slice.subarray(row * columns, (row + 1) * columns);
      values.push(...line.subarray(Math.max(x - across, 0), x + across));
    }
    return values.filter((value) => value < AIR_HU).length / values.length;
  }

  lesionAt(index) {
    const hits = this.outlines.filter(({ mask }) => mask.has(index)).map(({ lesion }) => lesion);
    return hits.includes(this.viewer.lesion) ? this.viewer.lesion : hits[0];
  }

  redraw() {
    for (const pane of this.panes) pane.redraw();
  }
}
