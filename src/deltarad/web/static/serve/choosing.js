// Taking files into their boxes: chosen or dropped, one file or a whole DICOM folder.

import { counted } from "../dom.js";
import { pageData, pickers, setFile } from "./form.js";
import { showProblems } from "./messages.js";
import { zipped } from "./zip.js";

const latest = new Map();

async function filesBelow(entry) {
  if (entry.isFile) {
    return [{ path: entry.fullPath.slice(1), file: await new Promise((...settle) => entry.file(...settle)) }];
  }
  const reader = entry.createReader();
  const found = [];
  // A folder is read in batches, of which the last is empty.
  for (let batch = [entry]; batch.length; ) {
    batch = await new Promise((...settle) => reader.readEntries(...settle));
    found.push(...(await Promise.all(batch.map(filesBelow))).flat());
  }
  return found;
}

const listed = (files) => [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) return listed(transfer.files);
  return (await Promise.all(entries.map(filesBelow))).flat();
}

function asOneFile(entries) {
  if (!entries.length) throw new RangeError("That folder holds no files. Choose the series’ own folder.");
  if (entries.length === 1) return entries[0].file;
  if (entries.reduce((sum, { file }) => sum + file.size, 0) > pageData.mostBytes) {
    throw new RangeError(pageData.tooLarge);
  }
  const [folder, below] = entries[0].path.split("/");
  return zipped(entries, `${below ? folder : "Series"} (${counted(entries.length, "file")}).zip`);
}

/** The box is emptied first, so that the file before cannot be sent while a folder is read. */
async function take(picker, finding) {
  latest.set(picker, finding);
  setFile(picker.name);
  picker.nextElementSibling.textContent = "Reading…";
  let file;
  try {
    file = await asOneFile(await finding);
  } catch (error) {
    showProblems([error instanceof RangeError ? error.message : "A file could not be read. Choose it again."]);
  }
  if (latest.get(picker) === finding) setFile(picker.name, file);
}

function chosen(picker, input) {
  const entries = listed(input.files);
  if (input !== picker) input.value = "";
  if (entries.length > 1) return take(picker, entries);
  latest.delete(picker);
  return setFile(picker.name, entries[0]?.file);
}

export function takeFiles() {
  for (const picker of pickers) {
    const box = picker.closest(".file");
    box.addEventListener("change", (event) => chosen(picker, event.target));
    box.addEventListener("drop", (event) => event.dataTransfer.files.length && take(picker, dropped(event.dataTransfer)));
    box.querySelector(".folder")?.addEventListener("click", () => box.querySelector("[webkitdirectory]").click());
  }
  // A file dropped beside its box would take the browser away from the form.
  for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
}
