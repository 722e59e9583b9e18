// What runs on the audio thread. It is text, so that a bundler or another origin has no file to lose.

export const WORKLETS = `
registerProcessor("companion-player", class extends AudioWorkletProcessor {
  queue = []; offset = 0; take = 0; played = 0; paused = false;
  gain = 0; last = 0; quanta = 0; energy = 0; sounding = false;

  constructor() {
    super();
    this.port.onmessage = ({ data }) => {
      if (data instanceof Float32Array) this.queue.push(data);
      else if ("paused" in data) this.paused = data.paused;
      else Object.assign(this, { take: data.take, queue: [], offset: 0, played: 0, gain: 0, sounding: false });
    };
  }

  process(_, [[out]]) {
    const before = this.played;
    for (let i = 0; i < out.length; i++) {
      const piece = this.paused ? undefined : this.queue[0];
      // Ramps of a few milliseconds keep a start or a stop in mid-word from clicking.
      if (piece) {
        this.gain = Math.min(1, this.gain + 1 / 96);
        this.last += (piece[this.offset] - this.last) * this.gain * this.gain;
        this.played++;
        if (++this.offset === piece.length) { this.queue.shift(); this.offset = 0; }
      } else {
        this.gain = 0;
        this.last = Math.abs(this.last) < 1e-5 ? 0 : this.last * 0.97;
      }
      out[i] = this.last;
      this.energy += this.last * this.last;
    }
    const sounding = this.played > before;
    if (sounding !== this.sounding || (sounding && this.quanta >= 7)) {
      const level = Math.sqrt(this.energy / (out.length * (this.quanta + 1)));
      this.port.postMessage({ take: this.take, played: this.played, sounding, level });
      this.quanta = this.energy = 0;
    } else this.quanta = sounding ? this.quanta + 1 : 0;
    this.sounding = sounding;
    return true;
  }
});

registerProcessor("companion-capture", class extends AudioWorkletProcessor {
  filled = 0; open = true;

  constructor({ processorOptions }) {
    super();
    this.frame = new Float32Array(Math.round(sampleRate * processorOptions.frameMs / 1000));
    this.port.onmessage = () => { this.open = false; };
  }

  process([[samples = []]]) {
    for (const sample of samples) {
      this.frame[this.filled++] = sample;
      if (this.filled === this.frame.length) { this.port.postMessage(this.frame); this.filled = 0; }
    }
    return this.open;
  }
});`;
