// The query editor: a transparent textarea over a coloured copy of its text, so that typing and undo are the browser's.

import { h, replace } from "./dom.js";
import { tokens } from "./lexer.js";

const LONGEST_COLOURED = 20_000; // characters; painting more at each key would slow the typing

export class Editor {
  #input;
  #copy;

  constructor(input, copy) {
    this.#input = input;
    this.#copy = copy;
    input.addEventListener("input", () => this.#paint());
    input.addEventListener("beforeinput", (event) => event.inputType === "insertLineBreak" && this.#breakLine(event));
    this.#paint();
  }

  get text() {
    return this.#input.value;
  }

  set text(text) {
    this.#input.value = text;
    this.#paint();
  }

  focus() {
    this.#input.focus();
  }

  /** Replace the text in a way that the user can undo. */
  rewrite(text) {
    this.#type(text, 0, this.text.length);
  }

  prepend(text) {
    const { selectionStart, selectionEnd } = this.#input;
    this.#type(text, 0, 0);
    this.#input.setSelectionRange(selectionStart + text.length, selectionEnd + text.length);
  }

  /** Mark the token at a place, and put the caret there. The server counts from 1, and in code points. */
  showFault(line, column) {
    const lines = this.text.split("\n").slice(0, line);
    const offset = [...lines.slice(0, -1), [...lines.at(-1)].slice(0, column - 1).join("")].join("\n").length;
    this.#paint(offset);
    this.#input.setSelectionRange(offset, offset);
    this.focus();
    this.#copy.querySelector(".fault")?.scrollIntoView({ block: "nearest" });
  }

  clearFault() {
    this.#paint();
  }

  #type(text, start, end) {
    this.focus();
    this.#input.setSelectionRange(start, end);
    // Deprecated, but the only edit that enters the browser's undo history.
    if (!document.execCommand("insertText", false, text)) this.#input.setRangeText(text, start, end, "end");
    this.#paint();
  }

  #breakLine(event) {
    const { selectionStart, selectionEnd } = this.#input;
    const line = this.text.slice(0, selectionStart).split("\n").at(-1);
    const indent = /^[ \t]*/.exec(line)[0] + (line.trimEnd().endsWith("{") ? "  " : "");
    if (!indent) return;
    event.preventDefault();
    this.#type(`\n${indent}`, selectionStart, selectionEnd);
  }

  #paint(fault = -1) {
    const text = `${this.text} `; // a fault at the very end needs something to stand on
    const parts = text.length > LONGEST_COLOURED ? uncoloured(text, fault) : tokens(text);
    const lines = [h("span", { class: "line" })];
    for (const { kind, text: part, start } of parts) {
      const faulty = start <= fault && fault < start + part.length;
      if (faulty) lines.at(-1).classList.add("faulty");
      part.split("\n").forEach((piece, at) => {
        if (at > 0) lines.push(h("span", { class: "line" }));
        if (piece) lines.at(-1).append(h("span", { class: faulty ? `${kind} fault` : kind }, piece));
      });
    }
    replace(this.#copy, lines);
    this.#input.setAttribute("aria-invalid", fault >= 0);
  }
}

function uncoloured(text, fault) {
  const cuts = fault < 0 ? [0] : [0, fault, fault + 1];
  return cuts.map((start, at) => ({ kind: "other", text: text.slice(start, cuts[at + 1]), start }));
}
