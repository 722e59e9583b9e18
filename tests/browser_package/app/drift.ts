// The source must export what types.d.ts declares, and nothing more.

import * as source from "./source/index.js";
import type * as declared from "./source/types.js";

type Undeclared =
  | Exclude<keyof typeof source, keyof typeof declared>
  | Exclude<keyof typeof source.Companion, keyof typeof declared.Companion>
  | Exclude<keyof source.Companion, keyof declared.Companion>;

export const implemented: typeof declared = source;
export const undeclared: Record<Undeclared, never> = {};
