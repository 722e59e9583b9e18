// The dialog that starts, reopens and deletes conversations.

import { get, remove } from "../api.js";
import { $, element } from "../dom.js";
import { saved, tellOtherTabs } from "../saved.js";
import { t, when } from "../strings.js";
import { button, Panel, what } from "./panel.js";

export function wireConversations(shown) {
  const panel = new Panel($("#chats"), $("#open-chats"), fill);

  function open(changes) {
    shown.visit(changes);
    panel.dialog.close();
  }

  function card({ id, persona, title, updated_at }, personas) {
    const name = personas.find((known) => known.id === (persona ?? saved.personaOf(id).get()))?.name;
    const label = [name, title, when(updated_at)].filter(Boolean).join(", ");
    const erase = panel.reporting(async () => {
      shown.leave(id);
      await remove(`conversations/${encodeURIComponent(id)}`);
      tellOtherTabs("deleted", id);
      saved.personaOf(id).set(null);
      panel.drop(item);
      return t("deleted");
    });
    const item = element(
      "li",
      { ariaCurrent: id === shown.id ? "true" : null },
      what(title || t("untitled"), name, when(updated_at)),
      button("open", label, () => open({ conversation: id })),
      button("delete", label, () => confirm(t("deleteSure")) && erase(), "danger"),
    );
    return item;
  }

  async function fill() {
    $("#personas").replaceChildren();
    const [{ personas }, { conversations }] = await Promise.all([get("personas"), get("conversations")]);
    const choice = ({ id, name }) => element("button", { onclick: () => open({ persona: id, greeting: true }) }, name);
    const cards = conversations.map((conversation) => card(conversation, personas));
    $("#personas").replaceChildren(...personas.map(choice));
    $("#conversations").replaceChildren(...(cards.length ? cards : [element("li", {}, what(t("noConversations")))]));
  }
}
