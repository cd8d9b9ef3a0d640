// Outlining where a mask is missing: the workbench's viewer in a frame, whose outlines come back as masks.

import { get, post, request } from "../api.js";
import { byId, element, fill } from "../dom.js";
import { control, fileOf, form, isMaskMissing, setFile, setMask, visits } from "./form.js";
import { listLesions } from "./lesions.js";
import { showProblems, showProgress } from "./messages.js";

const KEY = "outlining";
const MASK_NAME = "Outlined here.seg.nrrd";
const [offer, dialog] = [byId("offer"), byId("outlining")];
const [frameHolder, refusal] = [".frame", "[role=alert]"].map((part) => dialog?.querySelector(part));
let isTakingMasks = false;

const address = () => sessionStorage.getItem(KEY) && `/outlining/${sessionStorage.getItem(KEY)}`;
const isOutlinedHere = (visit) => fileOf(`${visit}_mask`)?.name === MASK_NAME;

export function showOffer() {
  if (!offer) return;
  const hasScans = visits.every((visit) => fileOf(`${visit}_image`));
  const isMissing = visits.some(isMaskMissing);
  offer.hidden = !hasScans || !(isMissing || visits.some(isOutlinedHere));
  offer.classList.toggle("primary", isMissing);
  offer.textContent = isMissing ? "Outline the lesions here" : "Back to the outlines";
}

/** Has the server delete the scans that it holds for outlining. */
export async function endOutlining() {
  const held = address();
  sessionStorage.removeItem(KEY);
  if (held) await post(`${held}/close`).catch(() => undefined);
}

/** If a file was changed during the upload, the server's copy is of no use. */
async function sendScans() {
  const entries = () =>
    [...new FormData(form)].filter(([name, value]) => isForOutlining(name) && value.size !== 0);
  const [sent, body] = [entries(), new FormData()];
  for (const [name, value] of sent) body.append(name, value);
  sessionStorage.setItem(KEY, (await post("/outlining", body)).key);
  const now = entries();
  if (now.length !== sent.length || now.some(([, value], i) => value !== sent[i][1])) await endOutlining();
}

const isForOutlining = (name) =>
  name === "patient" ||
  visits.some((visit) =>
    ["image", "mask", "label", "acquisition"].some((kind) => name === `${visit}_${kind}`),
  );

async function start() {
  showProblems([]);
  showProgress("Opening the scans");
  offer.disabled = true;
  try {
    const isHeld = address() && (await request(address()).catch(() => false));
    if (!isHeld) await sendScans();
    if (address()) showViewer();
  } catch (error) {
    showProblems(error.problems ?? [error.message]);
  }
  showProgress("");
  offer.disabled = false;
}

function showViewer() {
  const frame = element("iframe", { src: address(), title: "Outlines" });
  frame.addEventListener("load", () => {
    frame.contentWindow.addEventListener("outlined", takeMasks);
    frame.contentWindow.addEventListener("pointerdown", () => fill(refusal));
    frame.contentWindow.focus();
  });
  fill(refusal);
  fill(frameHolder, frame);
  dialog.showModal();
}

async function takeMasks(event) {
  event.preventDefault();
  let outlined;
  try {
    outlined = await get(`${address()}/masks`);
  } catch (error) {
    fill(refusal, error.message);
    return;
  }
  isTakingMasks = true;
  for (const [visit, base64] of Object.entries(outlined.masks)) {
    control(`${visit}_label`).value = "";
    setMask(visit, new Blob([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))]), MASK_NAME);
  }
  isTakingMasks = false;
  control("lesion_list").value = JSON.stringify(outlined.lesions);
  listLesions();
  form.dispatchEvent(new Event("input"));
  dialog.close();
}

/** Outlines belong to the scan that they were drawn on. */
function onFileChange({ detail: { name } }) {
  if (!isTakingMasks) endOutlining();
  const visit = visits.find((one) => name === `${one}_image`);
  if (visit && isOutlinedHere(visit)) setFile(`${visit}_mask`);
  showOffer();
}

export function offerOutlining() {
  if (!offer) return;
  offer.addEventListener("click", start);
  dialog.addEventListener("close", () => fill(frameHolder));
  form.addEventListener("filechange", onFileChange);
  form.addEventListener(
    "change",
    ({ target }) => target.matches("[data-visit] details input") && endOutlining(),
  );
}
