// One memory in the list: shown, being corrected, or about to be forgotten.

import { call, remove } from "../api.js";
import { tell } from "../banner.js";
import { $, element } from "../dom.js";
import { explain } from "../errors.js";
import { saved } from "../saved.js";
import { day, t, when } from "../strings.js";
import { button, Mistake, what } from "./panel.js";

const MAX_CHARS = 1000;
// The server forgets for good, so the request waits while the user can still take it back.
const UNDO_MS = 5000;

function notes({ kind, role, created_at, due_at, outdated }) {
  // An event falls due at the end of its day, which is the start of the next.
  if (kind === "follow_up") return [t("event", day(new Date(due_at) - 1))];
  return [t(kind === "fact" ? "fact" : `${role}Said`), when(created_at), outdated && t("outdated")];
}

export class MemoryCard {
  node = element("li", {});
  /** While it is being corrected or forgotten, a refresh leaves it alone. */
  busy = false;
  #memory;
  #panel;
  #changed;
  #timer = null;
  // A request that has waited must still go out as this user's.
  #token = saved.token.get();

  /** `changed` is called after a change, which may have taken other memories with it. */
  constructor(memory, panel, changed) {
    [this.#memory, this.#panel, this.#changed] = [memory, panel, changed];
    this.node.dataset.id = memory.id;
    this.#show();
  }

  update(memory) {
    if (this.busy || JSON.stringify(memory) === JSON.stringify(this.#memory)) return;
    this.#memory = memory;
    this.#show();
  }

  /** Its dialog has closed, so the time to undo is over. */
  settle() {
    if (this.#timer !== null) this.#forgetUnseen();
  }

  get #route() {
    return `memories/${encodeURIComponent(this.#memory.id)}`;
  }

  #show() {
    const { text, kind } = this.#memory;
    clearTimeout(this.#timer);
    [this.busy, this.#timer, this.node.className] = [false, null, ""];
    this.#draw(
      what(text, ...notes(this.#memory)),
      kind === "message" ? "" : button("correct", text, () => this.#edit()),
      button("forget", text, () => this.#offerUndo(), "danger"),
    );
  }

  #draw(...parts) {
    const focused = this.node.contains(document.activeElement);
    this.node.replaceChildren(...parts);
    if (focused) ($("textarea", this.node) ?? $("button:last-child", this.node))?.focus();
  }

  #edit() {
    const { text } = this.#memory;
    const field = element("textarea", { value: text, maxLength: MAX_CHARS, ariaLabel: t("correct") });
    const save = this.#panel.reporting(async () => {
      if (!field.value.trim()) throw new Mistake("emptyMemory");
      this.#memory = await (await call("PATCH", this.#route, { text: field.value.trim() })).json();
      this.#show();
      this.#changed();
      return t("saved");
    });
    this.busy = true;
    this.#draw(field, button("cancel", text, () => this.#show()), button("save", text, save, "primary"));
    field.focus();
  }

  #offerUndo() {
    const { text } = this.#memory;
    [this.busy, this.node.className] = [true, "leaving"];
    this.#draw(what(text, t("forgetting")), button("undo", text, () => this.#show()));
    const forget = this.#panel.reporting(async () => {
      await this.#forget().catch((error) => {
        this.#show();
        if (!this.#panel.dialog.open) this.#report(error);
        throw error;
      });
      return t("forgotten");
    });
    this.#timer = setTimeout(forget, UNDO_MS);
  }

  async #forget() {
    clearTimeout(this.#timer);
    this.#timer = null;
    $("button:last-child", this.node).onclick = null;
    await remove(this.#route, { token: this.#token, keepalive: true });
    this.busy = false;
    this.#panel.drop(this.node);
    this.#changed();
  }

  #forgetUnseen() {
    this.#forget().catch((error) => this.#report(error));
  }

  #report(error) {
    tell(t("notForgotten", explain(error)), () => this.#forgetUnseen());
  }
}
