// Keeps the parts of a page that have the class "live" and an id as the server has them.

import { isAiming, rearranging } from "./clicks.js";
import { morph } from "./morph.js";
import { localizeTimes } from "./times.js";

const PATIENCE_MS = 8000;
const LONGEST_PAUSE_MS = 5000;

const stale = document.getElementById("stale");
const liveIds = () => [...document.querySelectorAll(".live[id]")].map((part) => part.id);
const rowsOf = (part) => [...part.querySelectorAll("li, tr")].map((row) => row.id).join();
let currentAt = new Date();
let asked = 0;
let applied = 0;

async function load(ids, { waitsForPointer }) {
  const turn = ++asked;
  const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  const html = await response.text();
  if (response.status >= 500 || response.status === 429) throw new Error(`The server answered ${response.status}.`);
  if (turn < applied) return;
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const pairs = ids.map((id) => [document.getElementById(id), fresh.getElementById(id)]).filter(([shown]) => shown);
  // The session has ended, or what the page was about is gone.
  if (pairs.some(([, part]) => !part)) return location.reload();
  currentAt = new Date();
  stale.hidden = true;
  if (waitsForPointer && isAiming() && pairs.some(([shown, part]) => rowsOf(shown) !== rowsOf(part))) return;
  applied = turn;
  localizeTimes(fresh);
  // A part inside another comes with it.
  const outermost = pairs.filter(([shown]) => !pairs.some(([other]) => other !== shown && other.contains(shown)));
  rearranging(() => outermost.forEach(([shown, part]) => morph(shown, part)));
  document.dispatchEvent(new Event("refreshed"));
}

// Brings the parts with these ids up to date now, or all live parts.
export const refresh = (...ids) => load(ids.length ? ids : liveIds(), { waitsForPointer: false });

export function sayStale() {
  const time = currentAt.toLocaleTimeString();
  stale.lastElementChild.textContent = `This page is stale: execbay has not answered since ${time}. Trying again…`;
  stale.hidden = false;
}

export async function keepCurrent(everyMs = 1000) {
  for (let pause = everyMs; ; ) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden || !liveIds().length) continue;
    try {
      await load(liveIds(), { waitsForPointer: true });
      pause = everyMs;
    } catch {
      sayStale();
      pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
    }
  }
}
