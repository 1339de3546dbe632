// Wires the file browser's pages. Only one that waits for its files asks again, so none keeps a workspace awake.

import { actions, makeFolder } from "./file_actions.js";
import { keepCurrent, refresh, sayStale } from "./live.js";
import { base, call, reporting } from "./page.js";
import { enableUploads } from "./uploads.js";

const SEARCH_MS = 250;
const OVERDUE_MS = 60000;

const byId = (id) => document.getElementById(id);
const ticks = () => [...document.querySelectorAll(".files tbody .pick input")];
const pickedRows = () => ticks().filter((tick) => tick.checked).map((tick) => tick.closest("tr"));
const update = () => byId("listing") && refresh("listing", "order").catch(sayStale);

function showSelection() {
  const count = pickedRows().length;
  byId("picked").hidden = !count;
  byId("picked").querySelector("strong").textContent = `${count} selected`;
  const all = byId("pick-all");
  if (all) Object.assign(all, { checked: count > 0 && count === ticks().length, indeterminate: count > 0 && count < ticks().length });
}

function enableSearch(form) {
  let timer;
  function search() {
    clearTimeout(timer);
    // By hand, since URLSearchParams would spoil a folder's name that is not UTF-8.
    const kept = location.search.slice(1).split("&").filter((field) => !/^(search=|after=|$)/.test(field));
    const text = form.elements.search.value.trim();
    if (text) kept.push(`search=${encodeURIComponent(text)}`);
    history.replaceState(null, "", `?${kept.join("&")}`);
    update();
  }
  form.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, SEARCH_MS);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    search();
  };
}

function enableFolder() {
  enableUploads(update);
  enableSearch(byId("search"));
  byId("new-folder").onclick = reporting(() => makeFolder().finally(update));
  document.addEventListener("change", ({ target }) => {
    if (target.id === "pick-all") for (const tick of ticks()) tick.checked = target.checked;
    showSelection();
  });
  document.addEventListener("refreshed", showSelection);
  showSelection();
}

function explainIfBroken(image) {
  image.decode().catch(() => {
    image.parentElement.hidden = !image.naturalWidth;
    byId("no-picture").hidden = Boolean(image.naturalWidth);
  });
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-action]");
  if (!button) return;
  const subjects = button.closest("#picked") ? pickedRows() : [button.closest("[data-name]")];
  const items = subjects.map((each) => ({ ...each.dataset, shownIn: each }));
  reporting(() => actions[button.dataset.action](items).finally(update))();
});

byId("sign-out").onclick = reporting(async () => {
  await call("POST", "api/browser/sign-out");
  location.assign(`${base}/`);
});

if (byId("waking")) {
  keepCurrent();
  setTimeout(() => (byId("overdue").hidden = false), OVERDUE_MS);
}
if (byId("search")) enableFolder();
document.querySelectorAll(".picture img").forEach(explainIfBroken);
