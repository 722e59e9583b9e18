import { Connection } from "./connection.js";
import { Listening } from "./listening.js";
import { INPUT_RATE } from "./microphone.js";
import { upload } from "./pictures.js";
import { Playback } from "./playback.js";

export { UploadError } from "./pictures.js";
export const MAX_IMAGES = 4;
export const MAX_TEXT_CHARS = 4000;

const MAX_PENDING = 16;
// In a variable, because bundlers take `new URL("…", import.meta.url)` for a file to copy.
const HERE = import.meta.url;

const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

/** A conversation with a server: it joins the connection, playback and listening. */
export class Companion extends EventTarget {
  #url;
  #options;
  #connection;
  #playback;
  #listening;
  /** Requests that have no answer yet, by id. Each new socket gets them again. */
  #pending = new Map();
  /** Whether the answer to what was last said was stopped before it began. */
  #unwanted = false;
  #announced = "";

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
      hungUp: () => this.#playback.hungUp(),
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

  /** Browsers offer worklets, like microphones, only over HTTPS and on localhost. */
  static get canPlay() {
    return "AudioWorkletNode" in globalThis && isSecureContext;
  }

  get state() {
    const { status, fault } = this.#connection;
    const { speaker, paused, waiting, playing } = this.#playback;
    const { microphone, mode, talk } = this.#listening;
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

  /** Calls `listener` with each event of a type. Returns a function that stops it. */
  on(type, listener) {
    const handler = (event) => listener(event.detail);
    this.addEventListener(type, handler);
    return () => this.removeEventListener(type, handler);
  }

  /** Connects, or connects again with some fields of `hello` changed. */
  connect(changes = {}) {
    const differs = (key) => key in changes && changes[key] !== this.#options[key];
    const another = "conversation_id" in changes && (!changes.conversation_id || differs("conversation_id"));
    if (another || differs("user")) this.#forget();
    Object.assign(this.#options, changes);
    this.#connection.open();
  }

  /** Ends the connection and releases the audio devices. `connect` may follow. */
  close() {
    this.#forget();
    this.#connection.close();
    this.#playback.speaker.close();
  }

  /**
   * Starts a turn, now or once connected. Returns its request id. `images` are ids from `upload`.
   * A message sent again with its `requestId`, as after a reload, is never stored twice.
   */
  say(text, { context, images, requestId } = {}) {
    if ([...text].length > MAX_TEXT_CHARS) throw new RangeError(`text is over ${MAX_TEXT_CHARS} characters`);
    if (images && images.length > MAX_IMAGES) throw new RangeError(`a message holds at most ${MAX_IMAGES} images`);
    return this.#request({ type: "text", text, context, images }, requestId);
  }

  /** Has the last message answered again, in place of its reply. Returns the request id. */
  regenerate() {
    return this.#request({ type: "regenerate" });
  }

  /** Stores a picture, and resolves to its id for `say`. */
  upload(picture) {
    return upload(this.#url, this.#options, picture);
  }

  /** Answers a `tool_call` for a tool that has no `run`, with `{result}` or `{error}`. */
  answer(callId, outcome) {
    this.#connection.send({ ...outcome, type: "tool_result", call_id: callId });
  }

  /** Stops the reply at once, even before it has begun, and tells the server how much of it was heard. */
  interrupt() {
    this.#playback.interrupt();
    this.#unwanted = this.#asking;
    this.#stopUnwanted();
    this.#changed();
  }

  /** Call this in a tap or key press, and audio that comes later may play. */
  unlock() {
    if (this.#options.audio) this.#playback.speaker.unlock();
  }

  /** Opens the microphone. With "push" the utterance lasts until `stopListening`. */
  async listen(mode = "auto") {
    if (this.#connection.status === "closed") return false;
    // A change of mode takes a new socket, on which the server could not tell what was heard.
    if (mode === "push" || this.#options.listen !== mode) this.#playback.interrupt();
    return this.#listening.start(mode);
  }

  stopListening() {
    this.#listening.stop();
  }

  /** What to draw now: the mouth, the chunk being spoken and how much of it, the microphone's level. */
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

  #event(event) {
    if (!(event.type === "error" && event.fatal)) this.#pending.delete(event.request_id);
    this.#playback.event(event);
    if (event.type === "ready") {
      for (const message of this.#pending.values()) this.#connection.send(message);
      this.#stopUnwanted();
    }
    this.#listening.event(event);
    // The turn may have begun before the server was told, or only once the speech was transcribed.
    if (this.#unwanted) this.#playback.interrupt();
    this.#unwanted &&= this.#asking;
    this.#emit(event.type, event);
    if (event.type === "tool_call") this.#runTool(event);
    this.#playback.advance();
  }

  async #runTool(call) {
    const tool = this.#options.tools?.find(({ name }) => name === call.name);
    if (!tool?.run) return;
    try {
      this.answer(call.call_id, { result: await tool.run(call.arguments, call) });
    } catch (error) {
      this.answer(call.call_id, { error: error instanceof Error ? error.message : String(error) });
    }
  }

  #changed() {
    const { state } = this;
    const text = JSON.stringify(state);
    if (text === this.#announced) return;
    this.#announced = text;
    this.#emit("state", state);
  }

  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
