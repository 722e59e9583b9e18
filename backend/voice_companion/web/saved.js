// What the page keeps between visits, and what its tabs tell each other.

// Storage belongs to the origin, where several companions may be mounted under their own prefixes.
const OWN = `companion${new URL("..", import.meta.url).pathname.slice(0, -1)}.`;

function attempt(area, action) {
  try {
    return action(window[area]);
  } catch {
    return null;
  }
}

/** A value in web storage, or only in this page where the browser forbids storage. */
function kept(area, name, { parse, stringify } = { parse: String, stringify: String }) {
  const key = OWN + name;
  let value = attempt(area, (storage) => storage.getItem(key) && parse(storage.getItem(key)));
  return {
    get: () => value ?? undefined,
    set(next) {
      value = next;
      attempt(area, (storage) => (next ? storage.setItem(key, stringify(next)) : storage.removeItem(key)));
    },
  };
}

export const saved = {
  // These last only as long as their tab, which matters on a shared computer.
  token: kept("sessionStorage", "token"),
  user: kept("sessionStorage", "user"),
  draft: kept("sessionStorage", "draft", JSON),
  unanswered: kept("sessionStorage", "unanswered", JSON),

  conversation: kept("localStorage", "conversation"),
  persona: kept("localStorage", "persona"),
  // For as long as the server may not know whose a conversation is.
  personaOf: (conversation) => kept("localStorage", `persona.${conversation}`),
  muted: kept("localStorage", "muted"),
};

/** Drops all that this browser knows of the user's conversations. */
export function forgetConversations() {
  for (const key of attempt("localStorage", Object.keys) ?? []) {
    if (key.startsWith(`${OWN}persona.`)) localStorage.removeItem(key);
  }
}

const tabs = new BroadcastChannel(OWN);

/** Only tabs of the same user listen. */
export const tellOtherTabs = (what, about) => tabs.postMessage({ what, about, user: saved.user.get() });

export function onOtherTab(what, listener) {
  tabs.addEventListener("message", ({ data }) => data.what === what && data.user === saved.user.get() && listener(data.about));
}
