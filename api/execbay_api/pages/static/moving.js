// The dialog in which a folder is chosen.

import { call, element, visible } from "./page.js";
import { inTurn } from "./questions.js";

const FOLDERS = 200;

// Resolves to {url, inside}, where `inside` may name a new folder, or to null. The `excluded` are not offered.
export const chooseFolder = (title, start, excluded) => inTurn(() => show(title, start, excluded));

function show(title, start, excluded) {
  const dialog = document.getElementById("moving");
  const list = dialog.querySelector("ul");
  const { inside } = dialog.querySelector("form").elements;
  const note = (text) => element("li", { className: "muted", textContent: visible(text) });
  let current = null;
  let asked = 0;

  function row(name, url, isUp) {
    const item = dialog.querySelector("template").content.cloneNode(true);
    item.querySelectorAll(".icon")[Number(isUp)].remove();
    item.querySelector("bdi").textContent = visible(name);
    item.querySelector("button").onclick = () => open(url);
    return item;
  }

  function allowMove() {
    dialog.querySelector(".primary").disabled = current === null || (current === start && !inside.value);
  }

  async function open(url, cursor = "") {
    const turn = ++asked;
    const up = url ? [row("Up a folder", url.split("/").slice(0, -1).join("/"), true)] : [];
    current = null;
    allowMove();
    list.replaceChildren(note("Loading…"));
    let rows;
    try {
      const page = await call("GET", `files/${url && `${url}/`}?sort=name&limit=${FOLDERS}&cursor=${cursor}`);
      if (turn !== asked) return;
      const folders = page.entries.filter((entry) => entry.type === "folder");
      rows = folders
        .map((entry) => [entry.name, entry.href.slice("files/".length, -1)])
        .filter(([, each]) => !excluded.includes(each))
        .map(([name, each]) => row(name, each, false));
      if (page.next_cursor && folders.length === FOLDERS) {
        rows.push(row("More folders…", url, false));
        rows.at(-1).querySelector("button").onclick = () => open(url, page.next_cursor);
      }
      if (!rows.length) rows = [note("No folders in here.")];
      document.getElementById("moving-to").textContent = visible(["workspace", page.path].filter(Boolean).join("/"));
      current = url;
    } catch (error) {
      if (turn !== asked) return;
      if (error.status === 401) location.reload();
      rows = [note(error.message)];
    }
    list.replaceChildren(...up, ...rows);
    if (document.activeElement !== inside) list.querySelector("button")?.focus();
    allowMove();
  }

  dialog.querySelector("h2").textContent = visible(title);
  Object.assign(inside, { value: "", oninput: allowMove });
  dialog.returnValue = "";
  dialog.showModal();
  dialog.querySelector("[data-closes]").focus();
  open(start);
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes" ? { url: current, inside: inside.value } : null);
  });
}
