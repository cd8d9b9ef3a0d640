// Keeping a page up to date with the study's folder.

import { byId, fail, fill } from "../dom.js";

export const BUSY_MILLISECONDS = 700;
export const IDLE_MILLISECONDS = 2000;

/**
 * Calls `update` now and again after the pause that it returns, never two at once.
 * The function that is returned brings the next call forward, and waits for it.
 */
export function poll(update) {
  let timer;
  let running = Promise.resolve();
  let hasFailed = false;

  async function once() {
    let pause = IDLE_MILLISECONDS;
    try {
      pause = await update();
      if (hasFailed) fill(byId("failed"));
      hasFailed = false;
    } catch (error) {
      if (!error.problems) throw error;
      if (!hasFailed) fail(error);
      hasFailed = true;
    }
    clearTimeout(timer);
    timer = setTimeout(() => document.hidden || refresh(), pause);
  }

  function refresh() {
    clearTimeout(timer);
    running = running.then(once);
    return running;
  }

  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  refresh();
  return refresh;
}
