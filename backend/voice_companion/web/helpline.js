// The crisis notice, which stays in view whatever is said after it.

import { $, element } from "./dom.js";

const OPEN_FOR_MS = 24 * 3_600_000;
const LINK = new RegExp(
  [
    String.raw`(?<mail>[\w.+-]+@[a-z\d-]+(?:\.[a-z\d-]+)+)`,
    String.raw`(?<site>(?:https?://)?(?:[a-z\d-]+\.)+[a-z]{2,}(?:[/?#](?:[\w/?#=&%~+.-]*[\w/])?)?)`,
    // Three digits or more, so that "24 hours" stays text. So do "24/7" and "08:00-20:00".
    String.raw`(?<![\w/]|\d[:.])(?<phone>\+?(?:\(\d+\) ?)?\d(?:[ -]?\d){2,})(?![\w/]|[:.]\d)`,
  ].join("|"),
  "gi",
);

/** `lead` is the text since the last link, which says whether a number is only for messages. */
function target({ mail, site, phone }, lead) {
  if (mail) return { href: `mailto:${mail}` };
  if (site) return { href: /^https?:/i.test(site) ? site : `https://${site}`, target: "_blank", rel: "noopener" };
  const clause = lead.split(/[\n.;。；]/).at(-1);
  const texts = /\b(?:text|sms)\b|短信/i.test(clause) && !/\b(?:call|phone|ring)\b|拨打/i.test(clause);
  return { href: `${texts ? "sms" : "tel"}:${phone.replace(/[^+\d]/g, "")}` };
}

/** A text's parts, with its phone numbers and addresses as links. */
export function linked(text) {
  const parts = [];
  let end = 0;
  for (const { 0: found, index, groups } of text.matchAll(LINK)) {
    const lead = text.slice(end, index);
    parts.push(lead, element("a", target(groups, lead), found));
    end = index + found.length;
  }
  return [...parts, text.slice(end)];
}

/** Pins a notice, folded if it is old. With none, it takes the pinned one away. */
export function pinHelpline({ text = "", created_at = Date.now() } = {}) {
  const pinned = $("#helpline");
  // The heading stands for the first line, which has no helpline and would fill a small screen.
  $("p", pinned).replaceChildren(...linked(text.slice(text.indexOf("\n") + 1)));
  pinned.open = Date.now() - new Date(created_at) < OPEN_FOR_MS;
  pinned.hidden = !text;
}
