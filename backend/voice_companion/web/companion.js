// The client for browsers. See docs/browser-package.md.

export * from "./client/index.js";
