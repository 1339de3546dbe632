// Uploads, one file at a time, under one bar for them all. A file is replaced only once all of it has come.

import { replacing, summary, urlInFolder } from "./file_actions.js";
import { Refusal, base, call, reporting, showProblem, toast, token, visible } from "./page.js";

// What a file counts for beyond its bytes, so that the bar also moves for many small ones.
const OVERHEAD_BYTES = 32 * 1024;
const CUT = "The connection broke before the file was confirmed. No part of a file is ever kept.";

const byId = (id) => document.getElementById(id);
const weightOf = ({ file }) => (file?.size ?? 0) + OVERHEAD_BYTES;
const files = (count) => `${count} ${count === 1 ? "file" : "files"}`;
const warn = (event) => event.preventDefault();

// Of what is being uploaded. What is dropped meanwhile joins it.
let batch = null;

function showTray(title, name, isRunning) {
  byId("upload-count").textContent = title;
  byId("upload-name").textContent = visible(name);
  byId("uploads").hidden = false;
  byId("uploads").querySelector("progress").hidden = byId("stop-uploads").hidden = !isRunning;
  byId("retry-uploads").hidden = byId("close-uploads").hidden = isRunning;
}

function showProgress(item, sent) {
  showTray(`Uploading ${Math.min(batch.filesDone + 1, batch.files)} of ${files(batch.files)}`, item.path, true);
  byId("uploads").querySelector("progress").value = (batch.weightDone + sent) / batch.weight;
}

// fetch can't report an upload's progress. Resolves to false if it was stopped.
function put(url, item, headers) {
  return new Promise((resolve, reject) => {
    const request = (batch.request = new XMLHttpRequest());
    request.open("PUT", `${base}/files/${url}`);
    for (const header of Object.entries({ "X-CSRF-Token": token, ...headers })) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => showProgress(item, event.loaded);
    request.onabort = () => resolve(false);
    request.onerror = () => reject(new Error(CUT));
    request.onload = () => (request.status < 300 ? resolve(true) : reject(new Refusal(request.status, request.responseText)));
    request.send(item.file);
  });
}

// Resolves to whether a file was stored.
async function uploadOne(item) {
  const url = urlInFolder(item.path).replace(/^~/, "%7E");
  if (!item.file) return call("PUT", `files/${url}/`).then(() => false);
  const found = await fetch(`${base}/files/${url}`, { method: "HEAD", headers: { "X-CSRF-Token": token } }).catch(() =>
    Promise.reject(new Refusal(0, "")),
  );
  if (found.ok && !(await batch.mayReplace(item.path, batch.filesDone + 1 < batch.files))) return false;
  return !batch.isStopped && put(url, item, found.ok ? {} : { "If-None-Match": "*" });
}

async function drain() {
  const failed = [];
  let stored = 0;
  for (const item of batch.items) {
    if (batch.isStopped) break;
    showProgress(item, 0);
    try {
      stored += await uploadOne(item);
    } catch (error) {
      if (error.status === 401) throw error;
      failed.push({ ...item, message: error.message });
    }
    batch.weightDone += weightOf(item);
    batch.filesDone += Boolean(item.file);
  }
  const count = `${stored === batch.files ? "" : `${stored} of `}${files(batch.files)}`;
  if (!failed.length) toast(`${batch.isStopped ? "Stopped. " : ""}Uploaded ${count}.`);
  return failed;
}

async function upload(items, update) {
  if (!items.length) return;
  const isRunning = batch !== null;
  batch ??= { items: [], files: 0, filesDone: 0, weight: 0, weightDone: 0, mayReplace: replacing() };
  // An answer for all is for the files that were known when it was given.
  if (isRunning) batch.mayReplace = replacing();
  for (const item of items) {
    batch.items.push(item);
    batch.files += Boolean(item.file);
    batch.weight += weightOf(item);
  }
  if (isRunning) return;
  addEventListener("beforeunload", warn);
  const failed = await drain().finally(() => {
    batch = null;
    byId("uploads").hidden = true;
    removeEventListener("beforeunload", warn);
  });
  if (failed.length) {
    showProblem(summary(failed.map(({ path, message }) => `${path}: ${message}`), "uploaded"));
    showTray(`${failed.length} not uploaded`, "", false);
    byId("retry-uploads").onclick = reporting(() => upload(failed, update));
  }
  await update();
}

// Yields each path with its file, or with none for a folder.
async function* walk(entry, path = entry.name) {
  if (entry.isFile) return yield { path, file: await new Promise((...settle) => entry.file(...settle)) };
  yield { path };
  const reader = entry.createReader();
  for (let some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
    for (const child of some) yield* walk(child, `${path}/${child.name}`);
  }
}

async function dropped(transfer) {
  // The items can be read only until the handler first waits.
  const sources = [...transfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()])
    .map(([entry, file]) => (entry ? walk(entry) : [{ path: file.name, file }]));
  const items = [];
  for (const source of sources) for await (const item of source) items.push(item);
  return items;
}

// `update` brings the listing up to date.
export function enableUploads(update) {
  byId("upload").onclick = () => byId("chosen").click();
  byId("chosen").onchange = reporting(({ target }) => {
    const items = [...target.files].map((file) => ({ path: file.name, file }));
    target.value = "";
    return upload(items, update);
  });
  byId("stop-uploads").onclick = () => {
    batch.isStopped = true;
    batch.request?.abort();
  };
  byId("close-uploads").onclick = () => (byId("uploads").hidden = true);
  document.ondragover = (event) => {
    event.preventDefault();
    byId("drop-hint").hidden = !event.dataTransfer.types.includes("Files");
  };
  document.ondragleave = (event) => event.relatedTarget || (byId("drop-hint").hidden = true);
  document.ondrop = reporting(async (event) => {
    event.preventDefault();
    byId("drop-hint").hidden = true;
    await upload(await dropped(event.dataTransfer), update);
  });
}
