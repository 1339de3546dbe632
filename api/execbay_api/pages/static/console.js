import { call, refresh, reporting, showProblem } from "./page.js";

const REFRESH_MS = 1000;
const OFFLINE = "The console can't reach execbay, so what it shows may be outdated.";

async function update() {
  const parts = [...document.querySelectorAll(".live")].map((part) => part.id);
  if (!parts.length) return;
  const wasOffline = document.getElementById("problem").textContent === OFFLINE;
  try {
    await refresh(...parts);
    if (wasOffline) showProblem("");
  } catch {
    if (!wasOffline) showProblem(OFFLINE);
  }
}

async function keepCurrent() {
  if (!document.hidden) await update();
  setTimeout(keepCurrent, REFRESH_MS);
}

const act = reporting(async (button) => {
  button.disabled = true;
  const { post, value } = button.dataset;
  try {
    await call("POST", `console/${post}`, value && { json: { value } });
    // A page that the owner has to judge never changes under their eyes.
    if (!document.querySelector(".live")) location.reload();
  } finally {
    await update();
  }
});

document.addEventListener("click", ({ target }) => target.dataset.post && act(target));
document.getElementById("add-target")?.addEventListener("submit", reporting(async (event) => {
  event.preventDefault();
  const given = [...new FormData(event.target)].map(([name, text]) => [name, text.trim()]);
  const json = Object.fromEntries(given.filter(([, text]) => text));
  await call("POST", event.target.dataset.path, { json: { ...json, port: Number(json.port ?? 22) } });
  event.target.reset();
  await update();
}));
document.getElementById("sign-out").onclick = reporting(async () => {
  await call("POST", "console/sign-out");
  location.reload();
});

setTimeout(keepCurrent, REFRESH_MS);
