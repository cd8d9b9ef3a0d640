// What the mouse, a pen or a finger does in a pane.

import { minus, toPoint } from "./geometry.js";

const LEAST_DRAG = 4;
const PIXELS_A_SLICE = 40;
const [LEFT, MIDDLE, RIGHT] = [0, 1, 2];

const pixelOf = (event, pane) => {
  const { left, top } = pane.canvas.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
};
const isDrag = (path) => path.some((pixel) => Math.hypot(...minus(pixel, path[0])) >= LEAST_DRAG);
const lastStep = (path) => minus(path.at(-1), path.at(-2) ?? path[0]);

// A gesture has `move(path)` and `end(path)`, either of which it may leave out. The path is in pixels.
function gestureFor(event, pane, reader) {
  const { side } = pane;
  const { viewer } = side;
  const pointOf = (pixel) => toPoint(side.scan.grid, pane.indexAt(pixel));
  const pan = { move: (path) => viewer.pan(pane, lastStep(path)) };
  const aim = (path) => viewer.pointAt(side, pane.indexAt(path.at(-1)));
  const sketch = (more) => (path) => (pane.sketch = { path, pointer: path.at(-1), ...more });
  const click = (action) => ({
    move: sketch({ erases: action === "exclude" }),
    end: (path) => reader.correct(side, { action, points_mm: [pointOf(path[0])] }),
  });
  const brush = (erases) => ({
    move: sketch({ radiusMm: reader.brushMm / 2, erases }),
    end: (path) =>
      reader.correct(side, {
        action: erases ? "erase" : "paint",
        points_mm: path.map(pointOf),
        axis: pane.plane.axis,
        radius_mm: reader.brushMm / 2,
      }),
  });
  if (event.button === RIGHT) {
    return { move: (path) => viewer.adjustWindow(1.005 ** lastStep(path)[0], -lastStep(path)[1] / 400) };
  }
  if (event.button === MIDDLE || event.shiftKey) return pan;
  if (event.button !== LEFT) return {};
  if (!pane.isMain) return { move: aim };
  return {
    pointer: {
      ...pan,
      end: (path) => {
        if (isDrag(path)) return;
        aim(path);
        const lesion = side.lesionAt(pane.indexAt(path[0]));
        if (lesion !== undefined) reader.choose(lesion, side.visit, { centres: false });
      },
    },
    line: {
      move: sketch(),
      end: (path) => reader.draw(side, (isDrag(path) ? [path[0], path.at(-1)] : [path[0]]).map(pointOf)),
    },
    include: click("include"),
    exclude: click("exclude"),
    brush: brush(event.altKey),
    eraser: brush(!event.altKey),
  }[reader.tool];
}

export function watchPointer(pane, reader) {
  const { canvas, side } = pane;
  let [gesture, path, wheeled] = [null, [], 0];

  const hover = (pixel) => {
    const value = pane.isMain ? pane.valueAt(pane.indexAt(pixel)) : undefined;
    const digits = side.scan.is_integer || side.scan.unit === "HU" ? 0 : 2;
    side.element.querySelector(".value").textContent =
      value === undefined ? "" : `${value.toFixed(digits)} ${side.scan.unit}`;
    if (!pane.isMain || pane.sketch?.path.length || !(pane.sketch || reader.isBrushing)) return;
    const ring = { path: [], pointer: pixel, radiusMm: reader.brushMm / 2, erases: reader.tool === "eraser" };
    pane.sketch = reader.isBrushing ? ring : null;
    pane.redraw();
  };
  const forget = (sketch) => {
    if (pane.sketch === sketch) pane.sketch = null;
    pane.redraw();
  };

  canvas.addEventListener("pointerdown", (event) => {
    if (!pane.shown || gesture) return;
    canvas.setPointerCapture(event.pointerId);
    reader.look(side);
    [gesture, path] = [gestureFor(event, pane, reader), [pixelOf(event, pane)]];
    gesture.move?.(path);
    pane.redraw();
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!pane.shown) return;
    if (gesture) {
      path.push(pixelOf(event, pane));
      gesture.move?.(path);
      pane.redraw();
    }
    hover(pixelOf(event, pane));
  });
  // The sketch stays until the outline has come, so that a stroke never flickers away.
  canvas.addEventListener("pointerup", async () => {
    const [ended, sketch] = [gesture, pane.sketch];
    gesture = null;
    if (pane.shown) await ended?.end?.(path);
    forget(sketch);
  });
  canvas.addEventListener("pointercancel", () => {
    gesture = null;
    forget(pane.sketch);
  });
  canvas.addEventListener("pointerenter", () => (reader.hovered = pane));
  canvas.addEventListener("pointerleave", () => {
    reader.hovered = null;
    side.element.querySelector(".value").textContent = "";
    if (!pane.sketch?.path.length) forget(pane.sketch);
  });
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("dblclick", () => pane.isMain || reader.setPlane(pane.plane));
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      if (!pane.shown || gesture) return;
      const pixels = event.deltaY * (event.deltaMode ? PIXELS_A_SLICE : 1);
      if (event.ctrlKey || event.metaKey) {
        side.viewer.zoom(1.01 ** -Math.max(-20, Math.min(20, pixels)), pane, pixelOf(event, pane));
      } else if (Math.abs((wheeled += pixels)) >= PIXELS_A_SLICE) {
        // A notch of a wheel is one slice, and a touchpad's small steps add up to one.
        reader.scroll(Math.sign(wheeled), pane);
        wheeled = 0;
      }
    },
    { passive: false },
  );
}
