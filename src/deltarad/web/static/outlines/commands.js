// Everything that has a key. The buttons, the keys and the help are all made from this one list.

import { clamp, PLANES } from "./geometry.js";

const [LEAST_BRUSH_MM, MOST_BRUSH_MM] = [1, 60];

// `leave(patient)` opens another patient, or with null ends the work. `showHelp()` opens the help.
export function listCommands(reader, { leave, showHelp }) {
  const { viewer } = reader;
  const place = () => reader.overview?.place ?? {};
  const isReady = () => Boolean(reader.sighting) && !reader.busy;
  const isLater = () => isReady() && reader.sighting !== reader.lesion.sightings[0];
  const windows = () => Object.keys(viewer.shown[0]?.scan.windows ?? {});

  const tool = (name, label, key, help) => ({
    group: "tool",
    label,
    keys: [key],
    help,
    run: () => (reader.tool = name),
    isOn: () => reader.tool === name,
  });
  const verdict = (action, label, key, help, isEnabled = isLater) => ({
    group: "verdict",
    label,
    keys: [key],
    help,
    isEnabled,
    once: true,
    run: () => reader.decide({ action }),
  });
  const window = (i) => ({
    group: "window",
    keys: [String(i + 1)],
    help: i === 0 && "Windows: on CT, 1 soft tissue, 2 lung, 3 liver, 4 bone",
    label: () => windows()[i],
    isEnabled: () => i < windows().length,
    run: () => viewer.setWindow(windows()[i]),
    isOn: () => viewer.shown[0]?.window === viewer.shown[0]?.scan.windows[windows()[i]],
  });
  const otherLesion = (step) => () => {
    const { lesions } = reader.overview;
    const lesion = lesions.at((lesions.indexOf(reader.lesion) + step) % lesions.length);
    return reader.choose(
      lesion.name,
      (lesion.sightings.find((one) => one.is_waiting) ?? lesion.sightings[0]).visit,
    );
  };
  const nextVisit = () => {
    const names = reader.overview.visits.filter((one) => one.scans.length).map((one) => one.name);
    return reader.choose(viewer.lesion, names[(names.indexOf(reader.visit) + 1) % names.length]);
  };
  const resizeBrush = (factor) => () =>
    (reader.brushMm = clamp(reader.brushMm * factor, LEAST_BRUSH_MM, MOST_BRUSH_MM));
  const hasLesions = () => reader.overview?.lesions.length > 0;
  const hasScan = () => viewer.shown.length > 0;

  // One key carries the reader through: accept, go to what waits, and then to the next patient.
  const onward = () => {
    const { sighting, waiting } = reader;
    if (sighting?.is_waiting) {
      return {
        label: "Accept",
        run:
          sighting.status !== "missing" &&
          reader.activeSide?.visit === reader.visit &&
          (() => reader.decide({ action: "accept" })),
      };
    }
    if (waiting.length) return { label: "Next to decide", run: () => reader.goOn() };
    return {
      label: place().next_waiting ? "Next patient" : reader.doneText,
      run: () => leave(place().next_waiting),
    };
  };

  return [
    tool("pointer", "Point", "Escape", "Click to place the crosshair or choose a lesion; drag to pan"),
    tool("line", "Line", "L", "Drag a line across a lesion, or click in it, to get its outline"),
    tool("include", "Include", "I", "Click on a part that the outline should take in"),
    tool("exclude", "Exclude", "X", "Click on a part that the outline should leave out"),
    tool("brush", "Brush", "B", "Paint in this slice; with Alt, erase"),
    tool("eraser", "Eraser", "E", "Erase in this slice"),
    { keys: ["["], help: "Smaller brush", run: resizeBrush(1 / 1.25) },
    { keys: ["]"], help: "Larger brush", run: resizeBrush(1.25) },
    {
      group: "history",
      label: "Undo",
      keys: ["Ctrl+Z"],
      help: "Undo",
      once: true,
      isEnabled: () => reader.overview?.can_undo && !reader.busy,
      run: () => reader.step("undo"),
    },
    {
      group: "history",
      label: "Redo",
      keys: ["Ctrl+Y", "Ctrl+Shift+Z"],
      help: "Redo",
      once: true,
      isEnabled: () => reader.overview?.can_redo && !reader.busy,
      run: () => reader.step("redo"),
    },
    ...[0, 1, 2, 3, 4].map(window),
    {
      group: "view",
      label: () => viewer.plane.name,
      keys: ["P"],
      help: "Next plane in the large views",
      run: () => reader.setPlane(PLANES[(PLANES.indexOf(viewer.plane) + 1) % PLANES.length]),
    },
    {
      group: "view",
      label: "Whole",
      keys: ["W"],
      help: "Show the whole slice",
      isEnabled: hasScan,
      run: () => viewer.setField(Infinity),
    },
    {
      group: "view",
      label: "Together",
      keys: ["T"],
      help: "Scroll the visits together, or apart to line them up yourself",
      isOn: () => viewer.isLinked,
      run: () => viewer.setLinked(!viewer.isLinked),
    },
    {
      group: "view",
      label: "Outlines",
      keys: ["O"],
      help: "Show or hide the outlines",
      isOn: () => viewer.showsOutlines,
      run: () => (viewer.showsOutlines = !viewer.showsOutlines),
    },
    {
      keys: ["C"],
      help: "Back to the lesion in hand",
      isEnabled: () => reader.lesion,
      run: () => reader.choose(viewer.lesion, reader.visit),
    },
    {
      keys: ["+", "="],
      help: "Zoom in",
      isEnabled: hasScan,
      run: () => viewer.setField(viewer.fieldMm / 1.25),
    },
    { keys: ["-"], help: "Zoom out", isEnabled: hasScan, run: () => viewer.setField(viewer.fieldMm * 1.25) },
    { keys: ["ArrowUp"], help: "One slice up", run: () => reader.scroll(-1) },
    { keys: ["ArrowDown"], help: "One slice down", run: () => reader.scroll(1) },
    { keys: ["PageUp"], help: "Ten slices up", run: () => reader.scroll(-10) },
    { keys: ["PageDown"], help: "Ten slices down", run: () => reader.scroll(10) },
    { keys: ["J"], help: "Next lesion", isEnabled: hasLesions, run: otherLesion(1) },
    { keys: ["K"], help: "Previous lesion", isEnabled: hasLesions, run: otherLesion(-1) },
    { keys: ["F"], help: "The lesion at its next visit", isEnabled: () => reader.visit, run: nextVisit },
    {
      group: "patients",
      label: "‹",
      keys: ["Shift+K"],
      help: "Previous patient",
      once: true,
      isEnabled: () => place().previous,
      run: () => leave(place().previous),
    },
    {
      group: "patients",
      label: "›",
      keys: ["Shift+J"],
      help: "Next patient",
      once: true,
      isEnabled: () => place().next,
      run: () => leave(place().next),
    },
    {
      group: "adding",
      label: "Add a lesion",
      keys: ["A"],
      help: "Add a lesion with the next line or stroke",
      isEnabled: hasScan,
      isOn: () => reader.isAdding,
      run: () => reader.addLesion(),
    },
    verdict("vanished", "Vanished", "V", "The lesion has vanished"),
    verdict("merged", "Merged", "M", "It has merged into another, whose outline holds both"),
    verdict(
      "new",
      "New",
      "N",
      "This outline is a new lesion, and not the earlier one",
      () => isReady() && reader.sighting.voxels && reader.visit !== reader.overview.visits[0].name,
    ),
    verdict("not evaluated", "Not evaluated", "U", "It cannot be judged on this scan"),
    {
      ...verdict(
        "reject",
        "Reject",
        "Delete",
        "Reject what is proposed",
        () => isReady() && !["missing", "drawn"].includes(reader.sighting.status),
      ),
      keys: ["Delete", "Backspace"],
    },
    {
      group: "verdict",
      isPrimary: true,
      keys: ["Enter"],
      once: true,
      label: () => onward().label,
      help: "Accept, and go on to the next lesion and then the next patient",
      isEnabled: () => reader.overview && reader.tasks.isIdle && onward().run,
      run: () => onward().run(),
    },
    { group: "help", label: "?", keys: ["?"], help: "Mouse and keys", run: showHelp },
  ];
}
