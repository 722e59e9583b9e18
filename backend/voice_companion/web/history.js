// Reads a conversation's stored history, and keeps the log in agreement with it.

import { get } from "./api.js";
import { tell } from "./banner.js";
import { $ } from "./dom.js";
import { explain } from "./errors.js";
import { pinHelpline } from "./helpline.js";
import { MAX_ENTRIES } from "./log.js";
import { t } from "./strings.js";

const CHECK_AFTER_MS = 200;
// The server stores the end of a reply a moment after its listener has gone.
const CHECK_AGAIN_MS = 1500;

/** Messages and notices in one list, in the form of the log's entries. */
async function read(conversation) {
  const path = `conversations/${encodeURIComponent(conversation)}/messages?limit=${MAX_ENTRIES}`;
  const { messages = [], notices = [] } = await get(path).catch((error) => (error.code === "not_found" ? {} : Promise.reject(error)));
  const following = (id) => notices.filter(({ after }) => after === id).map(({ kind, text, created_at }) => ({ role: "notice", kind, text, created_at }));
  const withNotices = ({ id, role, text, emotion, status, images = [] }) => [{ role, text, emotion, status, images }, ...following(id)];
  return [...following(null), ...messages.flatMap(withNotices)];
}

/** What comes before a message that is being sent again, which the server may or may not have stored. */
function before({ text, repeats } = {}, items) {
  const own = items.filter((item) => item.role === "user" && item.text === text)[repeats];
  return own ? items.slice(0, items.indexOf(own)) : items;
}

export class History {
  #companion;
  #log;
  #unanswered;
  #conversation = null;
  #opening = null;
  #isNew = false;
  #doubted = false;
  /** Whether one reading may be too early, even if it agrees with the log. */
  #early = false;
  #timer = null;

  /** `unanswered` gives the typed messages whose reply has not begun. */
  constructor(companion, log, unanswered) {
    [this.#companion, this.#log, this.#unanswered] = [companion, log, unanswered];
    log.addEventListener("doubt", () => this.#doubt());
    // Whatever happened to a reply between two sockets, neither has told.
    companion.on("ready", () => {
      this.#early = true;
      this.#doubt();
    });
    companion.on("state", () => this.#checkIn(CHECK_AFTER_MS));
    // Another device may have gone on with the conversation, or erased it.
    document.addEventListener("visibilitychange", () => document.hidden || this.#doubt());
  }

  /** Call it before connecting, so that what it reads holds nothing that the socket brings too. */
  async open(conversation, isNew) {
    [this.#conversation, this.#isNew] = [conversation, isNew];
    // A failure is met again, and reported, by the check that follows `ready`.
    const opening = (this.#opening = isNew ? [] : read(conversation).catch(() => []));
    const items = await opening;
    if (opening !== this.#opening) return;
    this.#opening = null;
    this.#log.prepend(before(this.#unanswered()[0], items));
    this.#pin(items);
    this.#checkIn(CHECK_AFTER_MS);
  }

  #pin(items) {
    if ($("#helpline").hidden) pinHelpline(items.findLast(({ kind }) => kind === "crisis"));
  }

  #doubt(ms = CHECK_AFTER_MS) {
    this.#doubted = true;
    this.#checkIn(ms);
  }

  #checkIn(ms) {
    if (this.#doubted) this.#timer ??= setTimeout(() => this.#check(), ms);
  }

  /** While a turn is under way, history lags behind the log. */
  get #isQuiet() {
    const { activity, listen, playing } = this.#companion.state;
    const atRest = activity === "idle" || (activity === "hearing" && listen === "push");
    return atRest && playing === null && !this.#opening && !this.#unanswered().length;
  }

  async #check() {
    this.#timer = null;
    if (!this.#isQuiet || !this.#conversation) return;
    this.#doubted = false;
    if (this.#isNew && this.#log.isEmpty) return;
    const { version } = this.#log;
    try {
      const items = await read(this.#conversation);
      if (version !== this.#log.version || !this.#isQuiet) return this.#doubt();
      const changed = this.#log.agreeWith(items);
      if (changed && !items.length) pinHelpline();
      this.#pin(items);
      if (changed || this.#early) this.#doubt(CHECK_AGAIN_MS);
      this.#early = false;
    } catch (error) {
      if (this.#companion.state.connection === "ready") tell(t("noHistory", explain(error)), () => this.#doubt());
    }
  }
}
