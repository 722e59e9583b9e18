import { Microphone } from "./microphone.js";
import { FRAME_MS } from "./worklets.js";

const MAX_BACKLOG_FRAMES = 3000 / FRAME_MS;
// People let go of the button while the last syllable is still in the capture buffers.
const RELEASE_TAIL_MS = 160;
// Opening a microphone can take long enough to lose a word, so it stays open between presses.
const MICROPHONE_LINGER_MS = 30000;

/** Decides when the microphone is open, and which of its audio goes to the server. */
export class Listening {
  /** "auto", "push" or null. */
  mode = null;
  /** Of the user's utterance: "no", "speaking" or "sent". */
  talk = "no";
  microphone;
  #speaker;
  #connection;
  #owner;
  #backlog = [];
  #tailTimer;
  #lingerTimer;

  constructor(speaker, connection, owner) {
    this.#speaker = speaker;
    this.#connection = connection;
    this.#owner = owner;
    this.microphone = new Microphone(speaker, (pcm) => this.#captured(pcm), () => this.#microphoneChanged());
  }

  /** Resolves to whether the microphone is open. */
  async start(mode) {
    if (this.mode && this.mode !== mode) this.stop();
    if (this.#tailTimer) this.#endUtterance();
    clearTimeout(this.#lingerTimer);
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

  event(event) {
    if (event.type === "ready") this.#backlog.splice(0).forEach((message) => this.#connection.send(message));
    if (event.type === "speech_started" && this.mode === "auto") this.talk = "speaking";
    const refused = event.type === "error" && !event.fatal && event.turn == null && event.code !== "cannot_resume";
    const over = (event.type === "transcript" && event.final) || event.type === "resume" || refused;
    if (over && this.mode !== "push") this.talk = "no";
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

  #captured(pcm) {
    if (this.mode === "auto" || (this.talk === "speaking" && (this.mode || this.#tailTimer))) this.#send(pcm);
  }

  #endUtterance() {
    clearTimeout(this.#tailTimer);
    this.#tailTimer = undefined;
    if (this.talk === "speaking") this.talk = "sent";
    this.#send({ type: "audio_end" });
    this.#owner.changed();
  }

  #send(message) {
    const { status } = this.#connection;
    if (status === "ready") this.#connection.send(message);
    else if (status === "connecting" && this.#backlog.length < MAX_BACKLOG_FRAMES) this.#backlog.push(message);
    else this.lose();
  }
}
