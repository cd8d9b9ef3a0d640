// Voxels and millimetres. An index is [z, y, x] on a scan's canonical grid, and a point is LPS millimetres.

// `down` and `across` are the axes of a slice's rows and columns. Where `flipped`, the head is at the top.
export const PLANES = [
  { name: "Axial", axis: 0, down: 1, across: 2, flipped: false, sides: "ALPR" },
  { name: "Coronal", axis: 1, down: 0, across: 2, flipped: true, sides: "SLIR" },
  { name: "Sagittal", axis: 2, down: 0, across: 1, flipped: true, sides: "SPIA" },
];

export const plus = (a, b) => a.map((value, i) => value + b[i]);
export const minus = (a, b) => a.map((value, i) => value - b[i]);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const times = (row, matrix) =>
  [0, 1, 2].map((i) => row.reduce((sum, value, j) => sum + value * matrix[j][i], 0));

export const toPoint = (grid, index) => plus(grid.origin_mm, times(index, grid.steps_mm));
export const toIndex = (grid, point) => times(minus(point, grid.origin_mm), grid.indices_per_mm);
export const within = (grid, index) => index.map((value, axis) => clamp(value, 0, grid.shape[axis] - 1));

// Interpolates the registration, which the server samples on a lattice, so that scrolling never waits for it.
export function carry(field, point) {
  const index = within(field.grid, toIndex(field.grid, point));
  const [, rows, columns] = field.grid.shape;
  const moved = [...point];
  for (let corner = 0; corner < 8; corner++) {
    const node = index.map((value, axis) => Math.floor(value) + ((corner >> axis) & 1));
    const weight = node.reduce((product, value, axis) => product * (1 - Math.abs(value - index[axis])), 1);
    if (weight <= 0) continue;
    const first = 3 * ((node[0] * rows + node[1]) * columns + node[2]);
    for (const i of [0, 1, 2]) moved[i] += weight * field.shifts_mm[first + i];
  }
  return moved;
}
