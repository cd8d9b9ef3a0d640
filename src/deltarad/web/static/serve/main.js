// `serve`'s page: what follows from a change, from sending, and from Back or a reload.

import { takeFiles } from "./choosing.js";
import { checks, form, pageData, pickers } from "./form.js";
import { lesionsListed, listLesions, relistLesions } from "./lesions.js";
import { showProblems, showProgress } from "./messages.js";
import { endOutlining, offerOutlining, showOffer } from "./outlining.js";
import { showForm, showResult } from "./result.js";
import { forget, restore, saveFile, saveResult, saveValues } from "./session.js";

const NO_ANSWER = "Nothing came back. Check that deltarad serve still runs, and choose the files again.";
let result;
let sending;

async function nextPatient() {
  await Promise.all([forget(), endOutlining()]);
  history.replaceState(null, "");
  location.reload();
}

function showPlace() {
  if (history.state?.isResult && result) showResult(result, { onNext: nextPatient });
  else showForm();
}

/** A result, or one on its way, is of the entries as they were. */
function changed() {
  sending?.abort();
  result = undefined;
  saveResult();
  saveValues();
}

/** What the user vouched for was the files and the pairing as they were. */
function untick(boxes) {
  for (const box of boxes) box.checked = false;
}

function onFileChange({ detail: { name, file } }) {
  untick(checks);
  if (name.endsWith("_mask")) relistLesions(name);
  saveFile(name, file);
  changed();
}

function onChange({ target }) {
  const isLabel = target.matches("[data-visit] [name$=_label]");
  if (isLabel) relistLesions(target.name);
  if (isLabel || target.matches("#lesions select")) untick(checks.filter((box) => box.name === "pairing_checked"));
  changed();
}

function answered({ status, response }) {
  if (status !== 200) return showProblems(response?.problems ?? [NO_ANSWER]);
  result = response;
  saveResult(result);
  if (!history.state?.isResult) history.pushState({ isResult: true }, "");
  return showPlace();
}

function upload() {
  const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
  request.upload.onprogress = ({ loaded, total }) =>
    showProgress(`Uploading: ${Math.round(loaded / 1e6)} of ${Math.round(total / 1e6)} MB`, loaded / total);
  request.upload.onload = () => showProgress("Measuring and scoring");
  request.onloadend = () => showProgress("");
  request.onload = request.onerror = () => answered(request);
  request.open("POST", "/result");
  request.send(new FormData(form));
  return request;
}

async function onSubmit(event) {
  event.preventDefault();
  showProblems([]);
  showProgress("Uploading", 0);
  await lesionsListed();
  const isTooLarge = pickers.reduce((sum, picker) => sum + (picker.files[0]?.size ?? 0), 0) > pageData.mostBytes;
  if (isTooLarge) showProblems([pageData.tooLarge]);
  if (isTooLarge || !form.reportValidity()) showProgress("");
  else sending = upload();
}

takeFiles();
form.addEventListener("submit", onSubmit);
form.addEventListener("filechange", onFileChange);
form.addEventListener("change", onChange);
form.addEventListener("input", changed);
addEventListener("popstate", showPlace);
offerOutlining();

result = await restore();
listLesions();
showOffer();
showPlace();
