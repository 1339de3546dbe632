// The fleet console's pages.

import { enableActions } from "./actions.js";
import "./fleet_list.js";
import { keepCurrent, refresh, sayStale } from "./live.js";
import { call, reporting, showKey, showProblem, toast } from "./page.js";

const TYPING_MS = 150;

// Past days are read from Kubernetes, so they are fetched only when the reader asks.
const isLive = !document.querySelector("[data-on-request]");
const byId = (id) => document.getElementById(id);

// The address holds the search, so a refresh, a reload and a link all keep it.
function searchAsTyped(form) {
  let timer;
  function search() {
    const query = new URLSearchParams(location.search);
    query.delete("page");
    for (const [name, value] of new FormData(form)) value ? query.set(name, value) : query.delete(name);
    history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
    const failed = isLive ? sayStale : () => showProblem("execbay did not answer, so this is not what you chose. Choose again.");
    refresh().then(() => isLive || showProblem(""), failed);
  }
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_MS);
  });
}

function offerLifetimesOfTheTemplate(form) {
  function offer() {
    const longest = Number(form.querySelector("[name=template]:checked")?.dataset.longest || Infinity);
    const { ttl } = form.elements;
    for (const option of ttl.options) option.hidden = option.disabled = Number(option.value) > longest;
    if (Number(ttl.value) > longest) ttl.value = "";
  }
  form.addEventListener("change", offer);
  // The event comes before the fields are reset.
  form.addEventListener("reset", () => setTimeout(offer));
  offer();
}

enableActions();
document.addEventListener("done", ({ target, detail }) => target.matches("form") && (detail.key ? showKey(detail) : toast(`Made ${detail.name}.`)));
if (byId("new-workspace")) offerLifetimesOfTheTemplate(byId("new-workspace").querySelector("form"));
if (byId("search")) searchAsTyped(byId("search"));
byId("sign-out").onclick = reporting(async () => {
  await call("POST", "console/sign-out");
  location.assign("/console");
});
if (isLive) keepCurrent();
