// A picture is named after its file, unless another name has been typed.

const name = document.querySelector("#pictures [name=name]");
let suggested = "";

name.form.querySelector("[type=file]").addEventListener("change", ({ target }) => {
  if (name.value === suggested) name.value = suggested = target.files[0]?.name ?? "";
});
