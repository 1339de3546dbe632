import { call, refresh, reporting, showProblem } from "./page.js";

const REFRESH_MS = 1500;
const OFFLINE = "The console can't reach execbay, so what it shows may be outdated.";

// Drawn by CSS, so that the ticking does not make the page differ from the server's.
const countdown = new CSSStyleSheet();
document.adoptedStyleSheets = [countdown];

function tick() {
  const stopAt = Number(document.getElementById("time-left").dataset.stopAt);
  const left = Math.max(0, Math.floor(stopAt - Date.now() / 1000));
  const parts = [[Math.floor(left / 3600), "h"], [Math.floor(left / 60) % 60, "m"]].filter(([count]) => count);
  const text = [...parts, [left % 60, "s"]].flat().join("");
  countdown.replaceSync(`[data-stop-at]::after { content: "${text}"; }`);
}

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

tick();
setInterval(tick, 250);
setTimeout(keepCurrent, REFRESH_MS);
