// One plane of one scan on a canvas, in true proportions and as a radiologist hangs it.

import { clamp } from "./geometry.js";
import { drawOverlay } from "./overlay.js";
import { applyWindow } from "./slices.js";

export class Pane {
  constructor(side, element) {
    this.side = side;
    this.element = element;
    this.isMain = element.classList.contains("main");
    this.canvas = element.querySelector("canvas");
    this.picture = document.createElement("canvas");
    this.shown = null;
    this.sketch = null;
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
  }

  setPlane(plane) {
    this.plane = plane;
    this.shown = null;
    this.element.dataset.plane = plane.name;
    this.element.querySelectorAll(".letter").forEach((letter, i) => (letter.textContent = plane.sides[i]));
  }

  get wanted() {
    return Math.round(this.side.cursor[this.plane.axis]);
  }

  // Pixels a voxel, and the pixel of index 0, across and down. The image never leaves more margin than it must.
  get placement() {
    const { shape, spacing_mm } = this.side.scan.grid;
    const size = [this.canvas.clientWidth, this.canvas.clientHeight];
    // A small upright view fills its width, since most scans are wider than they are long.
    const pixelsAMm =
      (this.isMain || !this.plane.flipped ? Math.min(...size) : size[0]) / this.side.viewer.fieldMm;
    return [this.plane.across, this.plane.down].map((axis, i) => {
      const scale = pixelsAMm * spacing_mm[axis] * (i && this.plane.flipped ? -1 : 1);
      const half = Math.min(size[i] / Math.abs(scale), shape[axis]) / 2;
      const centre = clamp(this.side.centre[axis], half - 0.5, shape[axis] - 0.5 - half);
      return { axis, scale, centre, zero: size[i] / 2 - centre * scale, pixelsAMm };
    });
  }

  // In the slice that is on the screen, which may lag behind the one that is wanted.
  indexAt(pixel) {
    const index = [...this.side.cursor];
    index[this.plane.axis] = this.shown?.slice ?? this.wanted;
    this.placement.forEach(({ axis, scale, zero }, i) => (index[axis] = (pixel[i] - zero) / scale));
    return index;
  }

  pixelOf(index) {
    return this.placement.map(({ axis, scale, zero }) => zero + index[axis] * scale);
  }

  valueAt(index) {
    const { shape } = this.side.scan.grid;
    const [row, column] = [this.plane.down, this.plane.across].map((axis) => Math.round(index[axis]));
    const isInside = row >= 0 && column >= 0 && column < shape[this.plane.across];
    return isInside ? this.shown?.values[row * shape[this.plane.across] + column] : undefined;
  }

  redraw() {
    if (this.isMain && this.shown) this.#load();
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.#draw();
    });
  }

  #draw() {
    const [width, height] = [this.canvas.clientWidth, this.canvas.clientHeight].map((side) =>
      Math.round(side * devicePixelRatio),
    );
    if (this.canvas.width !== width || this.canvas.height !== height)
      Object.assign(this.canvas, { width, height });
    const context = this.canvas.getContext("2d", { alpha: false });
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.fillStyle = "#000";
    context.fillRect(0, 0, this.canvas.clientWidth, this.canvas.clientHeight);
    if (this.side.scan && width && height) this.#update();
    if (!this.shown) {
      delete this.element.dataset.slice;
      return;
    }
    const [across, down] = this.placement;
    context.save();
    context.transform(across.scale, 0, 0, down.scale, across.zero, down.zero);
    context.drawImage(this.picture, -0.5, -0.5);
    context.restore();
    drawOverlay(context, this);
    this.element.dataset.slice = this.shown.slice;
    this.element.ariaBusy = this.shown.slice !== this.wanted;
    const count = this.side.scan.grid.shape[this.plane.axis];
    const position = this.isMain ? ` ${this.shown.slice + 1}/${count}` : "";
    this.element.querySelector(".slice").textContent = this.plane.name + position;
  }

  // Until the wanted slice comes, the last one stays in view with its own outlines.
  #update() {
    const { slices, viewer } = this.side;
    const { axis } = this.plane;
    const values = slices.peek(axis, this.wanted);
    if (!values) return this.#load();
    this.#paint(this.wanted, values);
    return (
      this.isMain && slices.readAhead(axis, () => Math.round(this.side.cursor[axis])).catch(viewer.onError)
    );
  }

  // One at a time, so that fast scrolling skips slices and never queues them.
  #load() {
    const { slices, viewer } = this.side;
    const [axis, slice] = [this.plane.axis, this.wanted];
    if (slices.peek(axis, slice) || this.loadingFrom === slices) return;
    this.loadingFrom = slices;
    const arrive = () => {
      if (slices === this.side.slices && axis === this.plane.axis)
        this.#paint(slice, slices.peek(axis, slice));
      this.redraw();
    };
    slices
      .load(axis, slice)
      .finally(() => (this.loadingFrom = null))
      .then(arrive, (error) => slices === this.side.slices && viewer.onError(error));
  }

  #paint(slice, values) {
    const { window, scan } = this.side;
    if (this.shown?.values === values && this.shown.window === window) return;
    const [width, height] = [scan.grid.shape[this.plane.across], scan.grid.shape[this.plane.down]];
    if (this.image?.width !== width || this.image.height !== height) {
      Object.assign(this.picture, { width, height });
      this.image = new ImageData(width, height);
    }
    applyWindow(this.image, values, window, scan.is_inverted);
    this.picture.getContext("2d").putImageData(this.image, 0, 0);
    this.shown = { slice, values, window };
  }
}
