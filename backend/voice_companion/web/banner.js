// The banner that says what is wrong. The connection and the latest remark each have a row.

import { $, element, setText } from "./dom.js";
import { explain } from "./errors.js";
import { t } from "./strings.js";

function row(place) {
  const [words, button] = [element("p", {}), element("button", {})];
  const node = element("div", {}, words, button);
  return (message, label, action) => {
    if (!message) return node.remove();
    setText(words, message);
    setText(button, t(label));
    button.onclick = action;
    if (!node.isConnected) $("#trouble")[place](node);
  };
}

const [showConnection, showRemark] = [row("prepend"), row("append")];

/** Shows a remark, with a button that tries again if `retry` is given. Null takes it away. */
export function tell(message, retry) {
  showRemark(message, retry ? "tryAgain" : "dismiss", () => {
    tell(null);
    retry?.();
  });
}

export function watchConnection(companion, { askForToken, reopen }) {
  companion.on("state", ({ connection, fault }) => {
    if (connection === "reconnecting") showConnection(t("lost"), "retry", () => companion.connect());
    else if (connection !== "closed" || !fault) showConnection(null);
    else if (["unauthorized", "token_expired"].includes(fault.code)) showConnection(explain(fault), "enterToken", askForToken);
    else if (fault.code === "unknown_persona") showConnection(explain(fault), "conversations", () => $("#open-chats").click());
    else showConnection(explain(fault), fault.code === "taken_over" ? "useHere" : "retry", reopen);
  });
}
