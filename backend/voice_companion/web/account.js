// Who is signed in, and that nothing of theirs is left for the next person.

import { get } from "./api.js";
import { tell } from "./banner.js";
import { setText } from "./dom.js";
import { forgetConversations, onOtherTab, saved, tellOtherTabs } from "./saved.js";
import { t } from "./strings.js";

const WITHOUT_SIGN_IN = "local";

/** The token in a text as people paste it, if there is one. */
export function tokenIn(pasted) {
  // A JWT is known by its shape. A token of the app's own can be any one word.
  const word = pasted.replace(/^[\s"']*(Bearer\s+)?|[\s"']+$/gi, "").match(/^[!-~]+$/)?.[0];
  return pasted.match(/(?<![\w.-])eyJ[\w-]+\.[\w-]+\.[\w-]+(?=\W*$)/)?.[0] ?? word;
}

function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
}

function showUser(me) {
  const words = me && me.user !== WITHOUT_SIGN_IN ? t("signedIn", me.user) : "";
  for (const line of document.querySelectorAll(".signed-in")) setText(line, words);
}

/** Until it is known who the user is, what they write or open could be someone else's. */
function lockControls(locked) {
  for (const control of document.querySelectorAll("#text, #send, #attach, #openers button, header [aria-haspopup]")) control.disabled = locked;
}

export class Account {
  #conversation;
  #composer;
  #known = false;
  /** Rises with each change of user, so that a late answer about an earlier one is dropped. */
  #changes = 0;

  constructor(companion, conversation, composer) {
    [this.#conversation, this.#composer] = [conversation, composer];
    companion.on("ready", () => this.#known || this.#identify());
    addEventListener("hashchange", () => this.#followLink());
    onOtherTab("signed out", () => this.#become());
    onOtherTab("erased", () => {
      closeDialogs();
      this.#startAfresh();
    });
  }

  /** Opens the page for whoever the address, or else this tab, has a token for. */
  async start() {
    if (await this.#followLink()) return;
    this.#resume();
    lockControls(false);
  }

  /** Throws if the server refuses the token, and then changes nothing. */
  async signIn(token) {
    this.#become(token, await get("me", { token }));
  }

  signOut() {
    tellOtherTabs("signed out");
    this.#become();
  }

  async erase(request) {
    // First, so that no turn stores anything afterwards.
    this.#startAfresh();
    await request();
    forgetConversations();
    tellOtherTabs("erased");
  }

  #startAfresh() {
    this.#composer.clear();
    // The user's own characters go too.
    this.#conversation.leave(undefined, saved.persona.get()?.startsWith("my-") ? null : undefined);
  }

  /** Whoever opens a link means to be its user, so even a broken one signs the last user out. */
  async #followLink() {
    const pasted = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
    if (pasted === null) return false;
    history.replaceState(null, "", location.pathname + location.search);
    closeDialogs();
    lockControls(true);
    this.#conversation.hide();
    this.#composer.hide();
    showUser(null);
    const [token, change] = [tokenIn(pasted), ++this.#changes];
    const me = token && (await get("me", { token }).catch(() => null));
    if (change === this.#changes) this.#become(token, me);
    if (!token) tell(t("brokenLink"));
    return true;
  }

  /** `me` is who the token stands for, if the server has said. */
  #become(token, me) {
    const stays = me && (me.user === saved.user.get() || !saved.token.get());
    this.#changes++;
    closeDialogs();
    tell(null);
    saved.token.set(token);
    this.#show(me);
    if (!stays) {
      this.#composer.clear();
      this.#conversation.dropUnanswered();
    }
    if (token) this.#resume();
    else this.#conversation.visit({});
    lockControls(false);
  }

  #resume() {
    this.#composer.restore();
    this.#conversation.reopen();
  }

  async #identify() {
    const change = this.#changes;
    // After a failure, the next connection asks again.
    const me = await get("me").catch(() => null);
    if (me && change === this.#changes) this.#show(me);
  }

  #show(me) {
    this.#known = Boolean(me);
    saved.user.set(me?.user);
    showUser(me);
  }
}
