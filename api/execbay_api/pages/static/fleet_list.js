// Acts on the workspace of one row, or on all that are ticked.

import { whileBusy } from "./actions.js";
import { refresh, sayStale } from "./live.js";
import { call, reporting, showProblem, toast } from "./page.js";
import { ask } from "./questions.js";

const NAMED = 8;
const DONE = { start: "Starting", stop: "Stopping", suspend: "Suspended", resume: "Resumed", extend: "Extended", delete: "Deleted" };
const LENGTHS = [["3600", "An hour"], ["28800", "8 hours"], ["86400", "A day"], ["604800", "A week"], ["2592000", "30 days"]];

const bar = document.getElementById("picked");
const boxes = () => [...document.querySelectorAll("#listing tbody .pick input")];
const pickedRows = () => boxes().filter((box) => box.checked).map((box) => box.closest("tr"));
const takes = (action) => (row) => row.dataset.actions.split(" ").includes(action);
const namesOf = (rows) => rows.map((row) => row.dataset.name);
const counted = (names) => (names.length === 1 ? names[0] : `${names.length} workspaces`);
const listed = (names) => names.slice(0, NAMED).join(", ") + (names.length > NAMED ? ` and ${names.length - NAMED} more` : "");

function whatAStopLoses(rows) {
  const alike = [...Map.groupBy(rows, (row) => row.dataset.loss)];
  return alike.map(([loss, some]) => (alike.length > 1 ? `${listed(namesOf(some))}: ${loss}` : loss)).join("\n\n");
}

function questionFor(action, rows) {
  return {
    stop: { note: `${whatAStopLoses(rows)}\n\nAn agent's next call may start a stopped workspace. To keep one off, suspend it.`, destroys: "yes" },
    suspend: { note: `${whatAStopLoses(rows)}\n\nNo call starts a suspended workspace until you resume it.`, text: "", label: "Reason, which the agent is told (optional)", optional: true, longest: 200 },
    extend: { note: "No workspace lives longer than its template allows.", choices: { label: "By", options: LENGTHS } },
    delete: { note: "Commands end, and the files are deleted unless the template retains them. This can't be undone.", destroys: "yes" },
  }[action];
}

// Resolves to what the request needs besides the names, or to null if the owner has thought again.
async function confirmed(action, verb, rows) {
  const question = questionFor(action, rows);
  if (!question) return {};
  const names = namesOf(rows);
  const note = names.length > 1 ? `${listed(names)}\n\n${question.note}` : question.note;
  const answer = await ask({ ...question, title: `${verb} ${counted(names)}?`, verb, note });
  if (!answer) return null;
  return { suspend: { reason: answer.text }, extend: { seconds: Number(answer.choice) } }[action] ?? {};
}

// Gives the new ends, and names those that got less than was asked.
function newEnds(extended) {
  const all = Object.entries(extended).filter(([, each]) => each.ends_at);
  if (!all.length) return "";
  const ends = all.map(([, each]) => new Date(each.ends_at)).sort((a, b) => a - b);
  const [first, last] = [ends[0], ends.at(-1)].map((end) => end.toLocaleString([], { dateStyle: "medium", timeStyle: "short" }));
  const when = first === last ? `on ${first}` : `between ${first} and ${last}`;
  const caps = [...Map.groupBy(all.filter(([, each]) => each.cap), ([, each]) => each.cap)].map(([cap, some]) => {
    const who = all.length === 1 ? "That is" : `${listed(some.map(([name]) => name))} got`;
    return ` ${who} less than you chose, since the template allows a life of ${cap}.`;
  });
  return ` ${all.length === 1 ? "It now ends" : "They now end"} ${when}.${caps.join("")}`;
}

async function act(button) {
  const action = button.dataset.act;
  const own = button.closest("tr");
  const rows = own ? [own] : pickedRows().filter(takes(action));
  const details = await confirmed(action, button.textContent.trim(), rows);
  if (!details) return;
  await whileBusy(button, async () => {
    const path = `${document.getElementById("listing").dataset.path}/${action}`;
    const { done, refused, extended } = await call("POST", path, { json: { names: namesOf(rows), ...details } });
    if (done.length) toast(`${DONE[action]} ${counted(done)}.${newEnds(extended)}`);
    showProblem(Object.entries(refused).map(([name, cause]) => `Could not ${action} ${name}: ${cause}`).join("\n"));
    await refresh().catch(sayStale);
  });
}

function showPicked() {
  const rows = pickedRows();
  const count = document.getElementById("picked-count");
  bar.hidden = !rows.length;
  if (count.textContent !== `${rows.length} selected`) count.textContent = `${rows.length} selected`;
  for (const button of bar.querySelectorAll("[data-act]")) button.disabled = !rows.some(takes(button.dataset.act));
  const all = rows.length === boxes().length;
  Object.assign(document.getElementById("pick-all") ?? {}, { checked: all, indeterminate: rows.length > 0 && !all });
}

function pickAll(checked) {
  for (const box of boxes()) box.checked = checked;
  showPicked();
}

if (bar) {
  document.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-act]");
    if (button) reporting(() => act(button))();
  });
  document.addEventListener("change", ({ target }) => (target.id === "pick-all" ? pickAll(target.checked) : showPicked()));
  document.addEventListener("refreshed", showPicked);
  document.getElementById("pick-none").onclick = () => pickAll(false);
  showPicked();
}
