/** A streaming windowed-sinc filter. Browsers may refuse any rate but the device's own. */
export class Resampler {
  static #PHASES = 128;
  #from;
  #to;
  #taps;
  #kernels;
  #held;
  #at = 0;

  /** @param {number} from @param {number} to */
  constructor(from, to) {
    const cutoff = 0.92 * Math.min(1, to / from);
    const half = Math.ceil(12 / cutoff);
    this.#from = from;
    this.#to = to;
    this.#taps = 2 * half;
    this.#held = new Float32Array(this.#taps - 1);
    this.#kernels = Array.from({ length: Resampler.#PHASES }, (_, phase) =>
      Float32Array.from({ length: this.#taps }, (_, tap) => {
        const x = Math.PI * (tap - half + 1 - phase / Resampler.#PHASES);
        const blackman = 0.42 + 0.5 * Math.cos(x / half) + 0.08 * Math.cos((2 * x) / half);
        return blackman * (x ? Math.sin(cutoff * x) / x : cutoff);
      }),
    );
  }

  /** @param {Float32Array} samples */
  push(samples) {
    const input = new Float32Array(this.#held.length + samples.length);
    input.set(this.#held);
    input.set(samples, this.#held.length);
    // The position is a whole number of 1/to input samples, so that it never drifts.
    const end = samples.length * this.#to;
    const output = new Float32Array(Math.max(0, Math.ceil((end - this.#at) / this.#from)));
    for (let i = 0; i < output.length; i++, this.#at += this.#from) {
      const first = Math.floor(this.#at / this.#to);
      const kernel = this.#kernels[Math.floor(((this.#at % this.#to) * Resampler.#PHASES) / this.#to)];
      let sum = 0;
      for (let tap = 0; tap < kernel.length; tap++) sum += kernel[tap] * input[first + tap];
      output[i] = sum;
    }
    this.#at -= end;
    this.#held = input.slice(samples.length);
    return output;
  }
}
