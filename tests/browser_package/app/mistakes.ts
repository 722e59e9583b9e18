// Each line must be an error, which it would not be with `any` in the types.

import { Companion } from "voice-companion-client";

const companion = new Companion();

// @ts-expect-error
new Companion({ output_codec: "mp3" });
// @ts-expect-error
new Companion({ resume: { turn: 1, index: 0 } });
// @ts-expect-error
companion.on("emotions", () => {});
// @ts-expect-error
companion.on("notice", ({ turn }) => turn);
// @ts-expect-error
companion.on("sentence_started", ({ emotion }) => emotion === "hungry");
// @ts-expect-error
companion.say("Look", { images: [new Blob()] });
// @ts-expect-error
companion.frame().caption.text;
// @ts-expect-error
companion.state = companion.state;
