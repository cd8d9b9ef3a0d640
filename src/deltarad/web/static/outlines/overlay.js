// What is drawn over a slice: outlines, the crosshair, a ruler, and the gesture in hand.

const COLOURS = { waiting: "#ffc247", settled: "#4fe08b", guide: "#5cc8ff", erase: "#ff6b81" };
const RULERS_MM = [1, 2, 5, 10, 20, 50, 100, 200];
const GAP = 14;

export function drawOverlay(context, pane) {
  context.font = "13px system-ui, sans-serif";
  context.lineCap = context.lineJoin = "round";
  if (pane.side.viewer.showsOutlines) {
    for (const outline of pane.side.outlines) drawOutline(context, pane, outline);
    drawCrosshair(context, pane);
  }
  if (pane.isMain) drawRuler(context, pane);
  if (pane.sketch) drawSketch(context, pane.sketch, pane.placement[0].pixelsAMm);
}

function stroke(context, segments, colour, width, opacity = 1) {
  context.beginPath();
  for (const [x0, y0, x1, y1] of segments) {
    context.moveTo(x0, y0);
    context.lineTo(x1, y1);
  }
  Object.assign(context, { strokeStyle: colour, lineWidth: width, globalAlpha: opacity });
  context.stroke();
  context.globalAlpha = 1;
}

function write(context, text, x, y, colour) {
  const { width } = context.measureText(text);
  context.fillStyle = "#000b";
  context.fillRect(x - width / 2 - 3, y - 13, width + 6, 17);
  Object.assign(context, { fillStyle: colour, textAlign: "center" });
  context.fillText(text, x, y);
}

function drawOutline(context, pane, { lesion, mask, label, isWaiting }) {
  const [across, down] = pane.placement;
  const edges = mask
    .border(pane.plane, pane.shown.slice)
    ?.map((edge) =>
      edge.map((value, i) => (i % 2 ? down.zero + value * down.scale : across.zero + value * across.scale)),
    );
  if (!edges) return;
  const isChosen = lesion === pane.side.viewer.lesion;
  const colour = isWaiting ? COLOURS.waiting : COLOURS.settled;
  stroke(context, edges, colour, isChosen && pane.isMain ? 1.75 : 1, isChosen ? 1 : 0.7);
  if (!pane.isMain) return;
  const middle = across.zero + (mask.start[across.axis] + mask.shape[across.axis] / 2 - 0.5) * across.scale;
  const top = edges.reduce((least, edge) => Math.min(least, edge[1], edge[3]), Infinity);
  write(context, isChosen ? label : lesion, middle, top - 10, colour);
}

// It leaves a gap, so as not to hide what it points at. The large view has only short marks.
function drawCrosshair(context, pane) {
  const [x, y] = pane.pixelOf(pane.side.cursor);
  const far = pane.isMain ? GAP + 8 : pane.canvas.clientWidth + pane.canvas.clientHeight;
  const arms = [
    [1, 0],
    [-1, 0],
    [0, 1],
    [0, -1],
  ].map(([dx, dy]) => [x + dx * GAP, y + dy * GAP, x + dx * far, y + dy * far]);
  stroke(context, arms, COLOURS.guide, 1, pane.isMain ? 0.9 : 0.55);
}

function drawRuler(context, pane) {
  const { pixelsAMm } = pane.placement[0];
  const mm = RULERS_MM.findLast((length) => length * pixelsAMm <= 110) ?? RULERS_MM[0];
  const [right, y] = [pane.canvas.clientWidth - 16, pane.canvas.clientHeight - 12];
  const left = right - mm * pixelsAMm;
  context.fillStyle = "#000b";
  context.fillRect(left - 3, y - 3, right - left + 6, 7);
  stroke(
    context,
    [
      [left, y, right, y],
      [left, y - 4, left, y],
      [right, y - 4, right, y],
    ],
    "#ddd",
    1,
  );
  write(context, `${mm} mm`, (left + right) / 2, y - 7, "#ddd");
}

// `path` is in pixels. With `radiusMm` it is a brush's stroke, and otherwise a line.
function drawSketch(context, { path, pointer, radiusMm, erases }, pixelsAMm) {
  const colour = erases ? COLOURS.erase : COLOURS.guide;
  if (radiusMm) {
    const segments = path.map((pixel, i) => [...(path[i - 1] ?? [pixel[0] + 0.01, pixel[1]]), ...pixel]);
    stroke(context, segments, colour, 2 * radiusMm * pixelsAMm, 0.35);
    context.beginPath();
    context.arc(...pointer, radiusMm * pixelsAMm, 0, 2 * Math.PI);
    context.lineWidth = 1;
    context.stroke();
    return;
  }
  const [start, end] = [path[0], path.at(-1)];
  const mm = Math.hypot(end[0] - start[0], end[1] - start[1]) / pixelsAMm;
  stroke(context, [[...start, end[0] + 0.01, end[1]]], colour, mm ? 2 : 7);
  if (mm) write(context, `${mm.toFixed(1)} mm`, end[0], end[1] - 12, colour);
}
