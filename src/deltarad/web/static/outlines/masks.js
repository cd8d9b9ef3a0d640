// An outline's voxels, and their border in a slice.

export class Mask {
  // `runs` are the lengths outside and inside by turns, through the box in array order.
  constructor({ start, shape, runs }) {
    this.start = start;
    this.shape = shape;
    this.strides = [shape[1] * shape[2], shape[2], 1];
    this.inside = new Uint8Array(shape[0] * this.strides[0]);
    let position = 0;
    runs.forEach((length, i) => this.inside.fill(i % 2, position, (position += length)));
  }

  has(index) {
    const own = index.map((value, axis) => Math.round(value) - this.start[axis]);
    if (own.some((value, axis) => value < 0 || value >= this.shape[axis])) return false;
    return this.inside[own.reduce((sum, value, axis) => sum + value * this.strides[axis], 0)] === 1;
  }

  // The pixels' own edges, unsmoothed, so that what is seen is what is measured. Null if the slice misses it.
  border({ axis, down, across }, slice) {
    const depth = slice - this.start[axis];
    if (depth < 0 || depth >= this.shape[axis]) return null;
    const [rows, columns, first] = [this.shape[down], this.shape[across], depth * this.strides[axis]];
    const at = (row, column) =>
      row >= 0 && row < rows && column >= 0 && column < columns
        ? this.inside[first + row * this.strides[down] + column * this.strides[across]]
        : 0;
    const edges = [];
    for (let row = 0; row <= rows; row++) {
      for (let column = 0; column <= columns; column++) {
        const [x, y] = [this.start[across] + column - 0.5, this.start[down] + row - 0.5];
        if (at(row, column) !== at(row - 1, column)) edges.push([x, y, x + 1, y]);
        if (at(row, column) !== at(row, column - 1)) edges.push([x, y, x, y + 1]);
      }
    }
    return edges.length ? edges : null;
  }
}
