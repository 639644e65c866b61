// A picture is named after its file, unless another name has been typed.

const name = document.querySelector("#pictures [name=name]");
const chooser = name.form.querySelector("[type=file]");
let suggested = "";

function suggest() {
  if (name.value === suggested) name.value = suggested = chooser.files[0]?.name ?? "";
}

chooser.addEventListener("change", suggest);
suggest(); // The file may have been chosen before this script came.
