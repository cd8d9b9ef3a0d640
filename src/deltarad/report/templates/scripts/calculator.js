"use strict";
const LINKS = {
  logit: (score) => 1 / (1 + Math.exp(-score)),
  cloglog: (score) => -Math.expm1(-Math.exp(score)),
};

// Gives { value } or { problem }.
function quantityOf(field) {
  const { relative, doubling, least } = field.dataset;
  const { value, isPercent, problem } = typedNumber(field.value);
  if (problem) return { problem };
  if (isPercent && !relative) return { problem: "Type the number alone, without %." };
  const meant = isPercent ? value / 100 : value;
  if (relative && meant < Math.min(least, -1)) return { problem: "Nothing shrinks by more than 100%. Type a fall of a quarter as −0.25 or −25%." };
  if (doubling && meant < 0) return { problem: "A size cannot be under 0." };
  return { value: meant };
}

// The points are NaN while the field is empty or wrong, which carries through to the probability.
function entryOf(field) {
  if (field.tagName === "SELECT") return { points: parseFloat(field.value) };
  if (!field.value.trim()) return { points: NaN };
  const { value, problem } = quantityOf(field);
  if (problem) return { points: NaN, problem };
  const { atZero, perUnit, low, high, doubling, least, most } = field.dataset;
  const held = Math.min(Math.max(value, low), high);
  const points = Number(atZero) + perUnit * (doubling ? Math.log2(held) : held);
  return { points, isBeyond: value < least || value > most };
}

function pointsText(points) {
  return Number.isFinite(points) ? (Math.round(10 * points) / 10).toFixed(1).replace("-", "−") : "–";
}

function percent(probability) {
  if (probability < 0.001) return "<0.1%";
  return probability > 0.999 ? ">99.9%" : `${(100 * probability).toFixed(1)}%`;
}

function update(calculator) {
  let total = 0;
  const beyond = [];
  for (const line of calculator.querySelectorAll("label")) {
    const [title, field, shown] = line.children;
    const { points, problem = "", isBeyond } = entryOf(field);
    line.nextElementSibling.textContent = problem;
    field.setAttribute("aria-invalid", Boolean(problem));
    shown.textContent = pointsText(points);
    total += points;
    if (isBeyond) beyond.push(title.textContent);
  }
  const { link, atZero, perScore } = calculator.dataset;
  const probability = LINKS[link](Number(atZero) + total / perScore);
  const output = calculator.querySelector("output");
  calculator.querySelector(".total").textContent = pointsText(total);
  output.textContent = Number.isFinite(total) ? percent(probability) : "–";
  if (Number.isFinite(total)) output.dataset.probability = probability;
  else delete output.dataset.probability;
  calculator.querySelector(".caution").textContent = beyond.length
    ? `Beyond the training patients, so the probability is unreliable: ${beyond.join("; ")}.`
    : "";
}

for (const calculator of document.querySelectorAll(".calculator")) {
  calculator.addEventListener("input", () => update(calculator));
  // A reload may bring back what was typed.
  addEventListener("pageshow", () => update(calculator));
}
