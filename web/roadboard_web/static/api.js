// Requests to the API, and forms' fields as its JSON.

export class ApiError extends Error {
  // The status is 0 where no answer came.
  constructor(message, status, { preview, errors = [] } = {}) {
    super(message);
    this.status = status;
    this.preview = preview;
    this.errors = errors;
  }
}

// XMLHttpRequest, since fetch reports no upload progress.
export function request(method, url, { json, body, headers = {}, onProgress, signal, stallMs } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const call = new XMLHttpRequest();
    const abort = () => call.abort();
    let stall;
    const watch = () => {
      clearTimeout(stall);
      if (stallMs) stall = setTimeout(abort, stallMs);
    };
    call.open(method, url);
    call.responseType = "json";
    const all = { "Tus-Resumable": "1.0.0", ...headers };
    if (json !== undefined) all["Content-Type"] = "application/json";
    for (const [name, value] of Object.entries(all)) call.setRequestHeader(name, value);
    call.upload.onprogress = (event) => {
      watch();
      onProgress?.(event);
    };
    call.onloadend = () => {
      clearTimeout(stall);
      signal?.removeEventListener("abort", abort);
      if (signal?.aborted) reject(signal.reason);
      else if (call.status === 0) reject(new ApiError("The connection was lost. Try again.", 0));
      else if (call.status === 401) reject(new ApiError("You are signed out. Reload this page to sign in again.", 401));
      else if (call.status < 300) resolve(call);
      else reject(new ApiError(call.response?.detail ?? `The server answered with status ${call.status}.`, call.status, call.response ?? {}));
    };
    signal?.addEventListener("abort", abort);
    watch();
    call.send(json === undefined ? body : JSON.stringify(json));
  });
}

function valueOf(field) {
  const { type, value, dataset } = field;
  if (type === "checkbox") return field.checked;
  if ("lines" in dataset) return value.split("\n");
  if (type === "number" || "json" in dataset) return value === "" ? null : type === "number" ? Number(value) : JSON.parse(value);
  if (type === "datetime-local") return value ? `${value}Z` : null;
  return "nullable" in dataset ? value.trim() || null : value;
}

// A name such as quota.days makes a table, which is null if all of its fields are empty.
export function valuesOf(form) {
  const values = {};
  for (const field of form.querySelectorAll("input[name], select[name], textarea[name]")) {
    const path = field.name.split(".");
    const value = valueOf(field);
    values[path[0]] ??= null;
    // A hidden field only goes along with a table that the visible ones have filled.
    if (value === null || (field.type === "hidden" && path.length > 1 && !values[path[0]])) continue;
    const last = path.pop();
    path.reduce((table, key) => (table[key] = Object.hasOwn(table, key) && table[key] ? table[key] : {}), values)[last] = value;
  }
  return values;
}

// As the page gave it. People can type before its scripts have come.
export function asServed(form) {
  const copy = form.cloneNode(true);
  copy.reset();
  return copy;
}

// The button is disabled until then, or the browser would send the form itself, and show the API's refusal.
export function onSubmit(form, send) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send();
  });
  const button = form.querySelector("button[data-waits]");
  delete button.dataset.waits;
  button.disabled = false;
}

export { showError } from "./refusals.js";

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
