// Buttons and forms with data-post, which send that path a POST and then bring the page up to date.
//
// data-value, data-json  the body: {"value": …}, or as written
// data-confirm           a question to ask first, with data-note and data-verb; data-destroys if it can't be undone
// data-done              what to say afterwards, unless the reply has a `message`
//
// Each then gets the event "done", whose `detail` is the reply.

import { clearErrors, isFilledIn, showErrors, valuesOf } from "./forms.js";
import { refresh, sayStale } from "./live.js";
import { call, reporting, toast } from "./page.js";
import { ask } from "./questions.js";

// A disabled button would lose the focus.
export async function whileBusy(button, work) {
  if (button.ariaBusy) return;
  button.ariaBusy = button.ariaDisabled = "true";
  try {
    await work();
  } finally {
    button.ariaBusy = button.ariaDisabled = null;
  }
}

// A page without live parts is one to judge, and never changes under the reader's eyes.
const update = () => (document.querySelector("main .live") ? refresh().catch(sayStale) : location.reload());

function announce(source, reply, done) {
  if (reply?.message ?? done) toast(reply?.message ?? done);
  source.dispatchEvent(new CustomEvent("done", { detail: reply, bubbles: true }));
}

async function press(button, prefix) {
  const { post, value, json, confirm, note, verb = button.textContent.trim(), destroys, done } = button.dataset;
  if (confirm && !(await ask({ title: confirm, note, verb, destroys: destroys === undefined ? undefined : "yes" }))) return;
  await whileBusy(button, async () => {
    announce(button, await call("POST", prefix + post, { json: json ? JSON.parse(json) : value && { value } }), done);
    await update();
  });
}

async function submit(form, prefix) {
  clearErrors(form);
  if (!isFilledIn(form)) return;
  let reply;
  try {
    reply = await call("POST", prefix + form.dataset.post, { json: valuesOf(form) });
  } catch (error) {
    if (error.status === 401) location.reload();
    return showErrors(form, error.reply?.fields ?? { "": error.message });
  }
  form.reset();
  form.closest("dialog")?.close();
  announce(form, reply, form.dataset.done);
  await update();
}

export function enableActions(prefix = "") {
  document.addEventListener("click", ({ target }) => {
    const button = target.closest("button[data-post]");
    if (button) reporting(() => press(button, prefix))();
  });
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!form.dataset.post) return;
    event.preventDefault();
    whileBusy(form.querySelector("button:not([type=button])"), () => submit(form, prefix));
  });
}
