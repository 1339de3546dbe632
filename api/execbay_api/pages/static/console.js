import { call, refresh, reporting, showProblem } from "./page.js";

const REFRESH_MS = 1000;
const OFFLINE = "The console can't reach execbay, so what it shows may be outdated.";

async function update() {
  const wasOffline = document.getElementById("problem").textContent === OFFLINE;
  try {
    await refresh(...[...document.querySelectorAll(".live")].map((part) => part.id));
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
  try {
    await call("POST", `console/${button.dataset.post}`);
  } finally {
    await update();
  }
});

document.addEventListener("click", ({ target }) => target.dataset.post && act(target));
document.getElementById("sign-out").onclick = reporting(async () => {
  await call("POST", "console/sign-out");
  location.reload();
});

setTimeout(keepCurrent, REFRESH_MS);
