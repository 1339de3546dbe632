// What every signed-in page needs. Text from a workspace only ever becomes textContent or a value.

import { rearranging } from "./clicks.js";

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
  }
}

export async function call(method, path, { json, headers } = {}) {
  const response = await fetch(`${base}/${path}`, {
    method,
    headers: { "X-CSRF-Token": token, ...(json && { "Content-Type": "application/json" }), ...headers },
    body: json && JSON.stringify(json),
  });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response.status === 204 ? null : response.json();
}

export function showProblem(message) {
  const problem = document.getElementById("problem");
  rearranging(() => {
    problem.textContent = message;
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

export function localizeTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const isToday = moment.toDateString() === new Date().toDateString();
    const isNear = Math.abs(moment - Date.now()) < 2 * 86400e3;
    const style = { dateStyle: isToday ? undefined : "medium", timeStyle: isNear ? "short" : undefined };
    time.textContent = moment.toLocaleString([], style);
    time.title = moment.toLocaleString();
  }
}

// Replaces parts of the page with their present state.
export async function refresh(...ids) {
  const response = await fetch(location.href);
  const html = await response.text();
  if (response.status >= 500) throw new Refusal(response.status, html);
  const fresh = new DOMParser().parseFromString(html, "text/html");
  localizeTimes(fresh);
  const parts = ids.map((id) => fresh.getElementById(id));
  if (parts.includes(null)) return location.reload();
  rearranging(() => {
    for (const part of parts) {
      const shown = document.getElementById(part.id);
      if (!shown.isEqualNode(part)) shown.replaceWith(part);
    }
  });
}

localizeTimes(document);
document.documentElement.classList.add("ready");
