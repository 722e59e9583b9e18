import { Companion, type Emotion, type Events, type ServerMessage, type Tool } from "voice-companion-client";

const log = (line: string) => (document.querySelector("ol")!.appendChild(document.createElement("li")).textContent = line);
const feel = (emotion: Emotion, intensity: number) => `${emotion} ${intensity.toFixed(1)}`;
const wave: Tool = { name: "wave", run: ({ hand }) => log(`waved ${hand}`) };

export const everyEvent: keyof Events = "ready" as ServerMessage["type"];

const companion = new Companion({
  url: new URLSearchParams(location.search).get("server")!,
  conversation_id: "typed",
  tools: [wave],
});
companion.on("ready", ({ output_codec }) => log(output_codec));
companion.on("transcript", ({ text }) => log(`heard ${text}`));
companion.on("sentence_started", ({ text, emotion, intensity }) => log(`${feel(emotion, intensity)} ${text}`));
companion.connect();

const chooser = document.querySelector("input")!;
chooser.onchange = async () => companion.say("Look!", { images: [await companion.upload(chooser.files![0]!)] });
document.getElementById("again")!.onclick = () => companion.regenerate();
document.getElementById("talk")!.onclick = () => companion.listen();
