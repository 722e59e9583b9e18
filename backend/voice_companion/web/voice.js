// The buttons and keys for talking, stopping a reply and muting.

import { tell } from "./banner.js";
import { Companion } from "./companion.js";
import { $ } from "./dom.js";
import { saved } from "./saved.js";
import { t } from "./strings.js";

const MICROPHONE_FAULTS = ["denied", "missing", "failed", "insecure"];
// In the empty box, a tap on Space is a slip of the thumb and must not open the microphone.
const HOLD_IN_BOX_MS = 200;

export function wireVoice(companion) {
  const [push, handsFree, mute] = ["#push", "#hands-free", "#mute"].map((id) => $(id));
  let microphone = "off";
  let pushed = false;

  function render() {
    const { state } = companion;
    if (state.microphone !== microphone && MICROPHONE_FAULTS.includes(state.microphone)) tell(t(state.microphone));
    microphone = state.microphone;
    handsFree.setAttribute("aria-pressed", state.listen === "auto");
    push.setAttribute("aria-pressed", state.listen === "push");
    mute.setAttribute("aria-pressed", companion.muted);
    handsFree.disabled = push.disabled = state.connection === "closed" || !Companion.canPlay;
    $("#stop").hidden = state.playing === null && state.activity !== "thinking";
  }

  function listen(mode) {
    if (companion.state.listen === mode) return;
    tell(null);
    pushed = mode === "push";
    companion.listen(mode);
  }

  const release = () => companion.state.listen === "push" && companion.stopListening();
  const toggle = (mode) => (companion.state.listen === mode ? companion.stopListening() : listen(mode));

  $("#stop").onclick = () => companion.interrupt();
  addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && !$("dialog[open]") && companion.interrupt());
  companion.muted = Boolean(saved.muted.get());
  mute.onclick = () => {
    companion.muted = !companion.muted;
    saved.muted.set(companion.muted ? "yes" : null);
    render();
  };

  handsFree.onclick = () => toggle("auto");
  push.onpointerdown = (event) => {
    // Assistive software clicks with a pointer of no size, and cannot hold.
    if (event.button !== 0 || event.width < 1) return;
    push.setPointerCapture(event.pointerId);
    push.dataset.held = "yes";
    listen("push");
  };
  push.onlostpointercapture = release;
  push.oncontextmenu = (event) => event.preventDefault();
  push.onclick = (event) => {
    if (!push.dataset.held || event.detail === 0) toggle("push");
    delete push.dataset.held;
  };
  holdSpace(push, () => listen("push"), release);

  companion.on("ready", ({ listens }) => ($("#voice").hidden = !listens));
  companion.on("transcript", (event) => event.final && !event.text && pushed && tell(t("notCaught")));
  companion.on("state", render);
  if (!Companion.canPlay) companion.addEventListener("ready", () => tell(t("insecure")), { once: true });
  render();
}

/** Space stands for `button`, except while someone types, or moves between controls with Tab. */
function holdSpace(button, press, release) {
  const box = $("#text");
  let tabbing = false;
  let held = false;
  let timer;

  function talks({ target, isComposing, ctrlKey, altKey, metaKey }) {
    if (button.disabled || $("#voice").hidden || $("dialog[open]") || isComposing || ctrlKey || altKey || metaKey) return false;
    if (target === box) return box.value === "";
    return !tabbing || target === button || target === document.body;
  }

  function letGo() {
    held = false;
    clearTimeout(timer);
    release();
  }

  addEventListener("pointerdown", () => (tabbing = false), { capture: true });
  addEventListener("keydown", (event) => {
    tabbing ||= event.key === "Tab";
    if (event.code !== "Space" || !(held || talks(event))) return;
    event.preventDefault();
    if (held) return;
    held = true;
    if (event.target === box) timer = setTimeout(press, HOLD_IN_BOX_MS);
    else press();
  });
  addEventListener("keyup", (event) => {
    if (event.code !== "Space" || !held) return;
    // A button that has the focus would otherwise be clicked.
    event.preventDefault();
    letGo();
  });
  addEventListener("blur", letGo);
}
