import { Connection } from "./connection.js";
import { Listening } from "./listening.js";
import { INPUT_RATE } from "./microphone.js";
import { upload } from "./pictures.js";
import { Playback } from "./playback.js";
import { ToolCalls } from "./tools.js";

/** @import { Companion as Api, Events, HelloOptions, Options, Regenerate, ServerMessage, State, UserText } from "./types.js" */

export { UploadError } from "./pictures.js";
export const MAX_IMAGES = 4;
export const MAX_TEXT_CHARS = 4000;

const MAX_PENDING = 16;
// In a variable, because bundlers take `new URL("…", import.meta.url)` for a file to copy.
const HERE = import.meta.url;

const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

/** Joins the connection, playback and listening. types.d.ts describes its members. @implements {Api} */
export class Companion extends EventTarget {
  #url;
  /** @type {HelloOptions} */
  #options;
  /** @type {Connection} */
  #connection;
  /** @type {Playback} */
  #playback;
  /** @type {Listening} */
  #listening;
  #calls = new ToolCalls((message) => this.#connection.send(message));
  /**
   * Requests that have no answer yet, by id. Each new socket gets them again.
   * @type {Map<string | undefined, UserText | Regenerate>}
   */
  #pending = new Map();
  /** Whether the answer to what was last said was stopped before it began. */
  #unwanted = false;
  #announced = "";

  /** @param {Options} options */
  constructor({ url = new URL("../../ws", HERE), ...options } = {}) {
    super();
    this.#url = new URL(url, location.href).href.replace(/^http/, "ws");
    const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    this.#options = { timezone, listen: "auto", audio: Companion.canPlay, ...options };
    const changed = () => this.#changed();
    this.#connection = new Connection(this.#url, this.#options, {
      hello: () => ({ input_sample_rate: INPUT_RATE, resumable: true, ...this.#playback.greet(this.#options.audio !== false) }),
      event: (event) => this.#event(event),
      audio: (frame) => this.#playback.audio(frame),
      hungUp: () => [this.#playback, this.#listening, this.#calls].forEach((part) => part.hungUp()),
      lost: () => this.#listening.lose(),
      ended: () => {
        this.#playback.end();
        this.#listening.microphone.close();
      },
      changed,
    });
    this.#playback = new Playback({
      send: (message) => this.#connection.send(message),
      began: (sentence) => this.#emit("sentence_started", sentence),
      changed,
    });
    this.#listening = new Listening(this.#playback.speaker, this.#connection, {
      opened: (mode) => {
        if (this.#options.listen === mode) return;
        this.#listening.lose();
        this.connect({ listen: mode });
      },
      lost: () => this.#emit("speech_lost", {}),
      changed,
    });
  }

  static get canPlay() {
    return "AudioWorkletNode" in globalThis && isSecureContext;
  }

  /** @returns {State} */
  get state() {
    const { status, fault } = this.#connection;
    const { speaker, paused, waiting, playing } = this.#playback;
    const { microphone, mode, talk } = this.#listening;
    /** @type {State["activity"]} */
    let activity = "idle";
    if (talk === "speaking" || paused) activity = "hearing";
    else if (speaker.sounding) activity = "speaking";
    else if ((this.#asking && !this.#unwanted) || waiting) activity = "thinking";
    return {
      connection: status,
      fault: status === "ready" ? null : fault,
      activity,
      playing,
      microphone: microphone.status,
      listen: mode,
      blocked: speaker.blocked,
      route: speaker.route,
    };
  }

  get muted() {
    return this.#playback.speaker.muted;
  }

  set muted(muted) {
    this.#playback.speaker.muted = muted;
  }

  /** @type {Api["on"]} */
  on(type, listener) {
    /** @param {Event} event */
    const handler = (event) => listener(/** @type {CustomEvent} */ (event).detail);
    this.addEventListener(type, handler);
    return () => this.removeEventListener(type, handler);
  }

  /** @type {Api["connect"]} */
  connect(changes = {}) {
    /** @param {keyof HelloOptions} key */
    const differs = (key) => key in changes && changes[key] !== this.#options[key];
    const another = "conversation_id" in changes && (!changes.conversation_id || differs("conversation_id"));
    if (another || differs("user")) this.#forget();
    Object.assign(this.#options, changes);
    this.#connection.open();
  }

  close() {
    this.#forget();
    this.#connection.close();
    this.#playback.speaker.close();
  }

  /** @type {Api["say"]} */
  say(text, { context, images, requestId } = {}) {
    if ([...text].length > MAX_TEXT_CHARS) throw new RangeError(`text is over ${MAX_TEXT_CHARS} characters`);
    if (images && images.length > MAX_IMAGES) throw new RangeError(`a message holds at most ${MAX_IMAGES} images`);
    return this.#request({ type: "text", text, context, images }, requestId);
  }

  /** @type {Api["regenerate"]} */
  regenerate() {
    return this.#request({ type: "regenerate" });
  }

  /** @type {Api["upload"]} */
  upload(picture) {
    return upload(this.#url, this.#options, picture);
  }

  /** @type {Api["answer"]} */
  answer(callId, outcome) {
    this.#calls.answer(callId, outcome);
  }

  interrupt() {
    this.#playback.interrupt();
    this.#unwanted = this.#asking;
    this.#stopUnwanted();
    this.#changed();
  }

  unlock() {
    if (this.#options.audio) this.#playback.speaker.unlock();
  }

  /** @type {Api["listen"]} */
  async listen(mode = "auto") {
    if (this.#connection.status === "closed") return false;
    // A change of mode takes a new socket, on which the server could not tell what was heard.
    if (mode === "push" || this.#options.listen !== mode) this.#playback.interrupt();
    return this.#listening.start(mode);
  }

  stopListening() {
    this.#listening.stop();
  }

  /** @type {Api["frame"]} */
  frame() {
    const { mode, microphone } = this.#listening;
    return { ...this.#playback.frame(), input: mode ? microphone.level : 0 };
  }

  get #asking() {
    return this.#pending.size > 0 || this.#listening.talk === "sent";
  }

  /** With no `played_ms`: if the request is refused, that would cut the reply before it. */
  #stopUnwanted() {
    if (this.#unwanted) this.#connection.send({ type: "interrupt" });
  }

  /** @param {UserText | Regenerate} fields */
  #request(fields, requestId = newId()) {
    if (this.#pending.size >= MAX_PENDING) throw new RangeError("too many messages are waiting to be sent");
    this.unlock();
    this.#playback.interrupt();
    this.#unwanted = false;
    const message = { ...fields, request_id: requestId };
    this.#pending.set(message.request_id, message);
    this.#connection.send(message);
    this.#changed();
    return message.request_id;
  }

  /** Leaves the conversation, so that nothing meant for it reaches another. */
  #forget() {
    this.#playback.forget();
    this.#pending.clear();
    this.#unwanted = false;
    this.#listening.forget();
  }

  /** @param {ServerMessage} event */
  #event(event) {
    if ("request_id" in event && !(event.type === "error" && event.fatal)) this.#pending.delete(event.request_id);
    this.#playback.event(event);
    if (event.type === "ready") {
      for (const message of this.#pending.values()) this.#connection.send(message);
      this.#stopUnwanted();
    }
    this.#listening.event(event);
    // The turn may have begun before the server was told, or only once the speech was transcribed.
    if (this.#unwanted) this.#playback.interrupt();
    this.#unwanted &&= this.#asking;
    if (event.type === "tool_call") this.#calls.take(event, this.#options.tools);
    this.#emit(event.type, event);
    this.#playback.advance();
  }

  #changed() {
    const { state } = this;
    const text = JSON.stringify(state);
    if (text === this.#announced) return;
    this.#announced = text;
    this.#emit("state", state);
  }

  /** @template {keyof Events} Type @param {Type} type @param {Events[Type]} detail */
  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
