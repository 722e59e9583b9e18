// Which conversation the page shows, and the typed messages that must not be lost on the way to it.

import { tell } from "./banner.js";
import { $ } from "./dom.js";
import { explain } from "./errors.js";
import { History } from "./history.js";
import { Log } from "./log.js";
import { onOtherTab, saved } from "./saved.js";

const newId = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export class Conversation {
  id = null;
  /** Is given each message that was not sent after all, and the error that refused it, if any. */
  onReturned = null;
  #companion;
  #log;
  #history;
  #chosen;
  #begun = false;

  constructor(companion) {
    this.#companion = companion;
    this.#log = new Log(companion);
    this.#history = new History(companion, this.#log, () => this.#unanswered);
    this.#log.addEventListener("change", () => this.#render());

    companion.on("ready", ({ persona }) => saved.persona.set(persona));
    companion.on("state", ({ activity }) => {
      if (activity !== "idle" && !this.#begun) this.#begin();
      this.#render();
    });
    // A reminder is kept with the conversation, even if nothing else is said in it.
    companion.on("notice", ({ kind }) => kind === "reminder" && saved.conversation.set(this.id));
    for (const type of ["sentence", "flush"]) companion.on(type, ({ request_id }) => this.#answered(request_id));
    companion.on("done", ({ request_id }) => {
      this.#answered(request_id);
      saved.personaOf(this.id).set(null);
      // A greeting that came to nothing is offered again.
      this.#begun = !this.#log.isEmpty;
      this.#render();
    });
    companion.on("transcript", (event) => this.#heard(event));
    companion.on("error", (event) => this.#error(event));

    // History then keeps what was played. A reply that has not begun is asked for again after a reload.
    addEventListener("pagehide", () => this.#unanswered.length || companion.interrupt());
    onOtherTab("deleted", (id) => this.leave(id));
    $("#again").onclick = () => this.#log.askedAgain(companion.regenerate());
    $("#greet").onclick = () => {
      this.#begin();
      companion.unlock();
      companion.connect({ greeting: true });
    };
  }

  /** Shows a stored conversation, whose persona the server knows, or with none a new one. */
  visit({ conversation, persona = (conversation ? saved.personaOf(conversation) : saved.persona).get(), greeting = false }) {
    const companion = this.#companion;
    const waiting = this.#unanswered;
    const stays = conversation === saved.unanswered.get()?.conversation;
    if (!stays && companion.state.connection !== "ready") waiting.forEach((message) => this.onReturned(message));
    this.#unanswered = [];
    companion.close();
    this.#log.clear();
    [this.id, this.#chosen, this.#begun] = [conversation ?? newId(), persona, false];
    saved.conversation.set(conversation);
    this.#history.open(this.id, !conversation);
    if (greeting) {
      this.#begin();
      companion.unlock();
    }
    companion.connect({ conversation_id: this.id, persona, greeting, token: saved.token.get() });
    if (stays) waiting.forEach((message) => this.#send(message));
  }

  /** Hangs up and empties the log, until the next visit. What waits to be sent is kept. */
  hide() {
    this.#companion.close();
    this.#log.clear();
    this.#history.open(null, true);
  }

  /** Shows the last conversation again, and sends what still waits in it. */
  reopen() {
    this.visit({ conversation: saved.unanswered.get()?.conversation ?? saved.conversation.get() });
  }

  /** Goes on to a new conversation if this one is shown, and drops what waits in it. */
  leave(id = this.id, persona = undefined) {
    if (id !== this.id) return;
    this.dropUnanswered();
    this.visit({ persona });
  }

  dropUnanswered() {
    this.#unanswered = [];
  }

  /** Throws `RangeError` as the client's `say` does. */
  say(text, images) {
    this.#send({ text, images, repeats: this.#log.count(text) });
  }

  get #unanswered() {
    return saved.unanswered.get()?.messages ?? [];
  }

  set #unanswered(messages) {
    saved.unanswered.set(messages.length ? { conversation: this.id, messages } : null);
  }

  #send(message) {
    const { text, images, id: requestId } = message;
    const sent = { ...message, id: this.#companion.say(text, { images: images.length ? images : undefined, requestId }) };
    this.#unanswered = [...this.#unanswered, sent];
    this.#log.typed(sent);
  }

  #answered(requestId) {
    const message = this.#unanswered.find(({ id }) => id === requestId);
    if (message) this.#unanswered = this.#unanswered.filter((other) => other !== message);
    return message;
  }

  #begin() {
    this.#begun = true;
    saved.conversation.set(this.id);
    saved.personaOf(this.id).set(this.#chosen);
  }

  #heard({ text, final, turn }) {
    if (turn != null) tell(null);
    // It was refused, and the error that follows says why.
    else if (final && text) this.onReturned({ text, images: [] });
  }

  #error(event) {
    // The persona may have been removed since the last visit. Its conversations can still be read.
    if (event.code === "unknown_persona" && this.#chosen) return this.visit({ conversation: saved.conversation.get(), persona: null });
    if (event.fatal) return;
    const message = this.#answered(event.request_id);
    if (event.turn != null || ["duplicate_request", "cannot_resume"].includes(event.code)) return;
    if (!message) return tell(explain(event));
    this.#log.withdraw(message.id);
    this.onReturned(message, event);
  }

  #render() {
    const { connection, activity } = this.#companion.state;
    const ready = connection === "ready";
    $("#greet").hidden = this.#begun || !ready;
    $("#again").hidden = !(ready && activity === "idle" && !this.#unanswered.length && this.#log.lacksAnswer);
  }
}
