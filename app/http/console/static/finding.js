// A row of the gaps or of the audit: the statement, its evidence, and the buttons that judge it.

import { decisionView } from "./decision-view.js";
import { announce, h, message, replace } from "./dom.js";
import { evidenceView } from "./evidence.js";
import { NoteField } from "./note-field.js";
import { notify } from "./notifications.js";
import { estimateView } from "./probability.js";
import { noReasonsView, reasonsView } from "./reasons.js";
import { decides, isSame, OPEN, RowDecisions } from "./row-decisions.js";
import { bringIntoSight, isInSight } from "./sight.js";
import { tripleView } from "./triple-view.js";

const WORDS = { true: "Judged true", false: "Judged false", skip: "Skipped", null: "Not judged" };
const OUTDATED = "This has dropped from the top of the list, so its number and its evidence are out of date.";

export class Finding {
  #terms;
  #round;
  #note;
  #statement;
  #buttons = new Map();
  /** For the statement and each replacement, the place that tells what was decided elsewhere. */
  #remarks = new Map();
  #score = h("span", {});
  #which = h("p", { class: "which muted" });
  #outdated = h("p", { class: "outdated muted", hidden: true }, OUTDATED);
  #problem = h("div", {});
  #details = h("details", {});
  #notification = null;

  /** In a `round` it has keys and can be skipped, and calls the round's `choose`, `changed` and `failed`. */
  constructor(row, terms, round = null) {
    [this.#terms, this.#round] = [terms, round];
    const leave = () => this.element.focus({ preventScroll: true });
    const save = () => this.#store(this.decisions.judgement);
    this.#note = new NoteField(row.id, { save, leave, hasKey: Boolean(round) });
    this.decisions = new RowDecisions(row, () => this.#note.text);
    this.#statement = tripleView(row.triple, terms);
    const verdicts = h(
      "div",
      { class: "verdicts" },
      this.#button("True", "T", { verdict: "true" }),
      this.#button("False", "F", { verdict: "false" }),
      round && this.#button("Skip", "S", { verdict: "skip" }),
    );
    const head = h("div", { class: "head" }, this.#statement, this.#score, verdicts);
    const remarks = [this.#which, this.#problem, this.#remark(row.triple), this.#outdated];
    const parts = [head, remarks, this.#note.element, this.#details];
    this.element = h("li", { class: "finding", tabindex: -1 }, parts);
    this.#details.addEventListener("toggle", () => this.#fill() && this.look());
    this.#show(row);
  }

  /** As the row shows it, even if it is still on its way to the server, or was given elsewhere. */
  get verdict() {
    return this.decisions.verdictUnder(this.decisions.judgement);
  }

  get storedVerdict() {
    return this.decisions.verdictUnder(this.decisions.stored);
  }

  get hasNote() {
    return this.#note.text !== "";
  }

  get hasProblem() {
    return this.#problem.hasChildNodes();
  }

  get isInSight() {
    return isInSight(this.#statement);
  }

  bringIntoSight() {
    bringIntoSight(this.#statement);
  }

  unfold() {
    this.#fill();
    this.#details.open = true;
  }

  fold() {
    this.#details.open = false;
  }

  editNote() {
    this.#note.focus();
  }

  /** Show the row as the list has it now, or that the list lacks it. */
  renew(row) {
    this.#outdated.hidden = Boolean(row);
    if (row && JSON.stringify(row) !== JSON.stringify(this.row)) this.#show(row);
  }

  /** The `judgement` that a key stands for and what must be `seen` for it, if any. A folded value cannot be chosen. */
  choiceFor(key) {
    const [button, judgement] = [...this.#buttons].find(([each]) => each.ariaKeyShortcuts === key) ?? [];
    if (!judgement || (judgement.replacement && !this.#details.open)) return null;
    return { judgement, seen: judgement.replacement ? [this.#statement, button] : [this.#statement] };
  }

  /** It shows at once. Gives whether the server has taken it; if not, the finding says why. */
  judge(judgement) {
    this.#notification?.remove();
    announce(WORDS[judgement.verdict]);
    return this.#store(judgement);
  }

  /** Show what has been decided elsewhere. */
  async look() {
    await this.decisions.look();
    this.#draw();
  }

  async #store(judgement) {
    const storing = this.decisions.judge(judgement);
    if (this.hasProblem) this.#notification?.remove();
    replace(this.#problem);
    this.#draw();
    try {
      const notices = await storing;
      this.#draw();
      const lines = notices.map((notice) => h("p", {}, notice));
      if (lines.length && isSame(this.decisions.stored, this.decisions.judgement)) this.#notify("notice", lines);
      return true;
    } catch (problem) {
      const text = `${problem.isOfNote ? "Your note" : "Your choice"} was not stored. ${problem.message}`;
      replace(this.#problem, message("error", text));
      this.#draw();
      if (!problem.isOfNote) this.#round?.failed(this);
      if (!this.isInSight) this.#notify("error", tripleView(this.row.triple, this.#terms), text);
      return false;
    }
  }

  #notify(kind, ...content) {
    this.#notification?.remove();
    this.#notification = notify(kind, content);
  }

  #draw() {
    const { judgement, isStoring } = this.decisions;
    this.element.dataset.verdict = this.verdict ?? "";
    this.element.toggleAttribute("data-storing", isStoring);
    const shown = decides(judgement) ? judgement : { verdict: this.verdict };
    for (const [button, own] of this.#buttons) button.ariaPressed = isSame(own, shown);
    for (const [{ found, own }, place] of this.#remarks) {
      const opening = own ? "Yours replaces a decision from elsewhere: judged" : "Elsewhere, this was judged";
      const key = String([found?.time, found?.note === null, Boolean(own)]);
      if (place.dataset.shows === key) continue; // its button may have the focus
      place.dataset.shows = key;
      replace(place, found && message(own ? "overruled" : "notice", decisionView(found, opening)));
    }
    this.#note.show(decides(judgement), this.decisions.about(this.row.triple).own?.note ?? "");
    this.#round?.changed(this);
  }

  #show(row) {
    const hadFocus = this.#details.contains(document.activeElement);
    this.row = row;
    const measure = "doubt" in row ? "doubt" : "probability";
    replace(this.#score, measure, estimateView(row[measure])).className = `score ${measure}`;
    replace(this.#which, row.which?.text);
    for (const [button, { replacement }] of this.#buttons) if (replacement) this.#buttons.delete(button);
    replace(this.#details, h("summary", {}, row.instead?.length ? "Evidence and other values" : "Evidence"));
    if (this.#details.open) this.#fill();
    else this.#draw();
    if (hadFocus) this.element.focus({ preventScroll: true });
  }

  /** Whether the evidence had yet to be drawn. */
  #fill() {
    if (this.#details.children.length > 1) return false;
    const { instead = [] } = this.row;
    const offer = ({ triple, probability }, at) => {
      const button = this.#button("Replace", String(at + 1), { verdict: "false", replacement: triple });
      return h("li", {}, tripleView(triple, this.#terms), estimateView(probability), button, this.#remark(triple));
    };
    const content = [
      instead.length > 0 && h("ul", { class: "instead", "aria-label": "Other values" }, instead.map(offer)),
      groundsView(this.row, this.#terms, "The dashed line is the statement to judge."),
      instead[0]?.reasons.length > 0 &&
        groundsView(instead[0], this.#terms, "The dashed line is the likeliest replacement."),
    ];
    this.#details.append(h("div", {}, content));
    this.#draw();
    return true;
  }

  #remark(triple) {
    const place = h("div", { class: "elsewhere" });
    this.#remarks.set(this.decisions.about(triple), place);
    return place;
  }

  /** A pressed button takes its judgement back. */
  #button(name, key, judgement) {
    const onclick = ({ detail: clicks }) => {
      if (clicks > 1) return; // the second click of a double one would judge the next row unread
      if (clicks === 0 && !isInSight(button)) return bringIntoSight(button); // Enter or Space, after scrolling away
      // On a phone the buttons are in sight while the statement is still below the questions.
      const isFurtherDown = !this.isInSight && this.#statement.getBoundingClientRect().top > innerHeight / 2;
      if (isFurtherDown) return this.bringIntoSight();
      const chosen = isSame(this.decisions.judgement, judgement) ? OPEN : judgement;
      if (this.#round) this.#round.choose(this, chosen);
      else this.judge(chosen);
    };
    const onmousedown = (event) => event.detail > 1 && event.preventDefault(); // it would draw the focus back, too
    const shortcut = this.#round && key;
    const attributes = { class: name.toLowerCase(), "aria-keyshortcuts": shortcut, onclick, onmousedown };
    const button = h("button", attributes, name, shortcut && h("kbd", { "aria-hidden": "true" }, key));
    this.#buttons.set(button, judgement);
    return button;
  }
}

function groundsView({ triple, reasons }, terms, caption) {
  const list = reasons.length ? reasonsView(reasons, terms) : noReasonsView();
  return h("div", { class: "grounds" }, evidenceView(triple, reasons, terms, caption), h("div", {}, list));
}
