// Follows the unfinished runs, and reloads the page when one moves on.

import { pause } from "./api.js";

const panel = document.querySelector("[data-baselines]");
const rows = [...document.querySelectorAll("[data-run]:has(progress)")];
let isTyping = false;
addEventListener("input", () => (isTyping = true));

while (rows.length) {
  await pause(1000);
  const response = await fetch(panel.dataset.baselines).catch(() => null);
  for (const run of response?.ok ? (await response.json()).runs : []) {
    const row = rows.find((each) => each.dataset.run === String(run.id));
    if (!row) continue;
    row.querySelector("progress").value = run.progress;
    row.querySelector(".state").textContent = run.state;
    row.querySelector(".device").textContent = run.device ? `· ${run.device}` : "";
    if (run.state !== row.dataset.state && !isTyping) location.reload();
  }
}
