// Opens a leaderboard at its sorted column, and keeps its ticks from one view to the next.

for (const box of document.querySelectorAll(".board")) {
  const table = box.querySelector("table");
  const sizes = new ResizeObserver(() => box.classList.toggle("fits", table.offsetWidth <= box.clientWidth + 1));
  for (const each of [box.parentElement, table]) sizes.observe(each);
  box.addEventListener("scroll", () => box.classList.toggle("scrolled", box.scrollLeft > 0));
  const sorted = box.querySelector("[aria-sort]");
  if (sorted) box.scrollLeft = sorted.offsetLeft + sorted.offsetWidth - box.clientWidth;
}

function keepTicks(form) {
  const key = `ticks ${form.dataset.ticks}`;
  const boxes = [...form.querySelectorAll(".pick input")];
  const [list, clear, status] = ["ul", "[data-clears]", "[role=status]"].map((part) => form.querySelector(`.ticked ${part}`));
  const stored = () => new Map(JSON.parse(sessionStorage.getItem(key)));
  let ticks = stored();

  function chip([id, name]) {
    const [item, button, label, field] = ["li", "button", "bdi", "input"].map((tag) => document.createElement(tag));
    label.textContent = name;
    Object.assign(button, { type: "button", ariaLabel: `Untick ${name}` }).append(label);
    button.addEventListener("click", () => change(() => ticks.delete(id)));
    item.append(button, Object.assign(field, { type: "hidden", name: "entry", value: id }));
    return item;
  }

  function change(edit) {
    edit();
    sessionStorage.setItem(key, JSON.stringify([...ticks]));
    for (const box of boxes) box.checked = ticks.has(box.value);
    list.replaceChildren(...[...ticks].map(chip));
    list.hidden = clear.hidden = !ticks.size;
    status.hidden = true;
  }

  for (const box of boxes) {
    box.removeAttribute("name"); // The chips' fields are sent instead, in the order of ticking.
    box.addEventListener("change", () => change(() => (box.checked ? ticks.set(box.value, box.dataset.name) : ticks.delete(box.value))));
  }
  change(() => boxes.filter((box) => box.checked).forEach((box) => ticks.set(box.value, box.dataset.name)));
  addEventListener("pageshow", () => change(() => (ticks = stored())));
  clear.addEventListener("click", () => change(() => ticks.clear()));
  form.addEventListener("submit", (event) => {
    const compares = event.submitter?.value === "compare";
    if (compares ? ticks.size === 2 : ticks.size) return;
    event.preventDefault();
    status.textContent = compares ? `Tick exactly two rows to compare them. You have ticked ${ticks.size || "none"}.` : "Tick some rows first.";
    status.hidden = false;
  });
}

document.querySelectorAll("form[data-ticks]").forEach(keepTicks);
