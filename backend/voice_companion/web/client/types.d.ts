// The package's interface. The source takes its signatures from here, and `tsc` checks both.

import type { ClientTool, Error as ErrorEvent, Hello, Mouth, Sentence, ServerMessage, ToolCall } from "./protocol.js";

export type * from "./protocol.js";

export const MAX_IMAGES: number;
export const MAX_TEXT_CHARS: number;

/** A tool that the model may call. Without `run`, listen for `tool_call` and use `answer`. */
export interface Tool extends ClientTool {
  /** What it returns or throws goes to the model. */
  run?(args: ToolCall["arguments"], call: ToolCall): unknown;
}

type Own = "type" | "token" | "tools" | "input_sample_rate" | "resumable" | "resume";

/** The fields of `hello` that an app chooses. The codecs are Opus unless it or the browser says no. */
export type HelloOptions = { [Field in Exclude<keyof Hello, Own>]?: Hello[Field] | null | undefined } & {
  /** A function is called for each connection and each upload. */
  token?: string | (() => string | Promise<string>) | null | undefined;
  tools?: Tool[] | undefined;
};

export type Options = HelloOptions & {
  /** Of the socket. By default, the server that served this module. */
  url?: string | URL;
};

export type ListenMode = NonNullable<Hello["listen"]>;

export interface State {
  connection: "connecting" | "ready" | "reconnecting" | "closed";
  /** The fatal error that ended the last connection. */
  fault: ErrorEvent | null;
  activity: "idle" | "hearing" | "thinking" | "speaking";
  /** The turn whose audio is queued or playing. */
  playing: number | null;
  /** The last four say why it is not open. */
  microphone: "off" | "asking" | "on" | "denied" | "missing" | "failed" | "insecure";
  listen: ListenMode | null;
  /** The browser refuses to play until the next tap. */
  blocked: boolean;
  route: "direct" | "loopback";
}

export interface Caption {
  turn: number;
  index: number;
  text: string;
  /** The length of `text` that has been said. */
  spoken: number;
}

export interface Frame {
  mouth: Pick<Mouth, "shape" | "open">;
  caption: Caption | null;
  /** The microphone's level, from 0 to 1. */
  input: number;
}

/** Each server event under its `type`, and the client's own. */
export type Events = { [Event in ServerMessage as Event["type"]]: Event } & {
  state: State;
  /** Playback has reached this sentence. */
  sentence_started: Sentence;
  /** The connection dropped in mid-utterance. */
  speech_lost: Record<string, never>;
};

export interface SayOptions {
  /** What the app knows, for this turn only. Any JSON. */
  context?: unknown;
  /** Ids from `upload`. */
  images?: string[];
  /** A message sent again with the same id, as after a reload, is never stored twice. */
  requestId?: string;
}

export type ToolOutcome = { result: unknown } | { error: string };

/** The server would not take a picture. */
export class UploadError extends Error {
  constructor(code: string, message: string);
  /** One of the protocol's error codes. */
  code: string;
}

/** A conversation with a server. */
export class Companion extends EventTarget {
  constructor(options?: Options);
  /** Browsers offer worklets, like microphones, only over HTTPS and on localhost. */
  static get canPlay(): boolean;
  get state(): State;
  /** Silences the output. Playback and captions go on. */
  muted: boolean;
  /** Calls `listener` with each event of a type. Returns a function that stops it. */
  on<Type extends keyof Events>(type: Type, listener: (event: Events[Type]) => void): () => void;
  /** Connects, or connects again with some fields of `hello` changed. */
  connect(changes?: HelloOptions): void;
  /** Ends the connection and releases the audio devices. `connect` may follow. */
  close(): void;
  /** Starts a turn, now or once connected. Returns its request id. */
  say(text: string, options?: SayOptions): string;
  /** Has the last message answered again, in place of its reply. Returns the request id. */
  regenerate(): string;
  /** Stores a picture, and resolves to its id for `say`. A refusal is an `UploadError`. */
  upload(picture: Blob): Promise<string>;
  /** Answers a `tool_call` for a tool that has no `run`. */
  answer(callId: string, outcome: ToolOutcome): void;
  /** Stops the reply at once, even before it has begun, and tells the server how much of it was heard. */
  interrupt(): void;
  /** Call this in a tap or key press, and audio that comes later may play. */
  unlock(): void;
  /** Resolves to whether the microphone opened. With "push" the utterance lasts until `stopListening`. */
  listen(mode?: ListenMode): Promise<boolean>;
  stopListening(): void;
  /** What to draw now. */
  frame(): Frame;
}

// Without this, a declaration file exports its helpers too.
export {};
