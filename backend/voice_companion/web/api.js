// The server's HTTP routes.

import { Problem } from "./errors.js";
import { saved } from "./saved.js";

const ROUTES = new URL("../v1/", import.meta.url);
// A proxy's refusal has a status and no code.
const PROXY_CODES = { 401: "unauthorized", 413: "too_large", 429: "rate_limited" };

/** Calls a route, with a file or a value as its body. Throws a `Problem`. */
export async function call(method, path, body, { token = saved.token.get(), keepalive = false } = {}) {
  const response = await fetch(new URL(path, ROUTES), {
    method,
    headers: { ...(token && { Authorization: `Bearer ${token}` }), ...(body && { "Content-Type": "application/json" }) },
    body: body instanceof Blob ? body : JSON.stringify(body),
    cache: "no-store",
    keepalive,
    signal: AbortSignal.timeout(body instanceof Blob ? 600_000 : 30_000),
  }).catch(() => {
    throw new Problem("unreachable");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const waitMs = response.headers.get("Retry-After") * 1000 || undefined;
  throw new Problem(error?.code ?? PROXY_CODES[response.status] ?? "unreachable", error?.message, waitMs);
}

export const get = async (path, options) => (await call("GET", path, undefined, options)).json();

/** Deletes something. Resolves to false if it was gone already. */
export const remove = (path, options) =>
  call("DELETE", path, undefined, options).then(
    () => true,
    (error) => (error.code === "not_found" ? false : Promise.reject(error)),
  );
