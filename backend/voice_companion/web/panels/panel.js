// What the dialogs have in common.

import { $, element } from "../dom.js";
import { explain, mayPass } from "../errors.js";
import { t } from "../strings.js";

/** Input that the page itself turns down, with the key of the string that says why. */
export class Mistake extends Error {}

export class Panel {
  #outcome;
  #fill;

  /** `fill` runs each time that `opener` opens the dialog. */
  constructor(dialog, opener, fill) {
    [this.dialog, this.#outcome, this.#fill] = [dialog, $(".outcome", dialog), fill];
    opener.onclick = () => this.open();
    // The next to open it may be another user.
    dialog.addEventListener("close", () => dialog.open || this.#empty());
    // The second click of a double click would land on whatever has taken the first one's place.
    dialog.addEventListener("click", (event) => event.detail > 1 && event.target.closest(".cards button") && event.stopPropagation(), { capture: true });
  }

  open() {
    this.#empty();
    this.dialog.showModal();
    return this.reporting(this.#fill)();
  }

  say(...parts) {
    this.#outcome.replaceChildren(...parts.filter(Boolean));
    this.#outcome.classList.remove("failed");
  }

  /**
   * Wraps an action so that its message, or its failure, shows in the dialog. `better` is as for
   * `explain`. With `details`, the server's own words are offered too: they name the place in a file.
   */
  reporting(action, better = {}, { details = false } = {}) {
    const run = async (event) => {
      event?.preventDefault();
      try {
        this.say(await action());
      } catch (error) {
        if (!error.code && !(error instanceof Mistake)) reportError(error);
        const words = error instanceof Mistake ? t(error.message) : explain(error, better);
        const retry = mayPass(error) && element("button", { onclick: run }, t("tryAgain"));
        const more = details && Object.hasOwn(better, error.code) && error.message;
        this.say(element("span", {}, words), retry, more && element("details", {}, element("summary", {}, t("details")), more));
        this.#outcome.classList.add("failed");
      }
    };
    return run;
  }

  /** Has `button` ask for a file, and gives it to `action`. */
  importing(button, input, action, better) {
    button.onclick = () => input.click();
    input.onchange = () => {
      const [file] = input.files;
      input.value = "";
      const send = () => {
        this.say(t("importing"));
        return action(file);
      };
      this.reporting(send, better, { details: true })();
    };
  }

  /** Takes a card away, and keeps the focus near where it was. */
  drop(card) {
    if (card.contains(document.activeElement)) $("button", card.nextSibling ?? card.previousSibling ?? this.dialog).focus();
    card.remove();
  }

  #empty() {
    this.say("");
    for (const list of this.dialog.querySelectorAll(".cards")) list.replaceChildren();
  }
}

export function button(key, about, onclick, className = "") {
  return element("button", { onclick, className, ariaLabel: `${t(key)}: ${about}` }, t(key));
}

/** A card's text, with notes under it. */
export function what(text, ...notes) {
  return element("span", { className: "what" }, element("bdi", {}, text), element("small", {}, notes.filter(Boolean).join(" · ")));
}
