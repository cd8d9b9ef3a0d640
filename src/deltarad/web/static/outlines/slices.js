// A scan's slices as they are stored, so that a change of window needs no request.

const HELD_BYTES = 64 << 20;
const AHEAD = [1, -1, 2, -2, 3, -3];

export class Slices {
  // `fetchSlice(axis, index)` gives an ArrayBuffer.
  constructor(scan, fetchSlice) {
    this.scan = scan;
    this.fetchSlice = fetchSlice;
    this.held = new Map();
    this.pending = new Map();
    this.bytes = 0;
  }

  peek(axis, index) {
    return this.held.get(`${axis} ${index}`);
  }

  load(axis, index) {
    const key = `${axis} ${index}`;
    if (!this.pending.has(key)) {
      const loading = this.fetchSlice(axis, index).then((buffer) => this.#keep(key, buffer));
      this.pending.set(
        key,
        loading.finally(() => this.pending.delete(key)),
      );
    }
    return this.pending.get(key);
  }

  // One at a time, and only while nothing else is awaited, so that it never delays the slice in view.
  async readAhead(axis, wanted) {
    while (!this.pending.size) {
      const index = AHEAD.map((step) => wanted() + step).find(
        (one) => one >= 0 && one < this.scan.grid.shape[axis] && !this.peek(axis, one),
      );
      if (index === undefined) return;
      await this.load(axis, index);
    }
  }

  #keep(key, buffer) {
    this.held.set(key, this.scan.is_integer ? new Int16Array(buffer) : new Float32Array(buffer));
    this.bytes += buffer.byteLength;
    for (const [oldest, values] of this.held) {
      if (this.bytes <= HELD_BYTES || this.held.size <= 2 * AHEAD.length) break;
      this.held.delete(oldest);
      this.bytes -= values.byteLength;
    }
  }
}

// Fills an ImageData with greys. PET is read as dark on white.
export function applyWindow(image, values, [low, high], isInverted) {
  const pixels = new Uint32Array(image.data.buffer);
  const [slope, flip] = [255 / (high - low), isInverted ? 255 : 0];
  for (let i = 0; i < values.length; i++) {
    const grey = (values[i] - low) * slope + 0.5;
    pixels[i] = 0xff000000 | ((Math.min(Math.max(grey, 0), 255) ^ flip) * 0x010101);
  }
}
