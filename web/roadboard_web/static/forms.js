// Sends each form with `data-sends` to the API, and makes the copy buttons work.

import { asServed, onSubmit, request, showError, valuesOf } from "./api.js";
import { sendIfConfirmed } from "./previews.js";
import { questionOf } from "./questions.js";
import { showSecret } from "./secrets.js";

const stored = new Map();
const notice = document.getElementById("done");
const fill = (template, values) => template.replace(/\{(\w+)\}/g, (_, key) => encodeURIComponent(values[key]));

// Gives whether the page is being left.
async function send(form, before) {
  const { sends, shows, done, then } = form.dataset;
  const values = valuesOf(form);
  const url = fill(form.getAttribute("action"), values);
  const [file] = form.querySelector("[type=file]")?.files ?? [];
  // Only what was changed here, so that it undoes no one else's edit.
  const changes = Object.entries(values).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(before[key]));
  const bar = form.querySelector("progress");
  const onProgress = ({ loaded, total }) => Object.assign(bar, { hidden: false, value: loaded / total || 0 });
  const json = sends === "PATCH" ? Object.fromEntries(changes) : values;
  const sendTo = (address) => request(sends, address, file ? { body: file, onProgress } : { json }).finally(() => bar && (bar.hidden = true));
  const call = await sendIfConfirmed(url, sendTo, questionOf(form));
  // Whoever declines to block every team is taken to the other way of saving new rules.
  if (!call && "rules" in json) form.elements.minor_edit?.focus();
  if (!call) return false;
  if (shows) {
    await showSecret(form, shows === "link" ? new URL(call.response.link, location) : call.response[shows]);
    setUpForms();
    return false;
  }
  stored.delete(form);
  if (!then) stored.clear(); // The drafts outlast the reload, so the browser need not warn of it.
  const drafts = then ? [] : draftsBesides(form);
  sessionStorage.setItem("drafts", JSON.stringify(drafts));
  if (done) sessionStorage.setItem("done", drafts.length ? `${done} What you typed elsewhere on this page is not saved yet.` : done);
  if (then) location.assign(fill(then, values));
  else location.reload();
  return !hasUnsavedEdits(); // With any, the browser asks, and the person may stay.
}

// What was typed into a page's other forms comes back after the reload that follows a save.
const draftFields = (form) => [...form.querySelectorAll("[name]:not([type=hidden], [type=password], [type=file], [type=radio])")];
const keyOf = (field) => `${field.form.getAttribute("action")} ${field.name}`;
const stateOf = (field) => (field.type === "checkbox" ? "checked" : "value");
const initial = new Map();
const draftsBesides = (form) =>
  [...initial]
    .filter(([field, state]) => field.form && field.form !== form && !field.form.dataset.shows && field[stateOf(field)] !== state)
    .map(([field]) => [keyOf(field), field[stateOf(field)]]);

const isEdited = (form) => form.dataset.sends === "PATCH" && JSON.stringify(valuesOf(form)) !== JSON.stringify(stored.get(form));
export const hasUnsavedEdits = () => [...stored.keys()].some(isEdited);
addEventListener("beforeunload", (event) => hasUnsavedEdits() && event.preventDefault());

function setUp(form) {
  const served = asServed(form);
  const before = valuesOf(served);
  stored.set(form, before);
  const states = draftFields(served).map((field) => field[stateOf(field)]);
  draftFields(form).forEach((field, index) => initial.set(field, states[index]));
  onSubmit(form, async () => {
    const hasOthers = [...stored].some(([other]) => other !== form && isEdited(other));
    if (hasOthers && !form.dataset.shows && !isEdited(form)) return showError(form, new Error("Save your other changes on this page first, or reload it to discard them."));
    const button = form.querySelector("button");
    button.disabled = true;
    showError(form, null);
    notice.hidden = true;
    // It stays disabled until the next page has come, or a second press would do it all again.
    button.disabled = Boolean(await send(form, before).catch((error) => showError(form, error)));
  });
}

function setUpForms() {
  for (const form of stored.keys()) if (!form.isConnected) stored.delete(form);
  for (const form of document.querySelectorAll("form[data-sends]:has([data-waits])")) setUp(form);
}
setUpForms();

// A form that the browser sends itself comes back with its refusal.
const { refusedField } = document.querySelector("main").dataset;
const refusal = refusedField && document.querySelector("form [role=alert]:not([hidden])");
if (refusal) showError(refusal.closest("form"), { errors: [{ field: refusedField, detail: refusal.textContent }] });

const drafts = new Map(JSON.parse(sessionStorage.getItem("drafts")));
sessionStorage.removeItem("drafts");
for (const [field, state] of initial) {
  if (!drafts.has(keyOf(field)) || field[stateOf(field)] !== state) continue;
  field[stateOf(field)] = drafts.get(keyOf(field));
  field.closest("details")?.setAttribute("open", "");
}

for (const button of document.querySelectorAll("[data-copies]")) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const source = button.previousElementSibling;
    getSelection().selectAllChildren(source);
    await navigator.clipboard?.writeText(source.textContent); // There is none over plain HTTP.
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

notice.textContent = sessionStorage.getItem("done");
notice.hidden = !notice.textContent;
sessionStorage.removeItem("done");
if (!notice.hidden) setTimeout(() => (notice.hidden = true), 6000);
