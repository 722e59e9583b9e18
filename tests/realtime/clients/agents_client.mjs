// OpenAI's Agents SDK for JavaScript. Like a browser, it connects with a client secret.

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { RealtimeAgent, RealtimeSession, tool } from "@openai/agents-realtime";
import { z } from "zod";

const [baseUrl, key, recording] = process.argv.slice(2);
const FRAME_MS = 40;
const FRAME_BYTES = 48 * FRAME_MS;
const user = { said: "", audio_bytes: 0, interrupted: false, errors: [], cities: [] };

const weather = tool({
  name: "get_weather",
  description: "Gives the weather in a city.",
  parameters: z.object({ city: z.string() }),
  execute: async ({ city }) => (user.cities.push(city), "21 degrees"),
});
const agent = new RealtimeAgent({ name: "Sailor", instructions: "Speak like a sailor.", tools: [weather] });
const session = new RealtimeSession(agent, { transport: "websocket", model: "rowan", tracingDisabled: true });
session.on("audio", ({ data }) => (user.audio_bytes += data.byteLength));
session.on("audio_interrupted", () => (user.interrupted = true));
session.on("error", (error) => user.errors.push(JSON.stringify(error)));
session.transport.on("audio_transcript_delta", ({ delta }) => (user.said += delta));

const minted = await fetch(`${baseUrl}/realtime/client_secrets`, {
  method: "POST",
  headers: { Authorization: `Bearer ${key}` },
});
await session.connect({ apiKey: (await minted.json()).value, url: `${baseUrl.replace("http", "ws")}/realtime` });

let unspoken = new Uint8Array();
const microphone = setInterval(() => {
  const frame = new Uint8Array(FRAME_BYTES);
  frame.set(unspoken.subarray(0, FRAME_BYTES));
  unspoken = unspoken.subarray(FRAME_BYTES);
  session.sendAudio(frame.buffer);
}, FRAME_MS);

for (const answer of ["Good morning to you!", "Once", "It is sunny in Paris."]) {
  unspoken = readFileSync(recording);
  user.interrupted = false;
  while (!user.said.includes(answer) && !user.errors.length) await sleep(50);
  await sleep(1000);
}
if (JSON.stringify(session.history).includes("froze")) user.errors.push("Its history was not cut.");
clearInterval(microphone);
session.close();
console.log(JSON.stringify(user));
