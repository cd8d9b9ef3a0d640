// The work that the reader is waiting for.

import { fail } from "../dom.js";

export class Tasks {
  constructor(onChange) {
    this.onChange = onChange;
    this.texts = [];
  }

  get isIdle() {
    return !this.texts.length;
  }

  get text() {
    return this.texts.find(Boolean);
  }

  // Gives what `work` gives, or shows the server's refusal and gives null.
  async during(text, work) {
    this.texts.push(text);
    this.onChange();
    try {
      return await work();
    } catch (error) {
      if (!error.problems) throw error;
      fail(error);
      return null;
    } finally {
      this.texts.splice(this.texts.indexOf(text), 1);
      this.onChange();
    }
  }
}
