// The name under which decisions are logged. It is the browser's, so two readers can share a study.

import { byId, say } from "../dom.js";

const YEAR_SECONDS = 365 * 24 * 3600;

byId("who").addEventListener("change", ({ target }) => {
  const name = target.value.trim();
  document.cookie = `deltarad-name=${encodeURIComponent(name)}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
  say(`Your decisions are now logged under ${name || "this computer's user name"}.`);
});
