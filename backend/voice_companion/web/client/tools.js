/** @import { ClientMessage, Tool, ToolCall, ToolOutcome } from "./types.js" */

/** The calls that wait for an answer. A later socket may use their ids for other calls. */
export class ToolCalls {
  /** @type {Map<string, ToolCall>} */
  #open = new Map();
  #send;

  /** @param {(message: ClientMessage) => void} send */
  constructor(send) {
    this.#send = send;
  }

  /** @param {ToolCall} call @param {Tool[]} [tools] */
  async take(call, tools) {
    this.#open.set(call.call_id, call);
    const tool = tools?.find(({ name }) => name === call.name);
    if (!tool?.run) return;
    /** @param {ToolOutcome} outcome */
    const finish = (outcome) => this.#open.get(call.call_id) === call && this.answer(call.call_id, outcome);
    try {
      finish({ result: await tool.run(call.arguments, call) });
    } catch (error) {
      finish({ error: error instanceof Error ? error.message : String(error) });
    }
  }

  /** @param {string} callId @param {ToolOutcome} outcome */
  answer(callId, outcome) {
    if (!this.#open.has(callId)) return;
    this.#send({ ...outcome, type: "tool_result", call_id: callId });
    this.#open.delete(callId);
  }

  hungUp() {
    this.#open.clear();
  }
}
