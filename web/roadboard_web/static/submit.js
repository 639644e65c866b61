// The upload form: dropping a file, what it would replace, and its progress.

import { asServed, onSubmit, pause, request, showError, valuesOf } from "./api.js";
import { readableSize } from "./sizes.js";
import { begin, findUnfinished, sendRest } from "./tus.js";

const detailsOf = (form) => Object.fromEntries(Object.entries(valuesOf(form)).filter(([, value]) => value !== null && value !== ""));

function takeDrops(form) {
  const input = form.querySelector("[type=file]");
  // Anywhere on the page, since a near miss would otherwise open the file in its place.
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      input.parentElement.classList.toggle("over", kind === "dragover");
      if (kind !== "drop" || input.disabled) return;
      const { files, items } = event.dataTransfer;
      const isOneFile = files.length === 1 && !items[0].webkitGetAsEntry()?.isDirectory;
      showError(form, isOneFile ? null : new Error("Drop one file. To submit several files or a folder, put them in a zip or tar first."));
      if (!isOneFile) return;
      input.files = files;
      input.dispatchEvent(new Event("change"));
    });
  }
}

// An upload that goes on keeps what was said of it, its visibility above all, unless that was changed here.
async function recallEarlier(form, file) {
  const earlier = await findUnfinished(form.action, file);
  for (const [name, value] of Object.entries(earlier?.details ?? {})) {
    const field = form.elements[name]; // Not every track has all of them.
    if (!field || "touched" in field.dataset) continue;
    if (field.type === "checkbox") field.checked = value;
    else field.value = value ?? "";
  }
  return earlier;
}

async function showPreview(form) {
  const notice = form.querySelector("#preview");
  const { method, visibility } = detailsOf(form);
  const asking = method && request("POST", `${form.action}/preview`, { json: { details: { method, visibility } } });
  const preview = (await Promise.resolve(asking).catch(() => null))?.response;
  const now = detailsOf(form);
  if (now.method !== method || now.visibility !== visibility) return; // An answer for those is to come.
  const lines = (preview?.consequences ?? []).map(({ text }) => text);
  notice.textContent = lines.join(" ");
  notice.hidden = !lines.length;
}

// Beside the upload, so that it may finish in the grace period.
async function declareHash(id, file, signal) {
  const worker = new Worker("/static/sha256.js");
  signal.addEventListener("abort", () => worker.terminate());
  worker.postMessage(file);
  const { data: sha256 } = await new Promise((resolve) => (worker.onmessage = resolve));
  for (;;) {
    try {
      return await request("POST", `/api/v1/uploads/${id}/amend`, { json: { sha256 }, signal });
    } catch (error) {
      if (error.status !== 0 && !(error.status >= 500)) return null;
      await pause(2000);
    }
  }
}

async function upload(form, signal) {
  const [file] = form.querySelector("[type=file]").files;
  const bar = form.querySelector("progress");
  const words = bar.nextElementSibling;
  words.textContent = "Starting…";
  const earlier = await recallEarlier(form, file);
  const id = await begin(form.action, file, detailsOf(form), earlier);
  let declaration = "";
  if ("declares" in form.dataset) {
    declaration = " Computing the file's checksum, which the grace period requires.";
    declareHash(id, file, signal).then((answer) => (declaration = answer ? " The checksum arrived in time, so the upload may finish in the grace period." : " The checksum arrived too late for the grace period."));
  }
  let first = null;
  const onProgress = (sent) => {
    first ??= { sent, time: performance.now() };
    const seconds = (performance.now() - first.time) / 1000;
    const speed = (sent - first.sent) / seconds;
    const pace = seconds > 2 && speed ? `, ${readableSize(speed)}/s, about ${Math.ceil((file.size - sent) / speed / 60)} min left` : "";
    bar.value = sent / file.size;
    words.textContent = `${readableSize(sent)} of ${readableSize(file.size)}${pace}.${declaration}`;
  };
  const onTrouble = () => (words.textContent = "The connection is lost. Retrying. The upload will resume where it stopped.");
  await sendRest(id, file, { onProgress, onTrouble, signal });
  return id;
}

function setUp(form) {
  const [button, pauseButton] = form.querySelectorAll("button");
  let running = null;
  const setRunning = (controller) => {
    running = controller;
    for (const field of form.querySelectorAll("input, select, textarea")) field.disabled = Boolean(running);
    button.disabled = Boolean(running);
    pauseButton.hidden = !running;
  };
  takeDrops(form);
  const served = valuesOf(asServed(form));
  for (const [name, value] of Object.entries(valuesOf(form))) if (value !== served[name]) form.elements[name].dataset.touched = "";
  const chooser = form.querySelector("[type=file]");
  const recall = () => chooser.files.length && recallEarlier(form, chooser.files[0]).then((earlier) => earlier && showPreview(form), () => null);
  chooser.addEventListener("change", recall);
  // For what was chosen or typed before this script came.
  recall();
  if ([form.elements.method, form.elements.visibility].some((field) => "touched" in field.dataset)) showPreview(form);
  // While typing, since a notice that came on leaving the field would move the button from under the click.
  let typing;
  form.addEventListener("input", ({ target }) => {
    target.dataset.touched = "";
    if (target.name !== "method" && target.name !== "visibility") return;
    clearTimeout(typing);
    typing = setTimeout(showPreview, 250, form);
  });
  pauseButton.addEventListener("click", () => running.abort());
  addEventListener("beforeunload", (event) => running && event.preventDefault());
  onSubmit(form, async () => {
    const controller = new AbortController();
    const transfer = form.querySelector("#transfer");
    showError(form, null);
    setRunning(controller);
    transfer.hidden = false;
    try {
      const id = await upload(form, controller.signal);
      running = null;
      location.assign(`/submissions/${id}`);
    } catch (error) {
      const isPaused = controller.signal.aborted;
      controller.abort();
      setRunning(null);
      transfer.hidden = !isPaused;
      transfer.lastElementChild.textContent = "Paused. Press Upload to resume.";
      showError(form, isPaused ? null : error);
    }
  });
}

const form = document.getElementById("upload");
if (form) setUp(form);
