// Audio as the socket carries it: Opus through WebCodecs, or PCM.

import { FRAME_MS, INPUT_RATE } from "./microphone.js";

/** @import { HelloOptions, Ready } from "./types.js" */
/** @typedef {(samples: Float32Array, rate: number) => void} Sink */

const PACKET_MS = 60;
const DECODING = { codec: "opus", sampleRate: 48000, numberOfChannels: 1 };
const ENCODING = {
  codec: "opus",
  sampleRate: INPUT_RATE,
  numberOfChannels: 1,
  bitrate: 20000,
  opus: { application: "voip", signal: "voice", frameDuration: FRAME_MS * 1000 },
};

/** The codecs for `hello`. @param {HelloOptions} options */
export async function chooseCodecs({ input_codec, output_codec }) {
  const encodes = input_codec !== "pcm" && (await globalThis.AudioEncoder?.isConfigSupported(ENCODING))?.supported;
  const decodes = output_codec !== "pcm" && (await globalThis.AudioDecoder?.isConfigSupported(DECODING))?.supported;
  return { input_codec: encodes ? "opus" : "pcm", output_codec: decodes ? "opus" : "pcm" };
}

/** For one socket. @param {Ready} ready @param {(frame: ArrayBufferView<ArrayBuffer>) => void} send */
export const encoderFor = (ready, send) => (ready.input_codec === "opus" ? new OpusEncoder(send) : new PcmEncoder(send));

/** For one reply. @param {Ready} ready @param {Sink} sink */
export const decoderFor = (ready, sink) => (ready.output_codec === "opus" ? new OpusDecoder(sink) : new PcmDecoder(sink, ready.sample_rate));

class PcmEncoder {
  #send;

  /** @param {(frame: Int16Array<ArrayBuffer>) => void} send */
  constructor(send) {
    this.#send = send;
  }

  /** @param {Float32Array} samples */
  feed(samples) {
    this.#send(Int16Array.from(samples, (sample) => Math.max(-1, Math.min(1, sample)) * 32767));
  }

  /** @param {() => void} then */
  flush(then) {
    then();
  }

  close() {}
}

class OpusEncoder {
  #send;
  /** @type {AudioEncoder | undefined} */
  #encoder;
  #samples = 0;
  #closed = false;

  /** @param {(packet: Uint8Array<ArrayBuffer>) => void} send */
  constructor(send) {
    this.#send = send;
  }

  /** @param {Float32Array<ArrayBuffer>} data */
  feed(data) {
    // An error closes an encoder, and so may a browser that finds it idle.
    if (this.#encoder?.state !== "configured") this.#encoder = this.#open();
    const timestamp = (this.#samples * 1e6) / INPUT_RATE;
    const audio = new AudioData({ format: "f32", sampleRate: INPUT_RATE, numberOfChannels: 1, numberOfFrames: data.length, timestamp, data });
    this.#samples += data.length;
    this.#encoder.encode(audio);
    audio.close();
  }

  /** Calls `then` when all that was fed has been sent. @param {() => void} then */
  flush(then) {
    const flushed = () => this.#closed || then();
    if (this.#encoder) this.#encoder.flush().then(flushed, flushed);
    else then();
  }

  close() {
    this.#closed = true;
    if (this.#encoder?.state === "configured") this.#encoder.close();
  }

  #open() {
    const encoder = new AudioEncoder({
      output: (chunk) => {
        const packet = new Uint8Array(chunk.byteLength);
        chunk.copyTo(packet);
        this.#send(packet);
      },
      error: (error) => console.warn(error),
    });
    encoder.configure(ENCODING);
    return encoder;
  }
}

class PcmDecoder {
  busy = false;
  #sink;
  #rate;

  /** @param {Sink} sink @param {number} rate */
  constructor(sink, rate) {
    this.#sink = sink;
    this.#rate = rate;
  }

  /** Returns the frame's length in milliseconds. @param {ArrayBuffer} frame */
  feed(frame) {
    const samples = new Float32Array(new Int16Array(frame)).map((sample) => sample / 32768);
    this.#sink(samples, this.#rate);
    return (samples.length * 1000) / this.#rate;
  }

  close() {}
}

class OpusDecoder {
  #sink;
  /** @type {AudioDecoder | null} */
  #decoder = null;
  /** @type {EncodedAudioChunk[]} Given to the decoder, and not yet come out. */
  #waiting = [];
  #fed = 0;

  /** @param {Sink} sink */
  constructor(sink) {
    this.#sink = sink;
  }

  get busy() {
    return this.#waiting.length > 0;
  }

  /** Returns the packet's length in milliseconds. @param {ArrayBuffer} data */
  feed(data) {
    const chunk = new EncodedAudioChunk({ type: "key", timestamp: this.#fed++ * PACKET_MS * 1000, data });
    this.#waiting.push(chunk);
    // One that is not configured has just failed, and its successor is given what waits.
    if (!this.#decoder) this.#decoder = this.#open();
    else if (this.#decoder.state === "configured") this.#decoder.decode(chunk);
    return PACKET_MS;
  }

  close() {
    this.#waiting = [];
    if (this.#decoder?.state === "configured") this.#decoder.close();
  }

  #open() {
    const decoder = new AudioDecoder({ output: (audio) => this.#decoded(audio), error: () => this.#failed() });
    decoder.configure(DECODING);
    for (const chunk of this.#waiting) decoder.decode(chunk);
    return decoder;
  }

  /** @param {AudioData} audio */
  #decoded(audio) {
    const [samples, rate] = [new Float32Array(audio.numberOfFrames), audio.sampleRate];
    audio.copyTo(samples, { planeIndex: 0, format: "f32-planar" });
    audio.close();
    this.#waiting.shift();
    this.#sink(samples, rate);
  }

  /** An error closes a decoder. Silence in place of the bad packet keeps the reply's clock. */
  #failed() {
    const lost = this.#waiting.shift();
    this.#decoder = this.busy ? this.#open() : null;
    if (lost) this.#sink(new Float32Array((DECODING.sampleRate * PACKET_MS) / 1000), DECODING.sampleRate);
  }
}
