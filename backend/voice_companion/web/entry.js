// One line of the log: a message, a reply or a notice.

import { element } from "./dom.js";
import { linked } from "./helpline.js";
import { gallery } from "./pictures.js";
import { t } from "./strings.js";

const KEPT_NOTICES = ["crisis", "reminder"];
const BLANK = { kind: "", text: "", images: [], emotion: null, status: "completed", timings: {}, unsure: false };

const gist = ({ role, kind, text, images, status }) => JSON.stringify([role, kind, text, images, status]);

export class Entry {
  node = element("li", {});
  #speaker = element("span", { className: "unseen" });
  #pictures = element("div", { className: "pictures" });
  #words = element("p", { className: "words", dir: "auto" });
  #note = element("p", { className: "note" });
  #shownImages = "";

  /** `fields` has `role` ("user", "assistant" or "notice"), `name` (the character's) and any of `BLANK`. */
  constructor(fields) {
    this.node.append(this.#speaker, this.#pictures, this.#words, this.#note);
    this.update({ ...BLANK, ...fields });
  }

  /** Whether history should hold it. */
  get kept() {
    return this.role === "notice" ? KEPT_NOTICES.includes(this.kind) : !this.unsure && !this.node.hidden;
  }

  get wording() {
    return this.kind === "reminder" ? t("reminder", this.text) : this.text;
  }

  /** Takes a stored item's fields, and returns whether they differed. */
  become(item) {
    const fields = { ...BLANK, ...item };
    const differs = gist(fields) !== gist(this);
    if (differs) this.update(fields);
    return differs;
  }

  update(changes) {
    const { role, kind, text, images, emotion, status, timings, unsure, name } = Object.assign(this, changes);
    const isReply = role === "assistant";
    const marks = [unsure && "unsure", isReply && status !== "completed" && "cut", status === "failed" && "failed"];
    this.node.className = [role, kind, ...marks].filter(Boolean).join(" ");
    this.node.hidden = !text && !images.length;
    this.node.dataset.emotion = emotion ?? "neutral";
    this.#speaker.textContent = { user: `${t("you")}: `, assistant: `${name}: ` }[role] ?? "";
    if (this.#shownImages !== images.join()) this.#pictures.replaceChildren(...gallery(images));
    this.#shownImages = images.join();
    this.#words.replaceChildren(...(kind === "crisis" ? linked(text) : [this.wording]));

    // A user's message carries its turn's status only when no reply was kept.
    const ending = { interrupted: "interrupted", failed: isReply ? "brokeOff" : "unanswered" }[status];
    const after = (key, ms) => ms !== undefined && t(key, (ms / 1000).toFixed(2));
    const notes = [emotion && t(emotion), after("faceAfter", timings.emotion_ms), after("voiceAfter", timings.first_audio_ms), ending && t(ending)];
    this.#note.textContent = notes.filter(Boolean).join(" · ");
  }
}
