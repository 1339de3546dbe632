// What every signed-in page needs. Text from a workspace only ever becomes textContent or a value.

import { rearranging } from "./clicks.js";
import { localizeTimes } from "./times.js";

export { refresh } from "./live.js";

const TOAST_MS = 5000;
const READING_MS_PER_CHARACTER = 80;
const CLOCK_MS = 20000;

export const { base, token } = document.body.dataset;

export class Refusal extends Error {
  constructor(status, body) {
    let reply = {};
    try {
      reply = JSON.parse(body);
    } catch {
      // A proxy answered, or nothing did.
    }
    super(reply.message ?? (status ? `The server answered ${status}.` : "The connection was lost."));
    this.status = status;
    this.reply = reply;
  }
}

export async function call(method, path, { json, headers } = {}) {
  const response = await fetch(`${base}/${path}`, {
    method,
    headers: { "X-CSRF-Token": token, ...(json && { "Content-Type": "application/json" }), ...headers },
    body: json && JSON.stringify(json),
  }).catch(() => Promise.reject(new Refusal(0, "")));
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response.status === 204 ? null : response.json();
}

// Spells out each control character, as the server does in what it renders.
export const visible = (text) =>
  text.replace(/(?![\t\n\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
    return { "\x1b": "\\e", "\r": "\\r" }[character] ?? `[U+${code}]`;
  });

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export function toast(message) {
  const note = element("p", { className: "toast", textContent: visible(message) });
  // An open dialog covers all that is outside it.
  (document.querySelector("dialog:modal") ?? document.getElementById("toasts")).append(note);
  setTimeout(() => note.remove(), Math.max(TOAST_MS, message.length * READING_MS_PER_CHARACTER));
}

// Browsers keep the clipboard from a page that came over plain HTTP. The reader then copies what is selected.
export async function copy(text, shownIn) {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  } catch {
    if (shownIn?.select) shownIn.select();
    else if (shownIn) getSelection().selectAllChildren(shownIn);
    toast("The browser did not let this page copy. Copy the text by hand.");
  }
}

// A new key stays in the page only while its dialog is open.
export function showKey({ name, key, snippet }) {
  const dialog = document.getElementById("new-key");
  const fill = (texts) => ["#key-name", "#key-text", "#key-snippet"].forEach((id, index) => (dialog.querySelector(id).textContent = texts[index] ?? ""));
  fill([name, key, snippet]);
  dialog.onclose = () => fill([]);
  dialog.showModal();
}

export function showProblem(message) {
  const problem = document.getElementById("problem");
  rearranging(() => {
    problem.textContent = visible(message);
    problem.hidden = !message;
    if (message) problem.scrollIntoView({ block: "nearest" });
  });
}

// Makes an event handler that shows what went wrong.
export const reporting = (action) => async (event) => {
  showProblem("");
  try {
    await action(event);
  } catch (error) {
    if (error.status === 401) location.reload();
    showProblem(error.message);
  }
};

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (menu === except) continue;
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }
}

addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus());
addEventListener("focusin", ({ target }) => target.matches("main") || closeMenus(target.closest(".menu")));
addEventListener("click", ({ target }) => {
  closeMenus(target.closest("summary")?.parentElement);
  const button = target.closest("button");
  if (!button) return;
  if ("opens" in button.dataset) document.getElementById(button.dataset.opens).showModal();
  if ("closes" in button.dataset) button.closest("dialog").close();
  if ("copy" in button.dataset) {
    const shown = button.closest(".snippet")?.querySelector("pre");
    copy(button.dataset.copy || shown.textContent, shown);
  }
}, { capture: true });

localizeTimes(document);
setInterval(() => localizeTimes(document), CLOCK_MS);
document.documentElement.classList.add("ready");
