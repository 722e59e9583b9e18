// The conversation so far, as the socket and the stored history tell it.

import { $, announce } from "./dom.js";
import { Entry } from "./entry.js";
import { explain } from "./errors.js";
import { pinHelpline } from "./helpline.js";
import { t } from "./strings.js";

export const MAX_ENTRIES = 500;
const OPEN_REPLIES = 4;
const UNSPACED = /[\p{Script=Han}\u3000-\u303f\uff00-\uffef]/u;

const join = (chunks) =>
  chunks.reduce((text, chunk) => text + (!text || UNSPACED.test(text.at(-1)) || UNSPACED.test(chunk[0]) ? "" : " ") + chunk, "");

/** It emits `change`, and `doubt` when it can no longer tell what history holds. */
export class Log extends EventTarget {
  /** Rises with each change, so that a history which was read before one can be told. */
  version = 0;
  #companion;
  #name = "";
  #entries = [];
  /** The user's messages by request id or turn, until their turn ends. */
  #questions = new Map();
  #replies = new Map();
  #replaced = { requestId: null, entries: [] };
  #partial = null;

  constructor(companion) {
    super();
    this.#companion = companion;
    const on = (type, listener) =>
      companion.on(type, (event) => {
        listener(event);
        this.#changed();
      });
    on("ready", ({ name }) => {
      if (name !== this.#name) for (const entry of this.#entries) entry.update({ name });
      this.#name = name;
    });
    on("transcript", (event) => this.#transcript(event));
    on("emotion", (event) => this.#reply(event).entry.update({ emotion: event.emotion }));
    on("sentence", (event) => this.#sentence(event));
    on("flush", (event) => this.#flush(event));
    on("done", (event) => this.#done(event));
    on("notice", ({ kind, text }) => this.#notice(kind, text));
    on("error", (event) => this.#error(event));
    on("speech_lost", () => {
      this.#transcript({ text: "", final: true });
      this.#notice("error", t("speechLost"));
    });
  }

  /** Whether the user's last message has no reply, or one that broke off. */
  get lacksAnswer() {
    const [last, before] = this.#messages.reverse();
    return last?.role === "user" || (last?.status === "failed" && before?.role === "user");
  }

  get isEmpty() {
    return this.#messages.length === 0;
  }

  /** How often the user has said just this. */
  count(text) {
    return this.#entries.filter((entry) => entry.role === "user" && entry.text === text).length;
  }

  clear() {
    this.#remove(...this.#entries);
    this.#questions.clear();
    this.#replies.clear();
    $("#announcer").replaceChildren();
    pinHelpline();
  }

  /** Puts stored items above whatever has been said since they were asked for. */
  prepend(items) {
    this.#insert(0, items);
  }

  /** Shows just these stored items, between the notices that are not kept. Returns whether anything changed. */
  agreeWith(items) {
    const shown = this.#entries.filter((entry) => entry.kept);
    const altered = shown.filter((entry, at) => items[at] && entry.become(items[at]));
    this.#insert(this.#entries.indexOf(shown.at(-1)) + 1, items.slice(shown.length));
    this.#remove(...shown.slice(items.length));
    const changed = altered.length > 0 || shown.length !== items.length;
    if (changed) this.#replies.clear();
    return changed;
  }

  typed({ id, text, images }) {
    this.#questions.set(id, this.#add({ role: "user", text, images, unsure: true }));
    this.#showEnd();
  }

  withdraw(requestId) {
    this.#remove(this.#questions.get(requestId));
    this.#questions.delete(requestId);
  }

  /** The last message is being answered again. Its old reply stays until the new one has words. */
  askedAgain(requestId) {
    const at = this.#entries.findLastIndex(({ role }) => role === "user");
    const later = this.#entries.slice(at + 1);
    this.#entries[at].update({ status: "completed" });
    this.#remove(...later.filter(({ kind }) => kind === "error"));
    this.#replaced = { requestId, entries: later.filter(({ role }) => role === "assistant") };
  }

  get #messages() {
    return this.#entries.filter((entry) => entry.role !== "notice" && entry.kept);
  }

  #notice(kind, text) {
    if (kind === "ai_disclosure") {
      // Each reconnection brings the disclosure again.
      const same = this.#entries.find((entry) => entry.kind === kind && entry.text === text);
      if (same && Date.now() - same.at < 60_000) return;
      this.#remove(same);
    }
    const entry = this.#add({ role: "notice", kind, text, at: Date.now() });
    if (kind === "crisis") pinHelpline({ text });
    if (entry.kept) this.#showEnd();
    announce(entry.wording);
  }

  #transcript({ text, final, turn }) {
    this.#remove(this.#partial);
    this.#partial = text && !final ? this.#add({ role: "user", text, unsure: true }) : null;
    if (final && turn != null) this.#questions.set(turn, this.#add({ role: "user", text }));
  }

  #sentence(event) {
    const { entry, chunks } = this.#reply(event);
    chunks[event.index] = event.text;
    if (entry.status === "completed") entry.update({ text: join(chunks) });
    if (event.request_id === this.#replaced.requestId) this.#remove(...this.#replaced.entries.splice(0));
  }

  #flush(event) {
    const { turn, text } = event;
    this.#question(event);
    const reply = this.#replies.get(turn);
    reply?.entry.update({ text, status: "interrupted" });
    if (!reply || !text) this.#doubt();
  }

  #done(event) {
    const { turn, text, status, timings } = event;
    const [question, reply] = [this.#question(event), this.#replies.get(turn)];
    this.#questions.delete(event.request_id ?? turn);
    // A `flush` may have overtaken it.
    reply?.entry.update(reply.entry.status === "completed" ? { text, status, timings } : { timings });
    if (!text) question?.update({ status });
    if (!reply || !text) return this.#doubt();
    // A screen reader would talk over the voice, so it gets only what cannot be heard.
    const unheard = this.#companion.muted || this.#companion.state.playing !== turn || reply.voiceless;
    if (unheard && reply.entry.status !== "interrupted") announce(`${this.#name}: ${text}`);
  }

  #error(event) {
    if (event.fatal) return;
    if (["duplicate_request", "cannot_resume"].includes(event.code)) {
      this.#question(event);
      this.#doubt();
    } else if (event.turn != null) {
      if (this.#replies.has(event.turn)) this.#replies.get(event.turn).voiceless = true;
      this.#notice("error", explain(event));
    }
  }

  /** The message that an event answers, which the server therefore has. */
  #question({ request_id, turn }) {
    const question = this.#questions.get(request_id ?? turn);
    if (question?.unsure) question.update({ unsure: false });
    return question;
  }

  #reply(event) {
    this.#question(event);
    if (!this.#replies.has(event.turn)) this.#replies.set(event.turn, { entry: this.#add({ role: "assistant" }), chunks: [] });
    if (this.#replies.size > OPEN_REPLIES) this.#replies.delete(this.#replies.keys().next().value);
    return this.#replies.get(event.turn);
  }

  #changed() {
    this.version++;
    this.dispatchEvent(new Event("change"));
  }

  #doubt() {
    this.dispatchEvent(new Event("doubt"));
  }

  #showEnd() {
    $("#scroller").scrollTop = 0;
  }

  #add(fields) {
    if (this.#entries.length >= MAX_ENTRIES) this.#remove(this.#entries[0]);
    return this.#insert(this.#entries.length, [fields])[0];
  }

  #insert(at, items) {
    const [entries, next] = [items.map((fields) => new Entry({ ...fields, name: this.#name })), this.#entries[at]];
    for (const { node } of entries) $("#log").insertBefore(node, next?.node ?? null);
    this.#entries.splice(at, 0, ...entries);
    this.#changed();
    return entries;
  }

  #remove(...entries) {
    for (const entry of entries) entry?.node.remove();
    this.#entries = this.#entries.filter(({ node }) => node.isConnected);
    this.#changed();
  }
}
