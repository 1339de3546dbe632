// Makes an element like another with the fewest changes, so that focus, ticks, open menus and selected text stay.

// The reader or a script set these, and the server does not know of them.
const READERS_ATTRIBUTES = ["open", "aria-busy", "aria-disabled", "aria-invalid", "aria-describedby"];

const isSameThing = (shown, fresh) => shown.nodeName === fresh.nodeName && shown.id === fresh.id;

export function morph(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!isSameThing(shown, fresh)) return shown.replaceWith(fresh);
  if (shown.nodeType !== Node.ELEMENT_NODE) return morphText(shown, fresh.data);
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (READERS_ATTRIBUTES.includes(name)) continue;
    const value = fresh.getAttribute(name);
    if (value === null) shown.removeAttribute(name);
    else if (value !== shown.getAttribute(name)) shown.setAttribute(name, value);
  }
  morphChildren(shown, fresh);
}

function morphText(shown, text) {
  if (text.startsWith(shown.data)) shown.appendData(text.slice(shown.length));
  else shown.data = text;
}

// A button is never made into one that does something else, since a key may be on its way to it.
const keyOf = (node) => `${node.nodeName} ${node.id || actionIn(node)}`;
function actionIn(node) {
  const button = node.matches?.("li, tr") ? node.querySelector("[data-post]") : node;
  const { post, act, value, json } = button?.dataset ?? {};
  return [node.dataset?.url, post, act, value, json, node.matches?.("details") && node.className].join();
}

const isSpace = (node) => node.nodeType === Node.TEXT_NODE && !node.data.trim();

function morphChildren(shown, fresh) {
  // To move a node would take its focus and selection. So the white space between nodes is made anew instead.
  for (const space of [...shown.childNodes].filter(isSpace)) space.remove();
  const unused = Map.groupBy(shown.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((child) => [!isSpace(child) && unused.get(keyOf(child))?.shift(), child]);
  for (const gone of [...unused.values()].flat()) gone.remove();
  let next = shown.firstChild;
  for (const [kept, child] of pairs) {
    if (kept && kept === next) next = next.nextSibling;
    else shown.insertBefore(kept || child, next);
    if (kept) morph(kept, child);
  }
}
