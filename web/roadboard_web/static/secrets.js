// Shows a new token, link or code. A reload would lose it, and any storage would let it outlive the page.

export async function showSecret(form, secret) {
  form.reset();
  const output = form.querySelector("output");
  output.value = secret;
  output.parentElement.hidden = false;
  await updateAround(form);
  output.nextElementSibling.focus();
}

// The form's section gets the new row and its Revoke, from the page as it is now.
async function updateAround(form) {
  const html = await fetch(location.href).then((response) => response.text()).catch(() => "");
  const page = new DOMParser().parseFromString(html, "text/html");
  const fresh = [...page.querySelectorAll("form[data-shows]")].find((each) => each.getAttribute("action") === form.getAttribute("action"));
  const section = form.closest("section");
  if (!fresh || !section) return;
  Object.assign(form.dataset, fresh.dataset);
  section.replaceWith(fresh.closest("section"));
  fresh.replaceWith(form);
}
