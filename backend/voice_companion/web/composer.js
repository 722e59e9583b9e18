// The box in which a message is written. Its draft outlasts a reload.

import { tell } from "./banner.js";
import { MAX_TEXT_CHARS } from "./companion.js";
import { $ } from "./dom.js";
import { explain, mayPass } from "./errors.js";
import { Tray } from "./pictures.js";
import { saved } from "./saved.js";
import { t } from "./strings.js";

const REFUSALS = { not_found: "attachAgain" };

export class Composer {
  #companion;
  #conversation;
  #form = $("#composer");
  #box = $("#text");
  #tray = new Tray(() => this.#save());

  constructor(companion, conversation) {
    [this.#companion, this.#conversation] = [companion, conversation];
    conversation.onReturned = (message, error) => {
      this.#takeBack(message);
      if (error) tell(t("notSent", explain(error, REFUSALS)), mayPass(error) ? () => this.#form.requestSubmit() : null);
    };
    this.#form.onsubmit = async (event) => {
      event.preventDefault();
      if (this.#tray.busy && !(await this.#tray.settled())) return;
      const text = this.#box.value.trim();
      if ((text || this.#tray.ids.length) && this.#say(text)) this.clear();
    };
    this.#box.oninput = () => this.#save();
    this.#box.onkeydown = (event) => {
      // Enter also picks a candidate in a Chinese input method; Safari tells only by key code 229.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
      event.preventDefault();
      this.#form.requestSubmit();
    };
    for (const opener of document.querySelectorAll("#openers button")) opener.onclick = () => this.#say(opener.textContent);
  }

  /** Shows the draft that this tab had before a reload. Call it once it is known to be this user's. */
  restore() {
    if (saved.draft.get() && !this.#box.value && !this.#tray.ids.length) this.#takeBack(saved.draft.get());
  }

  clear() {
    this.#box.value = "";
    this.#tray.clear();
  }

  /** Empties the box, and keeps the draft for `restore`. */
  hide() {
    const draft = saved.draft.get();
    this.clear();
    saved.draft.set(draft);
  }

  #takeBack({ text, images }) {
    this.#box.value = [this.#box.value, text].filter(Boolean).join("\n");
    this.#tray.takeBack(images);
  }

  #save() {
    const draft = { text: this.#box.value, images: this.#tray.ids };
    saved.draft.set(draft.text || draft.images.length ? draft : null);
  }

  #say(text) {
    // The banner says why, and the words stay in the box.
    if (this.#companion.state.connection === "closed") return false;
    try {
      this.#conversation.say(text, this.#tray.ids);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      tell([...text].length > MAX_TEXT_CHARS ? t("tooLong", MAX_TEXT_CHARS) : t("tooMany"));
      return false;
    }
    this.#tray.clear();
    tell(null);
    return true;
  }
}
