// Questions in a dialog. Each has a dialog of its own and waits its turn, so an answer is never taken for another's.

import { settle } from "./clicks.js";
import { element, visible } from "./page.js";

let answered = Promise.resolve();

// Opens a dialog once those before it are answered.
export function inTurn(open) {
  const answer = answered.then(open);
  answered = answer.catch(() => {});
  return answer;
}

// Resolves to {button, text, choice, checked}, to false for the second button, or to null for Escape.
export const ask = (question) => inTurn(() => show(question));

function labelled(label, control, className = "") {
  const wrapper = element("label", { className });
  wrapper.append(...(className ? [control, label] : [label, control]));
  return wrapper;
}

// `text` asks for a line, `choices` for one of {label, options: [[value, name], …]}, and `check` for a tick.
// `more` names further buttons. `destroys` names the button, "yes" or "no", whose effect can't be undone.
function show({ title, note, verb, other = "Cancel", text, label = "Name", readOnly = false, optional = false, longest, choices, check, more = [], destroys }) {
  const line = element("input", { name: "text", value: text ?? "", required: !optional, readOnly, autocomplete: "off", autocapitalize: "none" });
  if (longest) line.maxLength = longest;
  const choice = element("select", { name: "choice" });
  choice.append(...(choices?.options ?? []).map(([value, name]) => new Option(visible(name), value)));
  const tick = element("input", { type: "checkbox" });
  const yes = element("button", { value: "yes", textContent: verb, className: destroys === "yes" ? "primary danger" : "primary" });
  const no = element("button", { value: "no", textContent: other, formNoValidate: true, className: destroys === "no" ? "danger" : "" });
  const buttons = element("div", { className: "buttons" });
  const others = more.map((name) => element("button", { value: name, textContent: name }));
  buttons.append(yes, no, ...others);

  const form = element("form", { method: "dialog" });
  form.append(element("h2", { textContent: visible(title) }));
  if (note) form.append(element("p", { className: "muted", textContent: visible(note) }));
  if (text !== undefined) form.append(labelled(label, line));
  if (choices) form.append(labelled(choices.label, choice));
  if (check) form.append(labelled(check, tick, "check"));
  form.append(buttons);
  const dialog = element("dialog", { id: "question", ariaLabel: visible(title) });
  dialog.append(form);
  document.body.append(dialog);

  dialog.showModal();
  if (text !== undefined) line.select();
  if (destroys) for (const button of [{ yes, no }[destroys], ...others]) settle(button);
  if (destroys === "yes") no.focus();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      const button = dialog.returnValue;
      resolve(button ? button !== "no" && { button, text: line.value, choice: choice.value, checked: tick.checked } : null);
    });
  });
}
