// How far a model's learning has come.

import { h } from "./dom.js";

export function progressView({ name, progress }) {
  const { stage, share } = progress ?? { stage: "waiting", share: 0 };
  return h(
    "div",
    { class: "progress" },
    h("progress", { value: share, "aria-label": `Learning ${name}` }),
    h("span", { class: "muted" }, `${stage}, ${Math.floor(share * 100)}%`),
  );
}
