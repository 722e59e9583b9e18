import { tokenOf } from "./connection.js";

/** @import { HelloOptions } from "./types.js" */

const UPLOAD_TIMEOUT_MS = 120000;

export class UploadError extends Error {
  name = "UploadError";

  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * Stores a picture on the server whose socket is at `socketUrl`, and resolves to its id.
 * @param {string} socketUrl
 * @param {HelloOptions} options
 * @param {Blob} picture
 * @returns {Promise<string>}
 */
export async function upload(socketUrl, options, picture) {
  const url = new URL("v1/images", socketUrl.replace(/^ws/, "http"));
  const token = await tokenOf(options);
  if (options.user) url.searchParams.set("user", options.user);
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  const response = await fetch(url, { method: "POST", headers, body: picture, signal: AbortSignal.timeout(UPLOAD_TIMEOUT_MS) });
  if (response.ok) return (await response.json()).id;
  // A proxy's refusal is not JSON.
  const { error } = await response.json().catch(() => ({}));
  const code = error?.code ?? (response.status === 413 ? "too_large" : "unavailable");
  throw new UploadError(code, error?.message ?? `The server answered ${response.status}.`);
}
