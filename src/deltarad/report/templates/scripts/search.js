"use strict";
// Shows the patients whose id holds what is typed or, if none does, those whose entry holds it.
const search = document.querySelector(".search");
const entries = [...document.querySelectorAll(".entry")].map((element) => ({
  element,
  id: element.dataset.id.toLowerCase(),
  text: element.textContent.toLowerCase(),
}));

function filter() {
  const sought = search.querySelector("input").value.trim().toLowerCase();
  const part = entries.some(({ id }) => id.includes(sought)) ? "id" : "text";
  let shown = 0;
  for (const entry of entries) {
    const isShown = entry[part].includes(sought);
    entry.element.toggleAttribute("hidden", !isShown);
    shown += isShown;
  }
  search.querySelector("output").textContent = `${shown} of ${entries.length} patients shown`;
}

search.hidden = false;
search.addEventListener("input", filter);
// Going back may bring back what was typed.
addEventListener("pageshow", filter);
