// Small comforts for forms, which also work without them.

for (const form of document.querySelectorAll("form[data-keeps-fragment]")) {
  form.addEventListener("submit", () => (form.action = form.getAttribute("action").split("#")[0] + location.hash));
}

// Empty filters would only lengthen the address.
for (const form of document.querySelectorAll("form:not([method])")) {
  form.addEventListener("formdata", ({ formData }) => {
    const given = [...formData].filter(([, value]) => value);
    for (const name of new Set(formData.keys())) formData.delete(name);
    for (const [name, value] of given) formData.append(name, value);
  });
}

for (const button of document.querySelectorAll("button[data-copies]")) {
  button.addEventListener("click", () => {
    document.getElementById(button.dataset.copies).select();
    if (document.execCommand("copy")) button.textContent = "Copied"; // navigator.clipboard needs HTTPS
  });
}
