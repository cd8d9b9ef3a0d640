"use strict";
const form = document.querySelector("form");
const progress = document.querySelector("progress");
const [send, statusLine, problems, tools] = ["send", "status", "problems", "tools"].map((id) => document.getElementById(id));
const pickers = [...document.querySelectorAll("input[type=file]")];

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function showChosen() {
  for (const picker of pickers) picker.nextElementSibling.textContent = picker.files[0]?.name ?? "";
}

// With no share, the bar only shows that work goes on.
function showProgress(text, share) {
  statusLine.textContent = text;
  progress.hidden = !text;
  send.disabled = Boolean(text);
  if (share === undefined) progress.removeAttribute("value");
  else progress.value = share;
}

function showProblems(texts) {
  problems.lastElementChild.replaceChildren(...texts.map((textContent) => element("li", { textContent })));
  problems.hidden = !texts.length;
  if (texts.length) problems.scrollIntoView({ block: "nearest" });
}

// The patient's page takes this one's place, so that it prints as the file does. The form is kept aside.
function showPage(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const own = { style: document.head.querySelector("style"), body: document.body, title: document.title };
  const style = page.head.querySelector("style");
  const bar = tools.content.firstElementChild.cloneNode(true);
  const [printing, saving, changing, next] = bar.querySelectorAll("button");
  printing.onclick = () => print();
  saving.onclick = () => {
    const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
    element("a", { href, download: `${document.title}.html` }).click();
  };
  changing.onclick = () => {
    style.replaceWith(own.style);
    document.body = own.body;
    document.title = own.title;
  };
  next.onclick = () => location.replace("/");
  page.body.prepend(bar);
  document.title = page.title;
  own.style.replaceWith(style);
  document.body = page.body;
  scrollTo(0, 0);
}

form.addEventListener("change", showChosen);
addEventListener("pageshow", showChosen);
// A file dropped beside its box would take the browser away from the form.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => pickers.includes(event.target) || event.preventDefault());
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const bytes = pickers.reduce((sum, picker) => sum + picker.files[0].size, 0);
  if (bytes > form.dataset.mostBytes) return showProblems([form.dataset.tooLarge]);
  showProblems([]);
  showProgress("Uploading", 0);
  const request = new XMLHttpRequest();
  request.upload.onprogress = ({ loaded, total }) =>
    showProgress(`Uploading: ${Math.round(loaded / 1e6)} of ${Math.round(total / 1e6)} MB`, loaded / total);
  request.upload.onload = () => showProgress("Measuring and scoring");
  request.onloadend = () => {
    showProgress("");
    if (request.status === 200) showPage(request.responseText);
    else if (request.status) showProblems(JSON.parse(request.responseText).problems);
    else showProblems(["Nothing came back. Check that deltarad serve still runs, and choose the files again; zip a folder first."]);
  };
  request.open("POST", "/page");
  request.send(new FormData(form));
});
