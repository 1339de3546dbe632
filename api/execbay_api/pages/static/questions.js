// The file browser's dialog. It shows one question at a time, so an answer is never taken for another's.

import { settle } from "./clicks.js";

const dialog = document.getElementById("question");
let answered = Promise.resolve();

// Resolves to the form's values, to false for the second button, or to null for Escape.
export function ask(question) {
  const answer = answered.then(() => show(question));
  answered = answer.catch(() => {});
  return answer;
}

// `destroys` names the button, "yes" or "no", whose effect can't be undone.
function show({ title, note = "", verb, text, other = "Cancel", choice = false, readOnly = false, destroys }) {
  const fields = dialog.querySelector("form").elements;
  const button = (value) => dialog.querySelector(`button[value=${value}]`);
  dialog.querySelector("h2").textContent = title;
  Object.assign(dialog.querySelector("p"), { textContent: note, hidden: !note });
  button("yes").textContent = verb;
  button("no").textContent = other;
  Object.assign(fields.text, { value: text ?? "", hidden: text === undefined, disabled: text === undefined, readOnly });
  fields.text.ariaLabel = readOnly ? "Link" : "Name";
  fields.choice.hidden = !choice;
  dialog.returnValue = "";
  dialog.showModal();
  fields.text.select();
  if (destroys) settle(button(destroys));
  if (destroys === "yes") button("no").focus();
  return new Promise((resolve) => {
    const answer = () => ({ text: fields.text.value, choice: fields.choice.value });
    dialog.addEventListener("close", () => resolve({ yes: answer(), no: false }[dialog.returnValue] ?? null), { once: true });
  });
}
