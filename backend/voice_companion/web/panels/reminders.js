// The dialog that lists and cancels reminders.

import { get, remove } from "../api.js";
import { $, element } from "../dom.js";
import { t, when } from "../strings.js";
import { button, Panel, what } from "./panel.js";

export function wireReminders(companion) {
  const panel = new Panel($("#alarms"), $("#open-reminders"), fill);

  function card({ id, text, due_at }) {
    const cancel = panel.reporting(async () => {
      const waited = await remove(`reminders/${encodeURIComponent(id)}`);
      panel.drop(item);
      return t(waited ? "reminderCancelled" : "reminderGone");
    });
    const item = element("li", {}, what(text, when(due_at)), button("cancel", text, cancel, "danger"));
    return item;
  }

  async function fill() {
    const { reminders } = await get("reminders");
    $("#reminders").replaceChildren(...reminders.map(card));
    return reminders.length ? "" : t("noReminders");
  }

  companion.on("notice", ({ kind }) => kind === "reminder" && panel.dialog.open && panel.reporting(fill)());
}
