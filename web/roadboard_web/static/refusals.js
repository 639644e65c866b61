// Shows a refusal beside the fields that it concerns, or else above the form's button.

let count = 0;

// A fault of a table, such as quota, concerns all of its fields, and a fault of a list's entry the whole list.
function fieldsNamed(form, key) {
  const shown = [...form.querySelectorAll("[name]:not([type=hidden])")];
  return shown.filter(({ name }) => `${name}.`.startsWith(`${key}.`) || key.startsWith(`${name}.`) || key === `details.${name}`);
}

function clear(form) {
  for (const note of form.querySelectorAll(".fault")) note.remove();
  for (const field of form.querySelectorAll("[aria-invalid]")) {
    field.removeAttribute("aria-invalid");
    field.removeAttribute("aria-describedby");
  }
}

function mark(fields, detail) {
  const note = Object.assign(document.createElement("span"), { className: "fault", id: `fault-${++count}`, role: "alert", textContent: detail });
  const [first] = fields;
  const label = first.closest("label") ?? first;
  if (fields.length > 1) (label.closest(".columns") ?? label).after(note);
  else if (first.type === "checkbox") label.querySelector("span").append(note);
  else first.after(note);
  for (const field of fields) {
    field.setAttribute("aria-invalid", "true");
    field.setAttribute("aria-describedby", `${field.getAttribute("aria-describedby") ?? ""} ${note.id}`.trim());
    field.closest("details")?.setAttribute("open", "");
  }
}

// Null takes the last refusal away.
export function showError(form, error) {
  clear(form);
  const faults = (error?.errors ?? []).map(({ field, detail }) => ({ fields: fieldsNamed(form, field), detail }));
  const alert = form.querySelector("[role=alert]");
  const elsewhere = faults.filter(({ fields }) => !fields.length).map(({ detail }) => detail);
  alert.textContent = faults.length ? elsewhere.join(" ") : (error?.message ?? "");
  alert.hidden = !alert.textContent;
  for (const { fields, detail } of faults) if (fields.length) mark(fields, detail);
  const first = form.querySelector("[aria-invalid]");
  first?.focus({ preventScroll: true });
  first?.scrollIntoView({ block: "center" });
}
