import { decoderFor } from "./codecs.js";
import { Reply } from "./reply.js";
import { Speaker } from "./speaker.js";

/** @import { ClientMessage, Frame, Ready, Sentence, ServerMessage } from "./types.js" */
/** @typedef {{ send(message: ClientMessage): void, began(sentence: Sentence): void, changed(): void }} Owner */

const PROGRESS_MS = 250;
const HEADER_BYTES = 8;
const TURN_OPENERS = new Set(["transcript", "emotion", "done"]);

/** Plays replies, and tells the server and the app how far it has come. */
export class Playback {
  speaker = new Speaker(() => this.advance());
  /** Held by the server, because someone may be speaking. */
  paused = false;
  #owner;
  /** @type {Ready | null} */
  #server = null;
  #voiced = true;
  /** The latest reply. @type {Reply | null} */
  #reply = null;
  /** The reply whose audio is queued, which may be an earlier one. @type {Reply | null} */
  #audible = null;
  /** @type {ReturnType<typeof decoderFor> | null} */
  #decoder = null;
  /** A reply that was stopped here. Each new socket is told, until the server has cut it. @type {Reply | null} */
  #cut = null;
  /** @type {{ at: number, sounding: boolean | null }} */
  #reported = { at: 0, sounding: null };

  /** @param {Owner} owner */
  constructor(owner) {
    this.#owner = owner;
  }

  get playing() {
    return this.#audible?.turn ?? null;
  }

  /** Whether more of a reply is to come, from the server or out of the decoder. */
  get waiting() {
    if (this.#audible && !this.speaker.blocked) return true;
    return Boolean(this.#reply && !this.#reply.done && !this.#reply.stopped);
  }

  /** Gets ready for a new socket, and returns what `hello` must say. @param {boolean} voiced */
  greet(voiced) {
    this.#voiced = voiced;
    const reply = this.#reply;
    if (reply) reply.resuming = null;
    if (!reply || reply.done || reply.stopped) return { resume: undefined };
    reply.resuming = { turn: reply.turn, index: reply.resumeIndex };
    if (reply === this.#audible) this.speaker.pause(true);
    return { resume: reply.resuming };
  }

  hungUp() {
    for (const reply of [this.#reply, this.#audible]) if (reply) reply.live = false;
    this.#hold(false);
  }

  end() {
    if (this.#reply) this.#reply.done = this.#reply.stopped = true;
    this.#silence();
  }

  forget() {
    this.interrupt();
    this.#reply = this.#cut = null;
  }

  interrupt() {
    for (const reply of new Set([this.#audible, this.#reply])) {
      if (!reply || reply.stopped || (reply.done && reply !== this.#audible)) continue;
      this.#cut = reply;
      this.#sendProgress("interrupt", reply);
      this.#stop(reply);
    }
  }

  /** @returns {Omit<Frame, "input">} */
  frame() {
    const { sounding, level, delayMs } = this.speaker;
    const { mouth, caption = null } = this.#audible?.at(Math.max(0, this.#audible.playedMs - delayMs)) ?? {};
    if (!sounding) return { mouth: { shape: "rest", open: 0 }, caption };
    return { mouth: mouth ?? { shape: "aa", open: Math.min(1, level * 5) }, caption };
  }

  /** @param {ServerMessage} event */
  event(event) {
    const turn = ("turn" in event ? event.turn : null) ?? -1;
    if (TURN_OPENERS.has(event.type) && turn > (this.#reply?.turn ?? -1)) this.#reply = new Reply(turn, this.#voiced);
    const reply = [this.#reply, this.#audible].find((known) => known && known.turn === turn);
    switch (event.type) {
      case "ready":
        this.#ready(event);
        break;
      case "speech_started":
        // The server cannot flush a reply that it sent over an earlier socket.
        if (this.#audible?.done && !this.#audible.live) this.#stop(this.#audible);
        break;
      case "emotion":
        if (reply?.resuming) this.#resumed(reply, reply.resuming.index);
        break;
      case "sentence":
        if (reply) reply.chunk(event.index).sentence = event;
        break;
      case "timing":
        if (reply) reply.chunk(event.index).timing = event;
        break;
      case "pause":
      case "resume":
        if (reply && !reply.stopped) this.#hold(event.type === "pause");
        break;
      case "flush":
        if (this.#cut?.turn === turn) this.#cut = null;
        if (reply) this.#stop(reply);
        break;
      case "done":
        if (reply) reply.done = true;
        break;
      case "error":
        if (event.code === "cannot_resume" && this.#reply?.resuming) {
          Object.assign(this.#reply, { resuming: null, done: true });
          this.#hold(false);
        }
    }
  }

  /** @param {ArrayBuffer} frame */
  audio(frame) {
    const header = new DataView(frame);
    const reply = this.#reply;
    if (!this.#server || reply?.turn !== header.getUint32(0, true) || reply.stopped) return;
    if (reply !== this.#audible) {
      const { paused } = this;
      this.#silence();
      this.#audible = reply;
      this.#hold(paused);
    }
    this.#decoder ??= decoderFor(this.#server, (samples, rate) => this.speaker.push(samples, rate));
    reply.addAudio(header.getUint32(4, true), this.#decoder.feed(frame.slice(HEADER_BYTES)));
    this.advance();
  }

  /** Acts on the speaker's clock, and on whatever has just arrived. */
  advance() {
    const audible = this.#audible;
    if (audible) {
      const { sounding, playedMs } = this.speaker;
      const drained = this.speaker.drained && !this.#decoder?.busy;
      const ended = audible.done && drained;
      audible.playedMs = drained ? audible.receivedMs : playedMs;
      const due = sounding !== this.#reported.sounding || performance.now() - this.#reported.at >= PROGRESS_MS;
      if (audible.live && (due || ended)) {
        this.#reported = { at: performance.now(), sounding };
        this.#sendProgress("played", audible);
      }
      if (ended) this.#silence();
    }
    for (const reply of [audible, this.#reply]) reply?.takeBegun().forEach((sentence) => this.#owner.began(sentence));
    this.#owner.changed();
  }

  /** @param {Ready} event */
  #ready(event) {
    this.#server = event;
    // Turn numbers start again if the conversation was deleted meanwhile.
    if (!this.#reply?.resuming) this.#reply = null;
    if (this.#cut) this.#sendProgress("interrupt", this.#cut);
  }

  /** @param {Reply} reply @param {number} index */
  #resumed(reply, index) {
    if (reply === this.#audible) this.#silence();
    reply.restart(index);
    [reply.resuming, reply.live, reply.voiced] = [null, true, this.#voiced];
  }

  /** @param {"played" | "interrupt"} type @param {Reply} reply */
  #sendProgress(type, reply) {
    // A resumed reply's clock starts again.
    this.#owner.send({ type, turn: reply.turn, played_ms: reply.resuming ? 0 : Math.ceil(reply.playedMs) });
  }

  /** @param {boolean} paused */
  #hold(paused) {
    this.paused = paused;
    this.speaker.pause(paused);
  }

  /** @param {Reply} reply */
  #stop(reply) {
    reply.stopped = true;
    if (reply === this.#audible || !this.#audible) this.#silence();
  }

  #silence() {
    [this.#audible, this.paused, this.#reported.sounding] = [null, false, null];
    this.#decoder?.close();
    this.#decoder = null;
    this.speaker.reset();
  }
}
