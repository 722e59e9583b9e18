import { Loopback } from "./loopback.js";
import { Resampler } from "./resampler.js";
import { WORKLETS } from "./worklets.js";

/** @import { State } from "./types.js" */
/** @typedef {{ context: AudioContext, volume: GainNode, player: Promise<AudioWorkletNode | null>, listeners: AbortController }} Device */

const BLOCKED_AFTER_MS = 400;
const LOOPBACK_DELAY_MS = 70;
/** Reading `outputLatency` as the sound starts can freeze Firefox's tab for good, so it gets a usual figure. */
const ASSUMED_LATENCY_S = globalThis.navigator?.userAgent.includes("Firefox/") ? 0.03 : null;

/** Safari's: it says whether the page plays, or records too. @type {{ type: string } | undefined} */
export const audioSession = Reflect.get(globalThis.navigator ?? {}, "audioSession");

/** The audio context, and gapless playback of one reply (a "take") at a time. */
export class Speaker {
  /** @type {State["route"]} */
  route = "direct";
  blocked = false;
  sounding = false;
  level = 0;
  #changed;
  /** @type {Device | null} */
  #device = null;
  /** @type {Loopback | null} */
  #loopback = null;
  /** @type {Resampler | null} */
  #resampler = null;
  #muted = false;
  #take = 0;
  #queued = 0;
  #played = 0;
  #blockedTimer = 0;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  get playedMs() {
    return this.#device ? (this.#played * 1000) / this.#device.context.sampleRate : 0;
  }

  /** How far the sound in the room lags behind `playedMs`. */
  get delayMs() {
    const latencyS = ASSUMED_LATENCY_S ?? this.#device?.context.outputLatency ?? 0;
    return latencyS * 1000 + (this.route === "loopback" ? LOOPBACK_DELAY_MS : 0);
  }

  get drained() {
    return this.#played >= this.#queued;
  }

  get muted() {
    return this.#muted;
  }

  set muted(muted) {
    this.#muted = muted;
    this.#device?.volume.gain.setTargetAtTime(muted ? 0 : 1, this.#device.context.currentTime, 0.01);
  }

  /** Opens the device, if need be, and returns it. */
  unlock() {
    const device = (this.#device ??= this.#open());
    // A refusal leaves the context suspended, which `blocked` reports.
    if (device.context.state !== "running") device.context.resume().catch(() => {});
    this.#loopback?.unlock();
    return device;
  }

  /** Drops what is queued, and starts the clock again at zero. */
  reset() {
    this.#post({ take: ++this.#take });
    this.#queued = this.#played = this.level = 0;
    this.#resampler = null;
    this.sounding = this.blocked = false;
    this.pause(false);
  }

  /** @param {Float32Array} audio @param {number} rate */
  push(audio, rate) {
    if (!this.#resampler) {
      this.#resampler = new Resampler(rate, this.unlock().context.sampleRate);
      this.#watch();
    }
    const samples = this.#resampler.push(audio);
    this.#queued += samples.length;
    if (samples.length) this.#post(samples, [samples.buffer]);
  }

  /** @param {boolean} paused */
  pause(paused) {
    this.#post({ paused });
  }

  startLoopback() {
    if (!this.#device || !globalThis.RTCPeerConnection) return;
    this.#loopback ??= new Loopback(this.#device.context, (input) => this.#routeTo(input), () => this.stopLoopback());
  }

  stopLoopback() {
    if (!this.#loopback) return;
    this.#loopback.close();
    this.#loopback = null;
    this.#routeTo(null);
  }

  /** Releases the device. `unlock` opens it again. */
  close() {
    this.stopLoopback();
    this.#device?.listeners.abort();
    this.#device?.context.close();
    this.#device = null;
  }

  /** @returns {Device} */
  #open() {
    const [context, listeners] = [new AudioContext(), new AbortController()];
    context.onstatechange = () => this.#watch();
    const volume = new GainNode(context, { gain: this.#muted ? 0 : 1 });
    volume.connect(context.destination);
    const url = URL.createObjectURL(new Blob([WORKLETS], { type: "text/javascript" }));
    const take = this.#take;
    const player = context.audioWorklet.addModule(url).then(() => {
      URL.revokeObjectURL(url);
      if (listeners.signal.aborted) return null;
      const node = new AudioWorkletNode(context, "companion-player", { outputChannelCount: [1] });
      node.port.onmessage = ({ data }) => this.#progress(data);
      node.port.postMessage({ take });
      node.connect(volume);
      return node;
    });
    // A call or a locked screen suspends the context on phones, and only a gesture wakes it.
    for (const gesture of ["click", "touchend", "keydown"]) {
      addEventListener(gesture, () => this.unlock(), { capture: true, signal: listeners.signal });
    }
    // Unlike the default session, this one plays while an iPhone's silent switch is on.
    if (audioSession?.type === "auto") audioSession.type = "playback";
    return { context, volume, player, listeners };
  }

  /** @param {object} message @param {Transferable[]} transfer */
  #post(message, transfer = []) {
    this.#device?.player.then((node) => node?.port.postMessage(message, transfer));
  }

  /** @param {{ take: number, played: number, sounding: boolean, level: number }} report */
  #progress({ take, played, sounding, level }) {
    if (take !== this.#take) return;
    [this.#played, this.sounding, this.level] = [played, sounding, sounding ? level : 0];
    this.#changed();
  }

  #watch() {
    const running = () => this.#device?.context.state === "running";
    const check = () => {
      this.blocked = !running() && !this.drained;
      this.#changed();
    };
    clearTimeout(this.#blockedTimer);
    this.#blockedTimer = setTimeout(check, running() ? 0 : BLOCKED_AFTER_MS);
  }

  /** @param {AudioNode | null} loopback */
  #routeTo(loopback) {
    this.#device?.volume.disconnect();
    this.#device?.volume.connect(loopback ?? this.#device.context.destination);
    this.route = loopback ? "loopback" : "direct";
    this.#changed();
  }
}
