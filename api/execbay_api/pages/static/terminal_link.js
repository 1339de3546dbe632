// Joins a terminal on the page to its shell, and again after each break, from the byte at which it broke.

import { base } from "./page.js";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;
// The server gives a sign of life every 15 seconds.
const SILENCE_MS = 40000;
const MESSAGE_BYTES = 32 * 1024;
const REPORT_BYTES = 32 * 1024;

export class Link {
  #socket;
  #timer;
  #pause = FIRST_PAUSE_MS;
  // Of the output: how far it has come, been drawn and been reported as drawn, and where its replay ends.
  #offset;
  #shown = 0;
  #reported = 0;
  #liveFrom = Infinity;

  // `onState` gets "connecting", "connected", or "ended" and why.
  constructor(terminal, id, onState) {
    Object.assign(this, { terminal, id, onState });
    this.#connect();
  }

  // A replay holds old questions to the terminal, and its answers would be typed into the shell.
  type(bytes) {
    if (this.#shown < this.#liveFrom) return;
    for (let at = 0; at < bytes.length; at += MESSAGE_BYTES) this.#send(bytes.subarray(at, at + MESSAGE_BYTES));
  }

  resize() {
    const [cols, rows] = [this.terminal.cols, this.terminal.rows].map((size) => Math.min(size, 1000));
    this.#send(JSON.stringify({ cols, rows }));
  }

  leave() {
    clearTimeout(this.#timer);
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
  }

  #connect() {
    const url = new URL(`${base}/console/terminals/${encodeURIComponent(this.id)}/socket`, location.origin.replace("http", "ws"));
    if (this.#offset !== undefined) url.searchParams.set("offset", this.#offset);
    this.onState("connecting");
    this.#socket = Object.assign(new WebSocket(url), { binaryType: "arraybuffer" });
    this.#socket.onclose = () => this.#retry();
    this.#socket.onmessage = ({ data }) => {
      this.#expectSign();
      if (typeof data === "string") this.#heed(JSON.parse(data));
      else this.#draw(new Uint8Array(data));
    };
    this.#expectSign();
  }

  #expectSign() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#retry(), SILENCE_MS);
  }

  #retry() {
    this.leave();
    this.onState("connecting");
    this.#timer = setTimeout(() => this.#connect(), this.#pause);
    this.#pause = Math.min(2 * this.#pause, LONGEST_PAUSE_MS);
  }

  #heed({ offset, live_from: liveFrom, ended }) {
    if (ended) {
      this.leave();
      return this.onState("ended", ended);
    }
    if (offset !== undefined) this.#offset = this.#shown = offset;
    if (liveFrom !== undefined) {
      this.#liveFrom = liveFrom;
      this.#pause = FIRST_PAUSE_MS;
      this.resize();
      this.onState("connected");
    }
    this.#report();
  }

  #draw(bytes) {
    const end = (this.#offset += bytes.length);
    this.terminal.write(bytes, () => {
      this.#shown = Math.max(this.#shown, end);
      if (this.#shown - this.#reported >= REPORT_BYTES) this.#report();
    });
  }

  #report() {
    this.#send(JSON.stringify({ shown: (this.#reported = this.#shown) }));
  }

  #send(message) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(message);
  }
}
