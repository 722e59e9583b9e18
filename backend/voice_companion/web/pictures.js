// Pictures: those that wait to be sent, and those in the log.

import { call } from "./api.js";
import { tell } from "./banner.js";
import { MAX_IMAGES } from "./companion.js";
import { $, announce, element } from "./dom.js";
import { explain, mayPass } from "./errors.js";
import { t } from "./strings.js";

const REFUSALS = { too_large: "pictureTooLarge", quota_exceeded: "picturesFull" };

/** Shows a stored picture. Its route takes a token, which an `<img>` cannot send. */
async function load(image, id) {
  try {
    image.src = URL.createObjectURL(await (await call("GET", `images/${encodeURIComponent(id)}`)).blob());
    image.onload = image.onerror = () => URL.revokeObjectURL(image.src);
  } catch {
    image.alt = t("pictureGone");
  }
}

const inSight = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    inSight.unobserve(target);
    load(target, target.dataset.id);
  }
});

/** A message's pictures. Each is fetched when it is scrolled to. */
export function gallery(ids) {
  return ids.map((id) => {
    const image = element("img", { alt: t("picture") });
    image.dataset.id = id;
    inSight.observe(image);
    return image;
  });
}

/** The pictures that go with the next message. Each is uploaded as soon as it is chosen. */
export class Tray {
  #list = $("#tray");
  #uploads = new Set();
  #changed;

  constructor(changed) {
    this.#changed = changed;
    const chooser = $("#picture-file");
    $("#attach").onclick = () => chooser.click();
    chooser.onchange = () => {
      this.#addAll(chooser.files);
      chooser.value = "";
    };
    $("#text").onpaste = ({ clipboardData }) => clipboardData.types.includes("text/plain") || this.#addAll(clipboardData.files);
  }

  get ids() {
    return [...this.#list.children].map((item) => item.dataset.id).filter(Boolean);
  }

  /** Waits for the uploads. False if one of them failed. */
  async settled() {
    while (this.#uploads.size) if ((await Promise.all(this.#uploads)).includes(false)) return false;
    return true;
  }

  get busy() {
    return this.#uploads.size > 0;
  }

  clear() {
    this.#list.replaceChildren();
    this.#changed();
  }

  /** Holds pictures again that are already uploaded. */
  takeBack(ids) {
    for (const id of ids.slice(0, MAX_IMAGES - this.#list.children.length)) this.#show(this.#place(), id);
    this.#changed();
  }

  #addAll(files) {
    tell(null);
    for (const file of files) {
      if (this.#list.children.length >= MAX_IMAGES) return tell(t("tooManyPictures", MAX_IMAGES));
      const upload = this.#add(file).finally(() => this.#uploads.delete(upload));
      this.#uploads.add(upload);
    }
  }

  async #add(file) {
    const item = this.#place();
    try {
      this.#show(item, (await (await call("POST", "images", file)).json()).id);
    } catch (error) {
      item.remove();
      tell(explain(error, REFUSALS), mayPass(error) ? () => this.#addAll([file]) : null);
      return false;
    }
    announce(t("picture"));
    this.#changed();
    return true;
  }

  #place() {
    const onclick = () => {
      item.remove();
      this.#changed();
    };
    const item = element("li", {}, element("img", { alt: t("uploading") }), element("button", { type: "button", ariaLabel: t("removePicture"), onclick }, "×"));
    return this.#list.appendChild(item);
  }

  #show(item, id) {
    item.dataset.id = id;
    load(Object.assign($("img", item), { alt: t("picture") }), id);
  }
}
