// The viewer's requests about one patient. Edits go one at a time, each on the revision that the last gave.

import { addressOf, get, post, request } from "../api.js";

export class Server {
  constructor(api, patient) {
    Object.assign(this, { api, patient, revision: null, unanswered: 0, last: Promise.resolve() });
  }

  overview() {
    return this.#inTurn(() => get(`${this.api}/patient`, { patient: this.patient }));
  }

  edit(edit) {
    const send = () => post(`${this.api}/edit`, { patient: this.patient, revision: this.revision, edit });
    const isReaders = edit.action !== "search";
    this.unanswered += isReaders;
    return this.#inTurn(send).finally(() => (this.unanswered -= isReaders));
  }

  scan(scan) {
    return get(`${this.api}/scan`, { patient: this.patient, scan });
  }

  async slice(scan, axis, index) {
    return (
      await request(addressOf(`${this.api}/slice`, { patient: this.patient, scan, axis, index }))
    ).arrayBuffer();
  }

  link([baseline, followup], roughly) {
    return get(`${this.api}/link`, { patient: this.patient, baseline, followup, roughly });
  }

  prefetch(patient) {
    return post(`${this.api}/prefetch`, { patient, beside: this.patient });
  }

  // Edits that wait behind an outdated one are refused too, since they were made on the same picture.
  #inTurn(ask) {
    const answer = this.last.then(ask).then((overview) => {
      this.revision = overview.revision;
      return overview;
    });
    this.last = answer.catch(() => {});
    return answer;
  }
}
