// Errors in a user's words, as [English, Chinese]. The server's own messages are written for operators.

import { inLanguage, t } from "./strings.js";

const WORTH_TELLING_MS = 2000;

const OURS = ["Something went wrong on our side.", "我们这边出了点问题。"];
const NO_REPLY = ["The reply could not be written.", "这次没能生成回复。"];
const UNHEARD = ["What you said could not be heard. Say it again, or type it.", "没能听到你说的话。请再说一遍，或者打字。"];
const OUT_OF_STEP = ["The page and the server misunderstood each other. Reload the page.", "页面与服务器通信出错，请刷新页面。"];

/** The same request may succeed a little later. */
const PASSING = {
  unreachable: ["The server can't be reached.", "无法连接服务器。"],
  internal: OURS,
  hook_failed: OURS,
  unavailable: OURS,
  overloaded: ["The server is busy right now.", "服务器现在很忙。"],
  shutting_down: ["The server is restarting.", "服务器正在重启。"],
  rate_limited: ["You have reached a limit for now.", "你暂时达到了使用上限。"],
  llm_failed: NO_REPLY,
  empty_reply: NO_REPLY,
  too_many_steps: NO_REPLY,
  llm_timeout: ["The reply took too long.", "回复超时了。"],
  no_sight: ["Pictures can't be looked at right now. You can send words alone.", "现在看不了图片。你可以只发文字。"],
};

const SENTENCES = {
  ...PASSING,
  bad_message: ["That could not be accepted. Check what you entered.", "无法接受这些内容，请检查后再试。"],
  empty_text: ["Write something first.", "请先写点内容。"],
  text_too_long: ["That message is too long. Make it shorter.", "这条消息太长了，请写短一点。"],
  too_large: ["That is too large. Try something smaller.", "内容太大了，请换小一点的。"],
  unknown_event: OUT_OF_STEP,
  hello_required: OUT_OF_STEP,
  unknown_call: OUT_OF_STEP,
  duplicate_request: OUT_OF_STEP,
  cannot_resume: OUT_OF_STEP,
  unsupported_rate: OUT_OF_STEP,
  context_overflow: ["There was too much to read at once. Write less, or start a new conversation.", "一次要读的内容太多了。请写短一点，或开始新的对话。"],
  content_filter: ["The AI service would not answer that. You can say it another way, or talk about something else.", "AI 服务拒绝回答这条消息。你可以换个说法，或者聊点别的。"],
  nothing_to_answer: ["That message can't be answered again. Write a new one.", "这条消息无法重新回答，请写一条新的。"],
  unknown_persona: ["This character is gone. You can read this conversation, or start a new one.", "这个角色已不存在。你可以查看这段对话，或开始新的对话。"],
  bad_audio: UNHEARD,
  audio_too_fast: UNHEARD,
  stt_failed: UNHEARD,
  stt_off: ["This server can't listen. You can still type.", "此服务器不支持语音输入。你仍然可以打字。"],
  utterance_too_long: ["That was too long to say in one go. Pause now and then.", "一口气说得太长了，请分几次说。"],
  tts_failed: ["The voice isn't working. You can still read the reply.", "语音暂时无法使用。你仍然可以阅读回复。"],
  no_voice: ["There is no voice for this language right now. You can still read the reply.", "目前没有这种语言的语音。你仍然可以阅读回复。"],
  bad_image: ["That file is not a picture that can be read. Try a JPEG or PNG.", "无法读取这张图片。请试试 JPEG 或 PNG 格式。"],
  quota_exceeded: ["There is no room for more. Delete some conversations first.", "空间已满，请先删除一些对话。"],
  not_found: ["That is no longer there.", "该内容已不存在。"],
  memory_off: ["Long-term memory is turned off on this server.", "此服务器未开启长期记忆。"],
  erased: ["Your data was erased during the import. Import the file again.", "导入期间你的数据被清除了，请重新导入。"],
  forbidden: ["You are not allowed to do that.", "你没有权限这样做。"],
  unauthorized: ["This server needs a valid access token.", "此服务器需要有效的访问令牌。"],
  token_expired: ["Your access token has expired.", "你的访问令牌已过期。"],
  taken_over: ["This conversation is open in another window.", "这段对话已在另一个窗口中打开。"],
  too_many_connections: ["You have too many windows open. Close one.", "打开的窗口太多了，请关闭一个。"],
};

/** A failure with one of the server's codes, or `unreachable`. */
export class Problem extends Error {
  constructor(code, message, waitMs) {
    super(message);
    Object.assign(this, { code, retry_after_ms: waitMs });
  }
}

export const mayPass = ({ code, retry_after_ms }) => Object.hasOwn(PASSING, code) || retry_after_ms != null;

/** `better` has, by code, the key of a string that fits the occasion better. */
export function explain({ code, message, retry_after_ms: waitMs }, better = {}) {
  if (Object.hasOwn(better, code)) return t(better[code]);
  // Any other code is an app's own, whose message is meant for its users.
  if (!Object.hasOwn(SENTENCES, code)) return (typeof code === "string" && message) || inLanguage(OURS);
  const sentence = inLanguage(SENTENCES[code]);
  return waitMs > WORTH_TELLING_MS && Object.hasOwn(PASSING, code) ? t("waitFor", sentence, later(waitMs)) : sentence;
}

function later(ms) {
  const [unit, size] = [["hour", 3_600_000], ["minute", 60_000]].find(([, size]) => ms > 2 * size) ?? ["second", 1000];
  return new Intl.RelativeTimeFormat(document.documentElement.lang).format(Math.ceil(ms / size), unit);
}
