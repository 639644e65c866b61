// What a form asks before it is sent.

// A button with such a word asks even if its page words no question, so that none can be forgotten.
const IRREVERSIBLE = /^(Decline|Delete|Discard|Dismiss|Erase|Leave|Reject|Remove|Reveal|Revoke|Stop)\b/;

export function questionOf(form) {
  if (form.dataset.confirms) return form.dataset.confirms;
  if (form.dataset.shows && form.querySelector("output").value) return "Create another one? Copy the one on this page first: it stays valid, but is never shown again.";
  const action = form.querySelector("button").textContent.trim();
  if (!IRREVERSIBLE.test(action)) return "";
  const row = !action.includes(" ") && form.closest("li, tr")?.firstElementChild.innerText.split("\n")[0].trim();
  return `${action}${row ? ` “${row}”` : ""}? This cannot be undone.`;
}
