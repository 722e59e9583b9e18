import { chooseCodecs } from "./codecs.js";

/** @import { ClientMessage, Hello, HelloOptions, ServerMessage, State } from "./types.js" */
/**
 * @typedef {object} Owner
 * @property {() => Partial<Hello>} hello The fields that are not the app's to choose.
 * @property {(event: ServerMessage) => void} event
 * @property {(frame: ArrayBuffer) => void} audio
 * @property {() => void} hungUp A socket is gone, for any reason.
 * @property {() => void} lost It went without being asked to.
 * @property {() => void} ended No other will follow.
 * @property {() => void} changed
 */

const READY_TIMEOUT_MS = 15000;
const FIRST_RETRY_MS = 300;
const LAST_RETRY_MS = 8000;
const STABLE_MS = 5000;
const MAX_UNSENT_BYTES = 256 * 1024;

// After any other fatal error that names no wait, an app's own included, trying again would get
// the same answer, or would fight another window for the conversation.
const PASSING_ERRORS = new Set([
  "hello_required",
  "hook_failed",
  "internal",
  "overloaded",
  "rate_limited",
  "shutting_down",
  "too_many_connections",
  "unavailable",
]);

/** @param {HelloOptions} options */
export const tokenOf = async ({ token }) => (typeof token === "function" ? token() : token);

/** The socket. It says hello, and dials again for as long as that may help. */
export class Connection {
  /** @type {State["connection"]} */
  status = "closed";
  /** @type {State["fault"]} */
  fault = null;
  #url;
  #options;
  #owner;
  /** @type {WebSocket | null} */
  #socket = null;
  #attempts = 0;
  #readyAt = Infinity;
  #timer = 0;
  /** @type {AbortController | null} */
  #listeners = null;

  /** @param {string} url @param {HelloOptions} options @param {Owner} owner */
  constructor(url, options, owner) {
    this.#url = url;
    this.#options = options;
    this.#owner = owner;
  }

  open() {
    if (!this.#listeners) {
      const { signal } = (this.#listeners = new AbortController());
      // A socket can look open for minutes after its network has gone.
      addEventListener("offline", () => this.status === "ready" && this.#lost(), { signal });
      addEventListener("online", () => this.status === "reconnecting" && this.#dial(), { signal });
    }
    [this.status, this.#attempts] = ["connecting", 0];
    this.#dial();
  }

  close() {
    this.fault = null;
    this.#listeners?.abort();
    this.#listeners = null;
    this.#end();
  }

  /** Does nothing unless the connection is ready. @param {ClientMessage | ArrayBufferView<ArrayBuffer>} message */
  send(message) {
    if (this.status !== "ready" || !this.#socket) return;
    if (this.#socket.bufferedAmount > MAX_UNSENT_BYTES) return this.#lost();
    this.#socket.send(ArrayBuffer.isView(message) ? message : JSON.stringify(message));
  }

  #dial() {
    this.#hangUp();
    this.fault = null;
    const socket = (this.#socket = new WebSocket(this.#url));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.#greet(socket);
    socket.onclose = () => this.#lost();
    socket.onmessage = ({ data }) => (typeof data === "string" ? this.#event(JSON.parse(data)) : this.#owner.audio(data));
    this.#timer = setTimeout(() => this.#lost(), READY_TIMEOUT_MS);
    this.#owner.changed();
  }

  /** @param {WebSocket} socket */
  async #greet(socket) {
    let token, codecs;
    try {
      [token, codecs] = await Promise.all([tokenOf(this.#options), chooseCodecs(this.#options)]);
    } catch (error) {
      reportError(error);
      return socket.close();
    }
    if (socket === this.#socket) socket.send(JSON.stringify({ ...this.#options, ...this.#owner.hello(), ...codecs, type: "hello", token }));
  }

  /** @param {ServerMessage} event */
  #event(event) {
    if (event.type === "ready") {
      clearTimeout(this.#timer);
      Object.assign(this.#options, { conversation_id: event.conversation_id, greeting: false });
      [this.status, this.#readyAt] = ["ready", performance.now()];
    } else if (event.type === "error" && event.fatal) {
      this.fault = event;
      this.#lost();
    }
    this.#owner.event(event);
  }

  #hangUp() {
    clearTimeout(this.#timer);
    if (this.#socket) {
      this.#socket.onopen = this.#socket.onclose = this.#socket.onmessage = null;
      this.#socket.close();
    }
    this.#socket = null;
    this.#owner.hungUp();
  }

  #lost() {
    this.#hangUp();
    this.#owner.lost();
    const { code, retry_after_ms: waitMs } = this.fault ?? {};
    const renewable = code === "token_expired" && typeof this.#options.token === "function";
    const passing = !code || PASSING_ERRORS.has(code) || waitMs != null;
    if (!passing && !renewable) return this.#end();
    if (performance.now() - this.#readyAt > STABLE_MS) this.#attempts = 0;
    this.#readyAt = Infinity;
    // The random share keeps the clients of a node that died from all returning at once.
    const backOff = Math.min(LAST_RETRY_MS, FIRST_RETRY_MS * 2 ** this.#attempts++) * (0.5 + Math.random() / 2);
    this.#timer = setTimeout(() => this.#dial(), (waitMs ?? 0) + backOff);
    this.status = "reconnecting";
    this.#owner.changed();
  }

  #end() {
    this.#hangUp();
    this.status = "closed";
    this.#owner.ended();
  }
}
