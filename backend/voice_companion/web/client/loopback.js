const TIMEOUT_MS = 4000;

/** A WebRTC call to this same page: the one output that every echo canceller hears. */
export class Loopback {
  #near = new RTCPeerConnection();
  #far = new RTCPeerConnection();
  #element = new Audio();
  #closed = false;
  #deadline;

  /**
   * @param {AudioContext} context
   * @param {(input: AudioNode) => void} connected From now on, what goes into `input` is heard.
   * @param {() => void} failed
   */
  constructor(context, connected, failed) {
    const [near, far, input] = [this.#near, this.#far, context.createMediaStreamDestination()];
    const giveUp = () => this.#closed || failed();
    this.#deadline = setTimeout(giveUp, TIMEOUT_MS);
    near.onicecandidate = ({ candidate }) => candidate && far.addIceCandidate(candidate).catch(giveUp);
    far.onicecandidate = ({ candidate }) => candidate && near.addIceCandidate(candidate).catch(giveUp);
    far.ontrack = ({ streams }) => (this.#element.srcObject = streams[0]);
    far.onconnectionstatechange = () => {
      if (["disconnected", "failed"].includes(far.connectionState)) giveUp();
      if (far.connectionState !== "connected") return;
      this.#element.play().then(() => {
        clearTimeout(this.#deadline);
        if (!this.#closed) connected(input);
      }, giveUp);
    };
    this.#call(input.stream).catch(giveUp);
  }

  unlock() {
    this.#element.play().catch(() => {});
  }

  close() {
    clearTimeout(this.#deadline);
    this.#closed = true;
    this.#element.srcObject = null;
    this.#near.close();
    this.#far.close();
  }

  /** @param {MediaStream} stream */
  async #call(stream) {
    this.#near.addTrack(stream.getAudioTracks()[0], stream);
    for (const [from, to] of [[this.#near, this.#far], [this.#far, this.#near]]) {
      await from.setLocalDescription();
      await to.setRemoteDescription(/** @type {RTCSessionDescription} */ (from.localDescription));
    }
  }
}
