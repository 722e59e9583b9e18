import { Resampler } from "./resampler.js";
import { audioSession } from "./speaker.js";

/** @import { Speaker } from "./speaker.js" */
/** @import { State } from "./types.js" */

export const INPUT_RATE = 16000;
export const FRAME_MS = 40;

/** @type {Record<string, State["microphone"] | undefined>} */
const FAULTS = { NotAllowedError: "denied", SecurityError: "denied", NotFoundError: "missing" };
// A browser that doesn't know "all" reads it as true.
const WISHES = { echoCancellation: "all", noiseSuppression: true, autoGainControl: true, channelCount: 1 };

/** Captures at the device's rate, and hands on frames of `FRAME_MS` at `INPUT_RATE`. */
export class Microphone {
  /** @type {State["microphone"]} */
  status = "off";
  level = 0;
  cancelsAllEcho = false;
  #speaker;
  #onFrame;
  #changed;
  #opening = Promise.resolve();
  #closings = 0;
  /** @type {(() => void) | null} */
  #stop = null;

  /**
   * @param {Speaker} speaker
   * @param {(samples: Float32Array<ArrayBuffer>) => void} onFrame
   * @param {() => void} changed
   */
  constructor(speaker, onFrame, changed) {
    this.#speaker = speaker;
    this.#onFrame = onFrame;
    this.#changed = changed;
  }

  /** Resolves to whether it is open. */
  async open() {
    if (!navigator.mediaDevices) this.close("insecure");
    else if (!["on", "asking"].includes(this.status)) this.#opening = this.#open();
    await this.#opening;
    return this.status === "on";
  }

  /** @param {State["microphone"]} status */
  close(status = "off") {
    this.#stop?.();
    this.#stop = null;
    this.#closings++;
    this.level = 0;
    if (audioSession?.type === "play-and-record") audioSession.type = "playback";
    this.#set(status);
  }

  async #open() {
    const { context, player } = this.#speaker.unlock();
    const closings = this.#closings;
    const abandoned = () => this.#closings !== closings;
    this.#set("asking");
    if (audioSession) audioSession.type = "play-and-record";
    try {
      const stream = await navigator.mediaDevices.getUserMedia({ audio: WISHES });
      const [track] = stream.getAudioTracks();
      if (abandoned()) return track.stop();
      this.#stop = () => track.stop();
      await player;
      if (abandoned()) return;
      const source = context.createMediaStreamSource(stream);
      const capture = new AudioWorkletNode(context, "companion-capture", {
        numberOfOutputs: 0,
        channelCount: 1,
        channelCountMode: "explicit",
        processorOptions: { frameMs: FRAME_MS },
      });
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
      this.cancelsAllEcho = String(track.getSettings().echoCancellation) === "all";
      this.#set("on");
    } catch (error) {
      if (!abandoned()) this.close(FAULTS[/** @type {Error} */ (error).name] ?? "failed");
    }
  }

  /** @param {Float32Array<ArrayBuffer>} samples */
  #frame(samples) {
    this.level = Math.hypot(...samples) / Math.sqrt(samples.length);
    this.#onFrame(samples);
  }

  /** @param {State["microphone"]} status */
  #set(status) {
    this.status = status;
    this.#changed();
  }
}
