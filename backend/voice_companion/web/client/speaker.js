import { Resampler } from "./resampler.js";
import { WORKLETS } from "./worklets.js";

const BLOCKED_AFTER_MS = 400;
const LOOPBACK_DELAY_MS = 70;
const LOOPBACK_TIMEOUT_MS = 4000;

/** The audio context, and gapless playback of one reply (a "take") at a time. */
export class Speaker {
  context = null;
  loaded = null;
  route = "direct";
  blocked = false;
  sounding = false;
  level = 0;
  #changed;
  #volume;
  #muted = false;
  #resampler;
  #take = 0;
  #queued = 0;
  #played = 0;
  #blockedTimer;
  #loopback = null;
  #listeners = new AbortController();

  constructor(changed) {
    this.#changed = changed;
  }

  get playedMs() {
    return this.#played && (this.#played * 1000) / this.context.sampleRate;
  }

  /** How far the sound in the room lags behind `playedMs`. */
  get delayMs() {
    return (this.context?.outputLatency || 0) * 1000 + (this.route === "loopback" ? LOOPBACK_DELAY_MS : 0);
  }

  get drained() {
    return this.#played >= this.#queued;
  }

  get muted() {
    return this.#muted;
  }

  set muted(muted) {
    this.#muted = muted;
    this.#volume?.gain.setTargetAtTime(muted ? 0 : 1, this.context.currentTime, 0.01);
  }

  unlock() {
    if (!this.context) this.#open();
    // A refusal leaves the context suspended, which `blocked` reports.
    if (this.context.state !== "running") this.context.resume().catch(() => {});
    this.#loopback?.element.play().catch(() => {});
  }

  /** Drops what is queued, and starts the clock again at zero. */
  reset() {
    this.#post({ take: ++this.#take });
    this.#queued = this.#played = this.level = 0;
    this.#resampler = null;
    this.sounding = this.blocked = false;
    this.pause(false);
  }

  push(pcm, rate) {
    if (!this.#resampler) {
      this.unlock();
      this.#resampler = new Resampler(rate, this.context.sampleRate);
      this.#watch();
    }
    const samples = this.#resampler.push(new Float32Array(pcm).map((sample) => sample / 32768));
    this.#queued += samples.length;
    if (samples.length) this.#post(samples, [samples.buffer]);
  }

  pause(paused) {
    this.#post({ paused });
  }

  /** Plays through a WebRTC call to this same page: the one output that every echo canceller hears. */
  async startLoopback() {
    if (this.#loopback || !globalThis.RTCPeerConnection) return;
    const [near, far, element] = [new RTCPeerConnection(), new RTCPeerConnection(), new Audio()];
    const loopback = (this.#loopback = { near, far, element });
    const sink = this.context.createMediaStreamDestination();
    const giveUp = () => this.#loopback === loopback && this.stopLoopback();
    const deadline = setTimeout(giveUp, LOOPBACK_TIMEOUT_MS);
    near.onicecandidate = ({ candidate }) => candidate && far.addIceCandidate(candidate).catch(giveUp);
    far.onicecandidate = ({ candidate }) => candidate && near.addIceCandidate(candidate).catch(giveUp);
    far.ontrack = ({ streams }) => (element.srcObject = streams[0]);
    far.onconnectionstatechange = () => {
      if (["disconnected", "failed"].includes(far.connectionState)) giveUp();
      if (far.connectionState !== "connected") return;
      element.play().then(() => {
        clearTimeout(deadline);
        if (this.#loopback === loopback) this.#routeTo(sink, "loopback");
      }, giveUp);
    };
    try {
      near.addTrack(sink.stream.getAudioTracks()[0], sink.stream);
      await near.setLocalDescription();
      await far.setRemoteDescription(near.localDescription);
      await far.setLocalDescription();
      await near.setRemoteDescription(far.localDescription);
    } catch {
      giveUp();
    }
  }

  stopLoopback() {
    if (!this.#loopback) return;
    const { near, far, element } = this.#loopback;
    this.#loopback = element.srcObject = null;
    near.close();
    far.close();
    this.#routeTo(this.context.destination, "direct");
  }

  /** Releases the device. `unlock` opens it again. */
  close() {
    this.stopLoopback();
    this.#listeners.abort();
    this.context?.close();
    this.context = this.loaded = this.#volume = null;
  }

  #open() {
    const context = (this.context = new AudioContext());
    this.#listeners = new AbortController();
    this.context.onstatechange = () => this.#watch();
    this.#volume = new GainNode(this.context, { gain: this.#muted ? 0 : 1 });
    this.#volume.connect(this.context.destination);
    const url = URL.createObjectURL(new Blob([WORKLETS], { type: "text/javascript" }));
    this.loaded = this.context.audioWorklet.addModule(url).then(() => {
      URL.revokeObjectURL(url);
      if (context !== this.context) return null;
      const player = new AudioWorkletNode(context, "companion-player", { outputChannelCount: [1] });
      player.port.onmessage = ({ data }) => this.#progress(data);
      player.connect(this.#volume);
      return player;
    });
    this.#post({ take: this.#take });
    // A call or a locked screen suspends the context on phones, and only a gesture wakes it.
    for (const gesture of ["click", "touchend", "keydown"]) {
      addEventListener(gesture, () => this.unlock(), { capture: true, signal: this.#listeners.signal });
    }
    // Unlike the default session, this one plays while an iPhone's silent switch is on.
    if (navigator.audioSession?.type === "auto") navigator.audioSession.type = "playback";
  }

  #post(message, transfer = []) {
    this.loaded?.then((player) => player?.port.postMessage(message, transfer));
  }

  #progress({ take, played, sounding, level }) {
    if (take !== this.#take) return;
    [this.#played, this.sounding, this.level] = [played, sounding, sounding ? level : 0];
    this.#changed();
  }

  #watch() {
    const check = () => {
      this.blocked = this.context?.state !== "running" && !this.drained;
      this.#changed();
    };
    clearTimeout(this.#blockedTimer);
    this.#blockedTimer = setTimeout(check, this.context?.state === "running" ? 0 : BLOCKED_AFTER_MS);
  }

  #routeTo(node, route) {
    this.#volume.disconnect();
    this.#volume.connect(node);
    this.route = route;
    this.#changed();
  }
}
