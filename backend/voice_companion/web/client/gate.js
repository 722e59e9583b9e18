import { FRAME_MS, INPUT_RATE } from "./microphone.js";

// The onset of a word can be too soft to notice, so this much from before a sound goes with it.
const PRE_ROLL_FRAMES = 1200 / FRAME_MS;
// Long enough for the server to say that it was speech, which then holds the gate open.
const HANGOVER_FRAMES = 1200 / FRAME_MS;
// A click or a tick is shorter, and so is anything that the server would not take for speech.
const ONSET_FRAMES = 3;
// A microphone may start with silence that is not the room's.
const WARM_UP_FRAMES = 400 / FRAME_MS;
const BLOCK_FRAMES = 4;
const FLOOR_BLOCKS = 25;
// Low, so that speech does not raise the floor. Not the least, because noise suppression leaves holes.
const FLOOR_QUANTILE = 0.25;
const OCTAVES_HZ = [250, 500, 1000, 2000, 4000];
const OVER_FLOOR = 4;
const LEAST_POWER = 0.0004 ** 2;

/** One octave, and the power of the room's own noise in it. */
class Band {
  #gain;
  #feedback;
  #state = [0, 0];
  /** @type {number[]} */
  #block = [];
  /** @type {number[]} */
  #blocks = [];
  #floor = Infinity;
  #run = 0;

  /** @param {number} hz */
  constructor(hz) {
    const angle = (2 * Math.PI * hz) / INPUT_RATE;
    const width = Math.sin(angle) / (2 * Math.SQRT2);
    this.#gain = width / (1 + width);
    this.#feedback = [(2 * Math.cos(angle)) / (1 + width), (width - 1) / (1 + width)];
  }

  /** Whether the last few frames all stand out from the room. @param {Float32Array} samples */
  hears(samples) {
    const power = this.#power(samples);
    if (this.#block.push(power) === BLOCK_FRAMES) {
      this.#blocks.push(this.#block.splice(0).reduce((sum, each) => sum + each) / BLOCK_FRAMES);
      if (this.#blocks.length > FLOOR_BLOCKS) this.#blocks.shift();
      this.#floor = Float64Array.from(this.#blocks).sort()[Math.floor(this.#blocks.length * FLOOR_QUANTILE)];
    }
    this.#run = power > Math.max(LEAST_POWER, OVER_FLOOR * this.#floor) ? this.#run + 1 : 0;
    return this.#run >= ONSET_FRAMES;
  }

  /** Through a two-pole band-pass filter. @param {Float32Array} samples */
  #power(samples) {
    const [first, second] = this.#feedback;
    let [last, before] = this.#state;
    let energy = 0;
    for (const sample of samples) {
      const next = sample + first * last + second * before;
      energy += (next - before) ** 2;
      before = last;
      last = next;
    }
    this.#state = [last, before];
    return (energy * this.#gain ** 2) / samples.length;
  }
}

/** Holds back the microphone's frames while the room is silent. The server decides what is speech. */
export class SilenceGate {
  #bands = OCTAVES_HZ.map((hz) => new Band(hz));
  /** @type {Float32Array<ArrayBuffer>[]} */
  #held = [];
  #frames = 0;
  /** It starts open, because it cannot yet tell the room from a voice. */
  #openUntil = HANGOVER_FRAMES;

  /**
   * The frames to send now.
   * @param {Float32Array<ArrayBuffer>} samples
   * @param {boolean} inUtterance The server is waiting for an utterance to end, and counts the pause.
   */
  feed(samples, inUtterance) {
    const heard = ++this.#frames > WARM_UP_FRAMES && this.#bands.map((band) => band.hears(samples)).includes(true);
    if (heard) this.#openUntil = this.#frames + HANGOVER_FRAMES;
    this.#held.push(samples);
    if (inUtterance || this.#frames <= this.#openUntil) return this.#held.splice(0);
    if (this.#held.length > PRE_ROLL_FRAMES) this.#held.shift();
    return [];
  }
}
