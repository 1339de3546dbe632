// The terminal's page. What a program prints can change the terminal's screen, and nothing around it.

import { whileBusy } from "./actions.js";
import { refresh, sayStale } from "./live.js";
import { call, element, reporting, visible } from "./page.js";
import { ask } from "./questions.js";
import { Link } from "./terminal_link.js";
import { FitAddon } from "./xterm/addon-fit.js";
import { Terminal } from "./xterm/xterm.js";

const HYPERLINK = 8;
const TITLE_CHARACTERS = 200;
const RESIZE_MS = 100;
const STATES = { connecting: ["Connecting…", "orange"], connected: ["Connected", "green"], ended: ["Ended", ""] };

const [frame, screen, title, state, none, opener, closer, reader] = ["window", "screen", "title", "link", "none", "open", "close", "reader"].map(
  (id) => document.getElementById(id),
);
const tabs = () => [...document.querySelectorAll("#terminals a")];
const fit = new FitAddon();
let terminal;
let link;
let resizing;

function newTerminal() {
  const style = getComputedStyle(screen);
  const made = new Terminal({
    fontFamily: style.fontFamily,
    fontSize: 14,
    scrollback: 5000,
    minimumContrastRatio: 4.5,
    screenReaderMode: reader.checked,
    theme: { background: style.backgroundColor, foreground: style.color },
  });
  // A link's words could say one place and lead to another, so they stay words.
  made.parser.registerOscHandler(HYPERLINK, () => true);
  made.onTitleChange((text) => (title.textContent = visible(text.slice(0, TITLE_CHARACTERS))));
  made.onData((text) => link?.type(new TextEncoder().encode(text)));
  made.onBinary((text) => link?.type(Uint8Array.from(text, (character) => character.charCodeAt(0))));
  made.onResize(() => link?.resize());
  made.attachCustomKeyEventHandler((event) => {
    if (!(event.shiftKey && event.key === "Escape")) return true;
    // xterm.js drops composed text for as long as it believes that a key is down.
    if (event.type === "keyup") (opener.disabled ? reader : opener).focus();
    return false;
  });
  made.loadAddon(fit);
  made.open(screen);
  return made;
}

function showState(name, why = "") {
  const [label, colour] = STATES[name];
  state.replaceChildren(visible(why), " ", element("span", { className: `badge ${colour}`, textContent: label }));
  closer.hidden = name === "ended";
  terminal.options.disableStdin = name !== "connected";
}

function markTab() {
  for (const tab of tabs()) tab.ariaCurrent = tab.dataset.id === link?.id ? "page" : null;
}

function join(id) {
  link?.leave();
  terminal?.dispose();
  link = terminal = undefined;
  frame.hidden = closer.hidden = !id;
  none.hidden = Boolean(id);
  title.textContent = "";
  history.replaceState(null, "", id ? `#${id}` : location.pathname);
  if (id) {
    terminal = newTerminal();
    fit.fit();
    link = new Link(terminal, id, showState);
    terminal.focus();
  }
  markTab();
}

opener.onclick = reporting(() =>
  whileBusy(opener, async () => {
    join((await call("POST", "console/terminals")).id);
    await refresh().catch(sayStale);
  }),
);
closer.onclick = reporting(async () => {
  const { id } = link;
  if (!(await ask({ title: "Close this terminal?", note: "What runs in it ends.", verb: "Close", destroys: "yes" }))) return;
  await call("POST", `console/terminals/${encodeURIComponent(id)}/close`);
  await refresh().catch(sayStale);
  join(tabs().at(-1)?.dataset.id);
});
reader.onchange = () => (terminal.options.screenReaderMode = reader.checked);
frame.addEventListener("click", ({ target }) => {
  if (!target.dataset.key) return;
  terminal.input(String.fromCharCode(target.dataset.key));
  terminal.focus();
});
addEventListener("hashchange", () => location.hash !== "#main" && join(location.hash.slice(1)));
document.addEventListener("refreshed", markTab);
// Keys wait behind each new size, and a window that is dragged has many.
new ResizeObserver(() => {
  clearTimeout(resizing);
  resizing = setTimeout(() => terminal && fit.fit(), RESIZE_MS);
}).observe(screen);

join((tabs().find((tab) => tab.hash === location.hash) ?? tabs().at(-1))?.dataset.id);
