// Keeps the preview of a final ranking in step with the awards, and shows it anew after a refusal.

import { showError } from "./api.js";

const preview = document.querySelector("[data-final-preview]");
const form = preview.closest("form");
const awards = form.elements.awards;
let latest;

async function refresh() {
  const mine = (latest = Symbol());
  const query = new URLSearchParams(awards.value.split("\n").map((name) => ["award", name]));
  const response = await fetch(`${preview.dataset.finalPreview}?${query}`);
  const html = await response.text();
  if (mine === latest && response.ok && !response.redirected) preview.innerHTML = html;
}

let timer;
awards.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(() => refresh().catch((error) => showError(form, error)), 300);
});
const alert = form.querySelector("[role=alert]");
new MutationObserver(() => alert.hidden || refresh()).observe(alert, { attributeFilter: ["hidden"] });
if (awards.value) refresh();
