// The dialog that lists and searches memories.

import { get } from "../api.js";
import { $, setText } from "../dom.js";
import { t } from "../strings.js";
import { MemoryCard } from "./memory-card.js";
import { Panel } from "./panel.js";

const SEARCH_RESULTS = 20;
const PAGE = 100;
const LARGEST_PAGE = 1000;
// Memories are learned a while after the talk, and nothing tells the page.
const REFRESH_MS = 4000;

async function newest(count) {
  const memories = [];
  for (let offset = 0; offset < count && memories.length === offset; offset += LARGEST_PAGE) {
    memories.push(...(await get(`memories?limit=${Math.min(LARGEST_PAGE, count - offset)}&offset=${offset}`)).memories);
  }
  return memories;
}

const found = async (query, relevant) => (await get(`memories?${new URLSearchParams({ query, relevant, limit: SEARCH_RESULTS })}`)).memories;

export function wireMemories() {
  const [list, more, empty] = ["#memories", "#more", "#no-memories"].map((id) => $(id));
  const { query } = $("#search").elements;
  const cards = new Map();
  let words = "";
  let count = PAGE;
  let strict = true;
  let latest;
  let timer;

  const panel = new Panel($("#memory"), $("#open-memory"), () => {
    query.value = "";
    more.hidden = true;
    setText(empty, "");
    return search();
  });

  function search() {
    [words, count, strict] = [query.value.trim(), PAGE, true];
    if (words) {
      // Until the answer comes, or if it fails, the old cards would pass for matches.
      show([]);
      more.hidden = true;
      setText(empty, "");
      panel.say(t("searching"));
    }
    return refresh();
  }

  async function refresh() {
    clearTimeout(timer);
    if (!panel.dialog.open) return;
    const request = (latest = words ? found(words, strict) : newest(count));
    const memories = await request;
    if (request !== latest) return;
    show(memories);
    if (!words) pollLater();
  }

  /** Nobody asked, so a failure is not worth a message. */
  function poll() {
    if (document.hidden) pollLater();
    else refresh().catch(pollLater);
  }

  function pollLater() {
    clearTimeout(timer);
    timer = setTimeout(poll, REFRESH_MS);
  }

  /** Cards that stay are not touched, so that focus and edits survive. */
  function show(memories) {
    const ids = new Set(memories.map(({ id }) => id));
    for (const [id, card] of cards) {
      if (ids.has(id) || card.busy) continue;
      panel.drop(card.node);
      cards.delete(id);
    }
    let place = list.firstChild;
    for (const memory of memories) {
      if (!cards.has(memory.id)) cards.set(memory.id, new MemoryCard(memory, panel, poll));
      const card = cards.get(memory.id);
      card.update(memory);
      while (place && place !== card.node && !ids.has(place.dataset.id)) place = place.nextSibling;
      if (place === card.node) place = place.nextSibling;
      else list.insertBefore(card.node, place);
    }
    more.hidden = words ? !strict || memories.length === SEARCH_RESULTS : memories.length < count;
    setText(more, t(words ? "looser" : "more"));
    setText(empty, cards.size ? "" : t(words ? "noMatches" : "noMemories"));
  }

  function close() {
    for (const card of cards.values()) card.settle();
    cards.clear();
    list.replaceChildren();
    latest = null;
  }

  more.onclick = panel.reporting(() => {
    [count, strict] = [cards.size + PAGE, false];
    return refresh();
  });
  $("#search").onsubmit = panel.reporting(search);
  query.oninput = () => query.value || panel.reporting(search)();
  panel.dialog.onclose = close;
  addEventListener("pagehide", close);
}
