// The dialog for speaking first, the user's data and their token.

import { tokenIn } from "../account.js";
import { call, get } from "../api.js";
import { $, element } from "../dom.js";
import { saved } from "../saved.js";
import { t } from "../strings.js";
import { Mistake, Panel } from "./panel.js";

/** Returns a function that opens the dialog at the token's field. */
export function wireSettings(account) {
  const panel = new Panel($("#settings"), $("#open-settings"), fill);
  const preferences = $("#preferences");
  const { proactive, from, until, cap } = preferences.elements;
  const { token } = $("#sign-in").elements;

  async function fill() {
    preferences.hidden = true;
    $("#sign-out").hidden = !saved.token.get();
    const [me, stored] = await Promise.all([get("me"), get("me/preferences")]);
    proactive.checked = stored.proactive;
    [from.value, until.value] = stored.quiet_hours;
    cap.value = stored.daily_cap;
    // Without memory, there is nothing to check in on.
    preferences.hidden = !me.memory;
  }

  async function prefer(changes) {
    await call("PUT", "me/preferences", { ...changes, timezone: Intl.DateTimeFormat().resolvedOptions().timeZone });
    return t("saved");
  }

  preferences.onsubmit = panel.reporting(() => prefer({ quiet_hours: [from.value, until.value], daily_cap: cap.valueAsNumber }));
  // Someone who unticks the box and closes the dialog has opted out, whatever the other fields hold.
  proactive.onchange = () => {
    const wanted = proactive.checked;
    panel.reporting(() => {
      proactive.checked = wanted;
      return prefer({ proactive: wanted }).catch((error) => {
        proactive.checked = !wanted;
        throw error;
      });
    })();
  };
  for (const field of [from, until, cap]) field.onchange = () => preferences.checkValidity() && preferences.requestSubmit();

  $("#export").onclick = panel.reporting(async () => {
    const href = URL.createObjectURL(await (await call("GET", "export")).blob());
    element("a", { href, download: "companion-export.json" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });

  async function importFile(file) {
    await call("POST", "import", file);
    await fill();
    return t("imported");
  }
  panel.importing($("#import"), $("#import-file"), importFile, { bad_message: "badExport", too_large: "fileTooLarge", bad_image: "badExport" });

  const erase = panel.reporting(async () => {
    await account.erase(() => call("DELETE", "me"));
    await fill();
    return t("erased");
  });
  $("#erase").onclick = () => confirm(t("eraseSure")) && erase();

  async function signIn() {
    const pasted = tokenIn(token.value);
    if (!pasted) throw new Mistake("badToken");
    await account.signIn(pasted);
  }
  $("#sign-in").onsubmit = panel.reporting(signIn, { unauthorized: "wrongToken" });
  $("#sign-out").onclick = () => account.signOut();
  panel.dialog.onclose = () => (token.value = "");

  return () => {
    panel.open();
    token.focus();
  };
}
