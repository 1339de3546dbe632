// Reads a form, and says what is wrong with it beside the field that is to blame.

import { element, visible } from "./page.js";

// Empty fields are left out. Ticked boxes with a value make a list.
export function valuesOf(form) {
  const values = {};
  for (const field of form.elements) {
    if (!field.name || field.disabled || (field.type === "radio" && !field.checked)) continue;
    const text = field.type === "password" ? field.value : field.value.trim();
    if (field.type === "checkbox" && !field.hasAttribute("value")) values[field.name] = field.checked;
    else if (field.type === "checkbox") values[field.name] = [...(values[field.name] ?? []), ...(field.checked ? [text] : [])];
    else if (text) values[field.name] = field.type === "number" || "number" in field.dataset ? Number(text) : text;
  }
  return values;
}

export function clearErrors(form) {
  for (const note of form.querySelectorAll(".field-error, .problem")) note.remove();
  for (const field of form.elements) {
    field.removeAttribute("aria-invalid");
    field.removeAttribute("aria-describedby");
  }
}

let notes = 0;

// Takes messages by the field's name. One for no field of the form stands above its buttons.
export function showErrors(form, messages) {
  for (const [name, message] of Object.entries(messages)) {
    const field = [...form.elements].find((each) => name && each.name === name && each.type !== "hidden");
    const said = { id: `error-${++notes}`, role: "alert", textContent: visible(message) };
    if (field) {
      (field.closest(".field, fieldset") ?? field.parentElement).append(element("small", { ...said, className: "field-error" }));
      field.setAttribute("aria-invalid", "true");
      field.setAttribute("aria-describedby", said.id);
    } else {
      form.lastElementChild.before(element("p", { ...said, className: "problem" }));
    }
  }
  form.querySelector("[aria-invalid]")?.focus();
}

export function isFilledIn(form) {
  const unfit = [...form.elements].filter((field) => field.willValidate && !field.validity.valid);
  const reason = (field) => (field.validity.valueMissing ? "Fill this in." : (field.dataset.wrong ?? field.validationMessage));
  showErrors(form, Object.fromEntries(unfit.map((field) => [field.name, reason(field)])));
  return !unfit.length;
}
