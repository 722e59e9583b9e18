// The character, its captions and the status line.

import { $, announce, setText } from "./dom.js";
import { Face } from "./face.js";
import { t } from "./strings.js";

// The colours in face.css. Any other persona gets one by its id.
const COATS = ["mira", "rowan", "xiaoyu", "mint"];
const CAPTION_LINGER_MS = 1200;
const EMOTION_LINGER_MS = 12000;
const PETTED_MS = 1400;

export function showStage(companion) {
  const face = new Face();
  // Talk goes on without the drawing.
  face.load($("#face")).catch(console.error);
  const [app, caption, said, unsaid, voice] = ["#app", "#caption", "#said", "#unsaid", "#voice"].map((id) => $(id));
  let name = "";
  let conversation;
  let latestTurn;
  let replying = false;
  let calmTimer;
  let captionAt = 0;

  function feel({ emotion, intensity }) {
    face.feel(emotion, intensity);
    app.dataset.emotion = emotion;
    app.style.setProperty("--strength", face.strength);
    $("#face").setAttribute("aria-label", t("looks", name, t(emotion)));
  }

  function rename(next) {
    document.title = $("#name").textContent = name = next;
    feel(face);
  }

  function render() {
    const { connection, fault, activity, listen, microphone, playing, blocked } = companion.state;
    // A character of the last user's own is theirs alone to see.
    if (fault?.code === "unauthorized") rename("…");
    if (activity === "idle") replying = false;
    let status = activity;
    if (connection !== "ready") status = connection;
    else if (microphone === "asking") status = "asking";
    else if (activity === "idle" && listen) status = "listening";
    if (status !== app.dataset.status && ["listening", "asking"].includes(status) && app.dataset.status !== "speaking") announce(t(status));
    Object.assign(app.dataset, { connection, status });
    setText($("#status"), t(status));
    $("#unblock").hidden = !blocked;

    if (connection !== "ready" && connection !== "connecting" && activity !== "speaking") face.pose = "asleep";
    else if (activity === "hearing" || (activity === "thinking" && !replying)) face.pose = activity;
    else face.pose = null;
    clearTimeout(calmTimer);
    if (activity === "idle" && playing === null) calmTimer = setTimeout(feel, EMOTION_LINGER_MS, { emotion: "neutral" });
  }

  function draw(time) {
    const frame = companion.frame();
    const { activity, blocked } = companion.state;
    face.draw(time, activity === "speaking" ? frame.mouth : null);
    if (frame.caption) {
      const { text, spoken } = frame.caption;
      captionAt = time;
      setText(said, text.slice(0, spoken));
      setText(unsaid, text.slice(spoken));
      // A long chunk scrolls, so that the word being said stays in view.
      caption.scrollTop = said.offsetHeight - caption.clientHeight + 16;
    }
    const hidden = blocked || !captionAt || time - captionAt > (unsaid.textContent ? 0 : CAPTION_LINGER_MS);
    if (caption.hidden !== hidden) caption.hidden = hidden;
    if (hidden && !frame.caption) {
      captionAt = 0;
      for (const part of [said, unsaid]) setText(part, "");
    }
    voice.style.setProperty("--level", Math.min(1, Math.sqrt(frame.input) * 2).toFixed(1));
    requestAnimationFrame(draw);
  }

  companion.on("ready", (ready) => {
    if (conversation !== ready.conversation_id) latestTurn = null;
    conversation = ready.conversation_id;
    rename(ready.name);
    const sum = [...ready.persona].reduce((total, letter) => total + letter.codePointAt(0), 0);
    app.dataset.coat = COATS.includes(ready.persona) ? ready.persona : COATS[sum % COATS.length];
  });
  companion.on("emotion", (event) => {
    replying = true;
    // A resumed reply names its first emotion again, which the face may have left behind.
    if (event.turn !== latestTurn) feel(event);
    latestTurn = event.turn;
    render();
    // Audio can follow within the same frame.
    face.draw(performance.now(), null);
  });
  companion.on("sentence_started", feel);
  // Its audio may still be playing, and can run dry for a moment.
  companion.on("done", () => (replying &&= companion.state.playing !== null));
  companion.on("state", render);
  addEventListener("pointermove", (event) => face.lookAt(event.clientX, event.clientY));
  $("#face").onclick = () => {
    if (companion.state.activity !== "idle" || face.pose) return;
    face.pose = "petted";
    setTimeout(render, PETTED_MS);
  };
  $("#unblock").onclick = () => companion.unlock();
  render();
  requestAnimationFrame(draw);
}
