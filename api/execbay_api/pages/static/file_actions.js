// What can be done to files and links. Each action gets a list of {url, name, type}; move and delete take many.

import { chooseFolder } from "./moving.js";
import { call, copy, toast } from "./page.js";
import { ask } from "./questions.js";

const NAMED_FAILURES = 5;
const LIFETIMES = { label: "Valid for", options: [[3600, "An hour"], [86400, "A day"], [604800, "A week"]] };

const folderUrl = document.getElementById("place")?.dataset.url;
export const urlInFolder = (path) => [folderUrl, ...path.split("/").map(encodeURIComponent)].filter(Boolean).join("/");
const named = (items) => (items.length === 1 ? items[0].name : `${items.length} items`);

// A path in JSON is text. The dot keeps a first name of ~ from meaning a home folder.
function asText(url) {
  try {
    return `./${decodeURIComponent(url)}`;
  } catch {
    throw new Error("That folder's name has bytes that are not text. Rename the folder first.");
  }
}

export function summary(failures, outcome) {
  const more = failures.length > NAMED_FAILURES ? [`And ${failures.length - NAMED_FAILURES} more.`] : [];
  return [`${failures.length} not ${outcome}.`, ...failures.slice(0, NAMED_FAILURES), ...more].join("\n");
}

// One that fails does not stop the rest.
async function forEach(items, outcome, work) {
  const failures = [];
  for (const item of items) {
    await work(item).catch((error) => {
      if (error.status === 401 || items.length === 1) throw error;
      failures.push(`${item.name}: ${error.message}`);
    });
  }
  if (failures.length) throw new Error(summary(failures, outcome));
}

// Asks whether to replace each name, until an answer is for all.
export function replacing() {
  let forAll;
  return async (name, areMore) => {
    if (forAll !== undefined) return forAll;
    const question = { title: `Replace ${name}?`, note: "A file of that name is already there.", verb: "Replace", destroys: "yes" };
    const answer = await ask(areMore ? { ...question, other: "Skip", more: ["Replace all", "Skip all"] } : question);
    forAll = { "Replace all": true, "Skip all": false }[answer?.button];
    return forAll ?? Boolean(answer);
  };
}

function checked(name) {
  if (name.includes("/") || ["", ".", ".."].includes(name.trim())) {
    throw new Error("A name can't be blank, contain a slash, or be . or ..");
  }
  return name;
}

async function askName(title, verb, text) {
  const answer = await ask({ title, verb, text });
  // The field drops a name's line breaks, which is no change of the user's.
  return answer && answer.text !== text.replace(/[\r\n]/g, "") && checked(answer.text);
}

const isTaken = (error) => error.reply?.error === "already_exists";
const sayTaken = (name) => (error) => Promise.reject(isTaken(error) ? new Error(`${name} already exists there.`) : error);

export async function makeFolder() {
  const name = await askName("New folder", "Create", "");
  if (name) await call("PUT", `files/${urlInFolder(name).replace(/^~/, "%7E")}/`, { headers: { "If-None-Match": "*" } });
}

export const actions = {
  async rename([{ url, name }]) {
    const renamed = await askName(`Rename ${name}`, "Rename", name);
    if (renamed) await call("PATCH", `files/${url}`, { json: { to: asText(urlInFolder(renamed)) } }).catch(sayTaken(renamed));
  },

  async move(items) {
    const chosen = await chooseFolder(`Move ${named(items)}`, folderUrl, items.map((item) => item.url));
    if (!chosen) return;
    const to = `${asText(chosen.url)}/${chosen.inside && `${checked(chosen.inside)}/`}`;
    const mayReplace = replacing();
    let moved = 0;
    await forEach(items, "moved", async (item) => {
      const move = (overwrite) => call("PATCH", `files/${item.url}`, { json: { to, overwrite } }).then(() => moved++);
      await move(false)
        .catch(async (error) => {
          if (!isTaken(error) || item.type !== "file") throw error;
          if (await mayReplace(item.name, item !== items.at(-1))) await move(true);
        })
        .catch(sayTaken(item.name));
    });
    if (moved) toast(`Moved ${moved === items.length ? named(items) : `${moved} of ${named(items)}`}.`);
  },

  async delete(items) {
    const folders = items.some((item) => item.type === "folder") ? "Everything in a folder goes too. " : "";
    if (await ask({ title: `Delete ${named(items)}?`, note: `${folders}This can't be undone.`, verb: "Delete", destroys: "yes" })) {
      await forEach(items, "deleted", ({ url, type }) => call("DELETE", `files/${url}?recursive=${type === "folder"}`));
    }
  },

  async share([{ url, name }]) {
    const note = "Anyone who has the link can download this file.";
    const answer = await ask({ title: `Share ${name}`, note, verb: "Make a link", choices: LIFETIMES });
    if (!answer) return;
    const link = await call("POST", "api/browser/share", { json: { path: asText(url), expires_in: Number(answer.choice) } });
    const until = `It works until ${new Date(link.expires_at).toLocaleString()}. You find it again under Links.`;
    // Browsers offer the clipboard only over HTTPS.
    const verb = navigator.clipboard ? "Copy" : "Done";
    const shown = { title: "Your link", note: until, label: "Link", text: link.url, readOnly: true };
    const kept = await ask({ ...shown, verb, other: "Revoke", destroys: "no" });
    if (kept && navigator.clipboard) await copy(link.url);
    if (kept === false) await call("DELETE", `api/browser/share/${link.id}`);
  },

  async copy([{ shownIn }]) {
    const address = shownIn.querySelector("input");
    await copy(address.value, address);
  },

  async revoke([{ url: id, name }]) {
    const note = "It stops working at once. The file stays.";
    if (await ask({ title: `Revoke the link to ${name}?`, note, verb: "Revoke", destroys: "yes" })) {
      await call("DELETE", `api/browser/share/${id}`);
    }
  },
};
