// The dialog in which users make, edit and delete their own characters.

import { call, get, remove } from "../api.js";
import { $, element } from "../dom.js";
import { saved } from "../saved.js";
import { t } from "../strings.js";
import { button, Panel } from "./panel.js";

const BLANK = { name: "", character: "", greeting: "", language: "auto", reply_length: "short" };
const FULL = { quota_exceeded: "charactersFull" };

export function wireCharacters(conversation) {
  const dialog = $("#characters");
  const form = $("#character");
  const panel = new Panel(dialog, $("#open-characters"), () => {
    $("#chats").close();
    showForm(false);
    return fill();
  });
  const route = (id) => `personas/${encodeURIComponent(id)}`;
  // What the form does not show, such as a lorebook, is sent back as it came.
  let edited = {};

  function showForm(shown) {
    form.hidden = !shown;
    $("#own").hidden = shown;
    (shown ? form.elements.name : $("#new-character")).focus();
  }

  function edit(fields) {
    edited = fields;
    const { language } = form.elements;
    if (![...language.options].some(({ value }) => value === fields.language)) language.add(new Option(fields.language));
    for (const name of Object.keys(BLANK)) form.elements[name].value = fields[name];
    showForm(true);
  }

  function card({ id, name }) {
    const talk = () => {
      conversation.visit({ persona: id, greeting: true });
      dialog.close();
    };
    const erase = panel.reporting(async () => {
      await remove(route(id));
      if (id === saved.persona.get()) conversation.visit({ persona: null });
      await fill();
      return t("deleted");
    });
    return element(
      "li",
      {},
      element("bdi", { className: "what" }, name),
      button("talk", name, talk),
      button("edit", name, panel.reporting(async () => edit(await get(route(id))))),
      button("delete", name, () => confirm(t("deleteCharacterSure", name)) && erase(), "danger"),
    );
  }

  async function fill() {
    const { personas } = await get("personas");
    $("ul", dialog).replaceChildren(...personas.filter(({ own }) => own).map(card));
    // The user may have opened the form while the list was on its way.
    if (form.hidden) showForm(false);
  }

  /** `control` rests meanwhile, since a second press would make a second character. */
  async function store(control, body, id) {
    control.disabled = true;
    const sending = id ? call("PUT", route(id), body) : call("POST", "personas", body);
    const { left_out } = await (await sending.finally(() => (control.disabled = false))).json();
    if (id && id === saved.persona.get()) conversation.reopen();
    await fill();
    showForm(false);
    const parts = new Intl.ListFormat(document.documentElement.lang).format(left_out.map(({ field }) => t(`card.${field}`)));
    return parts ? t("savedWithout", parts) : t("saved");
  }

  function save() {
    const fields = { ...edited, ...Object.fromEntries(new FormData(form)) };
    if (fields.greeting !== edited.greeting) fields.fixed_greeting = true;
    return store($(".primary", form), fields, edited.id);
  }

  form.onsubmit = panel.reporting(save, { ...FULL, bad_message: "badCharacter" });
  $("[data-text=cancel]", form).onclick = panel.reporting(() => showForm(false));
  $("#new-character").onclick = panel.reporting(() => edit(BLANK));
  const refusals = { ...FULL, bad_message: "badCard", too_large: "fileTooLarge" };
  panel.importing($("#import-card"), $("#card-file"), (file) => store($("#import-card"), file), refusals);
  dialog.onclose = () => form.reset();
}
