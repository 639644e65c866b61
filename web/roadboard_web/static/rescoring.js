// Follows a rescoring, and reloads the page once the leaderboard has switched or a submission has failed.

import { pause } from "./api.js";
import { hasUnsavedEdits } from "./forms.js";

const panel = document.querySelector("[data-rescoring]");

for (;;) {
  await pause(1000);
  const response = await fetch(panel.dataset.rescoring).catch(() => null);
  if (!response?.ok) continue;
  const { rescoring } = await response.json();
  if (!rescoring) sessionStorage.setItem("done", "The rescoring has ended.");
  if (!rescoring || rescoring.failed !== Number(panel.dataset.failed)) break;
  Object.assign(panel.querySelector("progress"), { max: rescoring.total, value: rescoring.done });
  panel.querySelector("[role=status]").textContent = `${rescoring.done} of ${rescoring.total} submissions are rescored.`;
}
while (hasUnsavedEdits()) await pause(700);
location.reload();
