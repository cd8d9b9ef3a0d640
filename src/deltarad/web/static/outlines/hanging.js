// Which scans hang on the two sides, with their outlines and their registration.

import { Mask } from "./masks.js";
import { sizeText } from "./words.js";

export class Hanging {
  constructor(viewer, server, onChange) {
    Object.assign(this, { viewer, server, onChange, scans: [null, null], loading: [], failure: null });
    viewer.forgetRegistration();
    for (const side of viewer.sides) side.clear("Opening the scan…");
  }

  // Once the reader has left for another patient, whatever still arrives is dropped.
  abandon() {
    this.scans = [null, null];
  }

  // `wanted` has `{visit, scan}` for each side, or null where the patient has no such scan.
  async hang(wanted, overview) {
    this.overview = overview;
    const before = String(this.scans);
    wanted.forEach((one, i) => {
      if (!one) this.viewer.sides[i].clear(`This patient has no ${i ? "follow-up" : "baseline"} scan.`);
      else if (one.scan !== this.scans[i]) this.loading[i] = this.#load(i, one);
    });
    const loaded = Promise.all(this.loading);
    if (String(this.scans) !== before) this.registered = loaded.then(() => this.#register([...this.scans]));
    await loaded;
  }

  showOutlines(overview) {
    this.overview = overview;
    this.viewer.sides.forEach((side, i) => {
      side.outlines = overview.lesions.flatMap((lesion) =>
        lesion.sightings
          .filter((one) => one.voxels && one.scan === this.scans[i])
          .map((one) => ({
            lesion: lesion.name,
            mask: new Mask(one.voxels),
            label: `${lesion.name}: ${sizeText(one)}`,
            isWaiting: one.is_waiting,
          })),
      );
    });
    this.viewer.redraw();
  }

  scanOf(side) {
    return this.scans[this.viewer.sides.indexOf(side)];
  }

  async #load(i, { visit, scan }) {
    const side = this.viewer.sides[i];
    this.scans[i] = scan;
    this.viewer.forgetRegistration();
    side.clear("Opening the scan…");
    try {
      const view = await this.server.scan(scan);
      if (this.scans[i] !== scan) return;
      side.show(visit, view, (axis, index) => this.server.slice(scan, axis, index));
      this.showOutlines(this.overview);
    } catch (error) {
      if (!error.problems) throw error;
      if (this.scans[i] === scan) side.clear(error.message);
    }
  }

  // The rough one comes at once, and the fine one takes its place.
  async #register(scans) {
    this.failure = null;
    for (const roughly of [true, false]) {
      if (this.viewer.shown.length < 2 || String(scans) !== String(this.scans)) return;
      const link = await this.server.link(scans, roughly).catch((error) => ({ failure: error.message }));
      if (String(scans) !== String(this.scans)) return;
      this.failure = link.failure;
      if (link.fields) this.viewer.setRegistration(link.fields);
      this.onChange();
    }
  }
}
