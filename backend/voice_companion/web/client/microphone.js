import { Resampler } from "./resampler.js";
import { FRAME_MS } from "./worklets.js";

export const INPUT_RATE = 16000;

// Each frame wakes the server, so a quiet room goes out in longer ones. A sound goes out at once.
const QUIET_FRAME_MS = 4 * FRAME_MS;
const QUIET_AFTER_MS = 2000;
const QUIET_LEVEL = 0.01;
const MICROPHONE_FAULTS = { NotAllowedError: "denied", SecurityError: "denied", NotFoundError: "missing" };

/** Captures at the device's rate, and hands on 16 kHz frames. */
export class Microphone {
  status = "off";
  level = 0;
  cancelsAllEcho = false;
  #speaker;
  #onFrame;
  #changed;
  #opening = null;
  #stop = null;
  #quietMs = 0;
  #gathered = [];

  constructor(speaker, onFrame, changed) {
    [this.#speaker, this.#onFrame, this.#changed] = [speaker, onFrame, changed];
  }

  /** Resolves to whether it is open. */
  async open() {
    if (!navigator.mediaDevices) this.close("insecure");
    else if (this.status !== "on") await (this.#opening ??= this.#open().finally(() => (this.#opening = null)));
    return this.status === "on";
  }

  close(status = "off") {
    this.#stop?.();
    this.#stop = null;
    this.level = this.#quietMs = this.#gathered.length = 0;
    if (navigator.audioSession?.type === "play-and-record") navigator.audioSession.type = "playback";
    this.#set(status);
  }

  async #open() {
    this.#speaker.unlock();
    this.#set("asking");
    if (navigator.audioSession) navigator.audioSession.type = "play-and-record";
    try {
      // A browser that doesn't know "all" reads it as true.
      const audio = { echoCancellation: "all", noiseSuppression: true, autoGainControl: true, channelCount: 1 };
      const stream = await navigator.mediaDevices.getUserMedia({ audio });
      const [track] = stream.getAudioTracks();
      this.#stop = () => track.stop();
      await this.#speaker.loaded;
      const { context } = this.#speaker;
      const source = context.createMediaStreamSource(stream);
      const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
      const capture = new AudioWorkletNode(context, "companion-capture", mono);
      const resampler = new Resampler(context.sampleRate, INPUT_RATE);
      capture.port.onmessage = ({ data }) => this.#frame(resampler.push(data));
      source.connect(capture);
      track.onended = () => this.close("missing");
      this.#stop = () => {
        track.stop();
        source.disconnect();
        capture.port.onmessage = null;
        capture.port.postMessage("stop");
      };
      this.cancelsAllEcho = track.getSettings().echoCancellation === "all";
      this.#set("on");
    } catch (error) {
      this.close(MICROPHONE_FAULTS[error.name] ?? "failed");
    }
  }

  #frame(samples) {
    this.level = Math.hypot(...samples) / Math.sqrt(samples.length);
    this.#quietMs = this.level < QUIET_LEVEL ? this.#quietMs + FRAME_MS : 0;
    this.#gathered.push(...samples);
    if (this.#quietMs > QUIET_AFTER_MS && this.#quietMs % QUIET_FRAME_MS) return;
    this.#onFrame(Int16Array.from(this.#gathered.splice(0), (sample) => Math.max(-1, Math.min(1, sample)) * 32767));
  }

  #set(status) {
    this.status = status;
    this.#changed();
  }
}
