import { Refusal, base, call, refresh, reporting, token } from "./page.js";
import { ask } from "./questions.js";

const element = (id) => document.getElementById(id);
const folderUrl = element("folder").dataset.url;
const urlInFolder = (path) => [folderUrl, ...path.split("/").map(encodeURIComponent)].filter(Boolean).join("/");

async function askName(title, verb, text) {
  const answer = await ask({ title, verb, text });
  // The field drops a name's line breaks, which is no change of the user's.
  if (!answer || answer.text === text.replace(/[\r\n]/g, "")) return null;
  if (answer.text.includes("/") || ["", ".", ".."].includes(answer.text.trim())) {
    throw new Error("A name can't be blank, contain a slash, or be . or ..");
  }
  return answer.text;
}

const actions = {
  async rename(url, name) {
    const renamed = await askName(`Rename ${name}`, "Rename", name);
    if (!renamed) return;
    await call("PATCH", `files/${url}`, { json: { to: decodeURIComponent(urlInFolder(renamed)) } });
  },
  async delete(url, name, type) {
    const note = `${type === "folder" ? "Everything in it goes too. " : ""}This can't be undone.`;
    if (await ask({ title: `Delete ${name}?`, note, verb: "Delete", destroys: "yes" })) {
      await call("DELETE", `files/${url}?recursive=${type === "folder"}`);
    }
  },
  async share(url, name) {
    const note = "Anyone who has the link can download this file.";
    const answer = await ask({ title: `Share ${name}`, note, verb: "Make a link", choice: true });
    if (!answer) return;
    const json = { path: decodeURIComponent(url), expires_in: Number(answer.choice) };
    const link = await call("POST", "api/browser/share", { json });
    const until = `It works until ${new Date(link.expires_at).toLocaleString()}.`;
    // Browsers offer the clipboard only over HTTPS.
    const verb = navigator.clipboard ? "Copy" : "Done";
    const shown = { title: "Your link", note: until, text: link.url, readOnly: true };
    const kept = await ask({ ...shown, verb, other: "Revoke", destroys: "no" });
    if (kept) await navigator.clipboard?.writeText(link.url);
    if (kept === false) await call("DELETE", `api/browser/share/${link.id}`);
  },
};

// fetch can't report an upload's progress.
function put(url, file, progress, cancel, headers) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", `${base}/files/${url}`);
    for (const header of Object.entries({ "X-CSRF-Token": token, ...headers })) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => (progress.value = event.loaded / (event.total || 1));
    request.onabort = resolve;
    cancel.onclick = () => request.abort();
    request.onloadend = () =>
      [200, 201].includes(request.status) ? resolve() : reject(new Refusal(request.status, request.responseText));
    request.send(file);
  });
}

async function uploadOne(path, file) {
  const url = urlInFolder(path);
  if (!file) return call("PUT", `files/${url}/`);
  const exists = (await fetch(`${base}/files/${url}`, { method: "HEAD", headers: { "X-CSRF-Token": token } })).ok;
  const question = { title: `Replace ${path}?`, note: "It is already here.", verb: "Replace", destroys: "yes" };
  if (exists && !(await ask(question))) return;
  const row = document.createElement("li");
  const progress = Object.assign(document.createElement("progress"), { value: 0 });
  const cancel = Object.assign(document.createElement("button"), { className: "quiet", textContent: "Stop" });
  row.append(Object.assign(document.createElement("span"), { className: "what name", textContent: path }), progress, cancel);
  element("uploads").append(row);
  element("uploads").hidden = false;
  try {
    await put(url, file, progress, cancel, exists ? {} : { "If-None-Match": "*" });
  } finally {
    row.remove();
    element("uploads").hidden = true;
  }
}

// Yields each path with its file, or with none for a folder.
async function* walk(entry, path = entry.name) {
  if (entry.isFile) return yield [path, await new Promise((...settle) => entry.file(...settle))];
  yield [path, null];
  const reader = entry.createReader();
  for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
    for (const child of batch) yield* walk(child, `${path}/${child.name}`);
  }
}

// One file at a time, also when more are dropped meanwhile. One that fails does not stop the rest.
let queue = Promise.resolve();
function upload(sources) {
  const warn = (event) => event.preventDefault();
  const done = queue.then(async () => {
    const failures = [];
    addEventListener("beforeunload", warn);
    try {
      for (const source of sources) {
        for await (const [path, file] of source) {
          await uploadOne(path, file).catch((error) => failures.push(`${path}: ${error.message}`));
        }
      }
    } finally {
      removeEventListener("beforeunload", warn);
    }
    await refresh("listing");
    if (failures.length) throw new Error(`${failures.length} not uploaded. ${failures.slice(0, 5).join(" ")}`);
  });
  queue = done.catch(() => {});
  return done;
}

element("folder").addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  if (!button) return;
  const row = button.closest("li");
  reporting(async () => {
    await actions[button.dataset.action](row.dataset.url, row.querySelector(".name").textContent, row.dataset.type);
    await refresh("listing");
  })();
});

element("new-folder").onclick = reporting(async () => {
  const name = await askName("New folder", "Create", "");
  if (!name) return;
  await call("PUT", `files/${urlInFolder(name)}/`, { headers: { "If-None-Match": "*" } });
  await refresh("listing");
});

element("upload").onclick = () => element("chosen").click();
element("chosen").onchange = reporting(({ target }) => {
  const files = [...target.files].map((file) => [file.name, file]);
  target.value = "";
  return upload([files]);
});

element("sign-out").onclick = reporting(async () => {
  await call("POST", "api/browser/sign-out");
  location.assign(`${base}/`);
});

document.ondragover = (event) => {
  event.preventDefault();
  element("drop-hint").hidden = !event.dataTransfer.types.includes("Files");
};
document.ondragleave = (event) => event.relatedTarget || (element("drop-hint").hidden = true);
document.ondrop = reporting((event) => {
  event.preventDefault();
  element("drop-hint").hidden = true;
  // The items can be read only until this handler returns.
  const sources = [...event.dataTransfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()])
    .map(([entry, file]) => (entry ? walk(entry) : [[file.name, file]]));
  return upload(sources);
});
