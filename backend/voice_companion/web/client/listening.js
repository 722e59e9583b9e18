import { encoderFor } from "./codecs.js";
import { SilenceGate } from "./gate.js";
import { FRAME_MS, Microphone } from "./microphone.js";

/** @import { Connection } from "./connection.js" */
/** @import { Speaker } from "./speaker.js" */
/** @import { ListenMode, ServerMessage } from "./types.js" */
/** @typedef {{ opened(mode: ListenMode): void, lost(): void, changed(): void }} Owner */
/** @typedef {Float32Array<ArrayBuffer> | "end"} Speech */

const MAX_BACKLOG_FRAMES = 3000 / FRAME_MS;
// People let go of the button while the last syllable is still in the capture buffers.
const RELEASE_TAIL_MS = 160;
// Opening a microphone can take long enough to lose a word, so it stays open between presses.
const MICROPHONE_LINGER_MS = 30000;

/** Decides when the microphone is open, and which of its audio goes to the server. */
export class Listening {
  /** @type {ListenMode | null} */
  mode = null;
  /** How far the user's utterance has come. @type {"no" | "speaking" | "sent"} */
  talk = "no";
  microphone;
  #speaker;
  #connection;
  #owner;
  #gate = new SilenceGate();
  /** @type {ReturnType<typeof encoderFor> | null} */
  #encoder = null;
  /** @type {Speech[]} */
  #backlog = [];
  #tailTimer = 0;
  #lingerTimer = 0;

  /** @param {Speaker} speaker @param {Connection} connection @param {Owner} owner */
  constructor(speaker, connection, owner) {
    this.#speaker = speaker;
    this.#connection = connection;
    this.#owner = owner;
    this.microphone = new Microphone(speaker, (samples) => this.#captured(samples), () => this.#microphoneChanged());
  }

  /** Resolves to whether the microphone is open. @param {ListenMode} mode */
  async start(mode) {
    if (this.mode && this.mode !== mode) this.stop();
    if (this.#tailTimer) this.#endUtterance();
    clearTimeout(this.#lingerTimer);
    if (this.mode !== mode) this.#gate = new SilenceGate();
    this.mode = mode;
    const open = await this.microphone.open();
    if (open && this.mode === mode) {
      this.#owner.opened(mode);
      if (mode === "push") this.talk = "speaking";
      else if (!this.microphone.cancelsAllEcho) this.#speaker.startLoopback();
    } else if (open && !this.mode) this.microphone.close();
    this.#owner.changed();
    return open;
  }

  stop() {
    const { mode } = this;
    this.mode = null;
    if (mode && this.microphone.status === "on") {
      if (mode === "push") {
        this.#tailTimer = setTimeout(() => this.#endUtterance(), RELEASE_TAIL_MS);
        this.#lingerTimer = setTimeout(() => this.microphone.close(), MICROPHONE_LINGER_MS);
      } else {
        this.#endUtterance();
        this.microphone.close();
      }
    }
    this.#owner.changed();
  }

  /** @param {ServerMessage} event */
  event(event) {
    if (event.type === "ready") {
      this.#encoder = encoderFor(event, (frame) => this.#connection.send(frame));
      for (const speech of this.#backlog.splice(0)) this.#send(speech);
    }
    if (event.type === "speech_started" && this.mode === "auto") this.talk = "speaking";
    const refused = event.type === "error" && !event.fatal && event.turn == null && event.code !== "cannot_resume";
    const over = (event.type === "transcript" && event.final) || event.type === "resume" || refused;
    if (over && this.mode !== "push") this.talk = "no";
  }

  hungUp() {
    this.#encoder?.close();
    this.#encoder = null;
  }

  forget() {
    [this.#backlog, this.talk] = [[], "no"];
  }

  /** Half an utterance would be answered as if it were whole, so the rest is dropped too. */
  lose() {
    const lost = this.talk !== "no";
    this.forget();
    if (lost) this.#owner.lost();
    this.#owner.changed();
  }

  #microphoneChanged() {
    if (!["on", "asking"].includes(this.microphone.status)) {
      if (this.mode && this.talk === "speaking") this.#endUtterance();
      this.mode = null;
      this.#speaker.stopLoopback();
    }
    this.#owner.changed();
  }

  /** @param {Float32Array<ArrayBuffer>} samples */
  #captured(samples) {
    const speaking = this.talk === "speaking";
    if (this.mode === "auto") for (const frame of this.#gate.feed(samples, speaking)) this.#send(frame);
    else if (speaking && (this.mode || this.#tailTimer)) this.#send(samples);
  }

  #endUtterance() {
    clearTimeout(this.#tailTimer);
    this.#tailTimer = 0;
    if (this.talk === "speaking") this.talk = "sent";
    this.#send("end");
    this.#owner.changed();
  }

  /** @param {Speech} speech */
  #send(speech) {
    if (!this.#encoder) {
      if (this.#connection.status === "connecting" && this.#backlog.length < MAX_BACKLOG_FRAMES) this.#backlog.push(speech);
      else this.lose();
    } else if (speech === "end") this.#encoder.flush(() => this.#connection.send({ type: "audio_end" }));
    else this.#encoder.feed(speech);
  }
}
