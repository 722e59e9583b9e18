/** @import { ResumePoint, Sentence, Timing } from "./types.js" */
/** @typedef {{ index: number, sentence: Sentence | null, timing: Timing | null, startMs: number | null, endMs: number | null, begun: boolean }} Chunk */

/** One turn's chunks, placed on its audio clock. */
export class Reply {
  done = false;
  /** Cut short, so any more audio is dropped. */
  stopped = false;
  /** Whether the server at the other end of this socket knows the turn. */
  live = true;
  /** @type {ResumePoint | null} */
  resuming = null;
  firstIndex = 0;
  /** @type {Chunk[]} */
  chunks = [];
  receivedMs = 0;
  playedMs = 0;

  /** @param {number} turn @param {boolean} voiced Whether the server was asked for audio. */
  constructor(turn, voiced) {
    this.turn = turn;
    this.voiced = voiced;
  }

  /** @param {number} index */
  restart(index) {
    Object.assign(this, { firstIndex: index, chunks: [], receivedMs: 0, playedMs: 0 });
  }

  /** @param {number} index */
  chunk(index) {
    let chunk = this.chunks.findLast((known) => known.index === index);
    if (!chunk) this.chunks.push((chunk = { index, sentence: null, startMs: null, endMs: null, timing: null, begun: false }));
    return chunk;
  }

  /** @param {number} index @param {number} ms */
  addAudio(index, ms) {
    const chunk = this.chunk(index);
    chunk.startMs ??= this.receivedMs;
    chunk.endMs = this.receivedMs += ms;
  }

  /** The first chunk that was not wholly played. */
  get resumeIndex() {
    const played = this.chunks.findLast(({ timing, endMs, begun }) => {
      if (timing) return timing.start_ms + timing.duration_ms <= this.playedMs + 2;
      return endMs === null ? begun : endMs < this.receivedMs && endMs <= this.playedMs + 2;
    });
    return played ? played.index + 1 : this.firstIndex;
  }

  /** The sentences that playback has reached since the last call. */
  takeBegun() {
    const begun = [];
    for (const chunk of this.chunks) {
      if (chunk.begun) continue;
      if (this.stopped || !this.#reached(chunk)) break;
      chunk.begun = true;
      if (chunk.sentence) begun.push(chunk.sentence);
    }
    return begun;
  }

  /** The chunk at a time on the audio clock, with its mouth shape and how much of its text is said. @param {number} ms */
  at(ms) {
    const chunk = this.chunks.findLast(({ startMs }) => startMs !== null && startMs <= ms);
    if (!chunk) return { mouth: undefined, caption: null };
    const text = chunk.sentence?.text ?? "";
    const words = chunk.timing?.words ?? [];
    let spoken = words.length ? 0 : text.length;
    for (const word of words) {
      const at = word.start_ms <= ms ? text.indexOf(word.text, spoken) : -1;
      if (at >= 0) spoken = at + word.text.length;
    }
    const mouth = chunk.timing?.mouth.findLast(({ start_ms }) => start_ms <= ms);
    return { mouth, caption: { turn: this.turn, index: chunk.index, text, spoken } };
  }

  /** @param {Chunk} chunk */
  #reached({ index, startMs }) {
    if (!this.voiced) return true;
    if (startMs !== null) return this.playedMs > startMs;
    // Only what follows a chunk shows that it will have no audio.
    const next = this.chunks.find((later) => later.index > index && later.startMs !== null);
    return this.playedMs >= (next?.startMs ?? (this.done ? this.receivedMs : Infinity));
  }
}
