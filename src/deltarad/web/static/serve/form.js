// The form's state. Each file lives in its input alone, whether a user or a script put it there.

export const form = document.getElementById("entries");
export const pageData = document.querySelector("main").dataset;
export const visits = [...form.querySelectorAll("[data-visit]")].map((part) => part.dataset.visit);
export const pickers = [...form.querySelectorAll("input[type=file][name]")];
export const checks = [...form.querySelectorAll("#checks input")];

/** The control of this name. A factor may be called `length`, so it is not looked up as a property. */
export const control = (name) => form.querySelector(`[name="${CSS.escape(name)}"]`);

/** The file of a field such as `baseline_image`, or undefined. */
export const fileOf = (name) => control(name).files[0];

export const isMaskMissing = (visit) => !fileOf(`${visit}_mask`);

/** Puts a File in a field, or empties it if there is none. The form then fires `filechange`. */
export function setFile(name, file, { isRestored = false } = {}) {
  const picker = control(name);
  const carrier = new DataTransfer();
  if (file) carrier.items.add(file);
  picker.files = carrier.files;
  picker.nextElementSibling.textContent = file?.name ?? "";
  const part = picker.closest("[data-visit]");
  part.dataset.mask = isMaskMissing(part.dataset.visit) ? "missing" : "given";
  if (!isRestored) form.dispatchEvent(new CustomEvent("filechange", { detail: { name, file } }));
}

/** Gives a visit its mask from a script. The suffix of `name` says what format the Blob is in. */
export function setMask(visit, blob, name = blob.name ?? "outlines.nii.gz") {
  setFile(`${visit}_mask`, new File([blob], name));
}
