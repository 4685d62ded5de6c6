// A row of the gaps or of the audit: the statement, its evidence, and the buttons that judge it.
//
// A row with a `finding` is a group: it stands for all the facts with one cause, and its verdict is on all of them.

import { decisionView } from "./decision-view.js";
import { announce, h, message, replace } from "./dom.js";
import { evidenceView } from "./evidence.js";
import { whole } from "./format.js";
import { GroupDecisions } from "./group-decisions.js";
import { groupChoices, groupOutcome, groupView } from "./group-view.js";
import { NoteField } from "./note-field.js";
import { notify } from "./notifications.js";
import { estimateView } from "./probability.js";
import { noReasonsView, reasonsView } from "./reasons.js";
import { replacementView } from "./replacement-view.js";
import { decides, isSame, OPEN, RowDecisions } from "./row-decisions.js";
import { bringIntoSight, isInSight } from "./sight.js";
import { tripleView } from "./triple-view.js";

const WORDS = { true: "Judged true", false: "Judged false", skip: "Skipped", null: "Not judged" };
const OUTDATED = "This has dropped from the top of the list, so its number and its evidence are out of date.";
const MOST_NOTICES = 5;
const CHOICES = [
  ["True", "T", { verdict: "true" }],
  ["False", "F", { verdict: "false" }],
];
const SKIP = ["Skip", "S", { verdict: "skip" }];

/** A group keeps this when its first fact leaves, though its row's id changes. */
export const identity = ({ id, finding }) => finding?.id ?? id;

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
  #verdicts = h("div", { class: "verdicts" });
  #outcome = h("p", { class: "message done", hidden: true });
  #details;
  #offers = null;
  #correction = h("input", { required: true, autocomplete: "off", placeholder: "Type the right value" });
  #notification = null;

  /** In a `round` it has keys and can be skipped, and calls the round's `choose`, `changed` and `failed`. */
  constructor(row, terms, round = null) {
    [this.#terms, this.#round] = [terms, round];
    const leave = () => this.element.focus({ preventScroll: true });
    const save = () => this.#store(this.decisions.judgement);
    this.#note = new NoteField(identity(row), { save, leave, hasKey: Boolean(round) });
    const note = () => this.#note.text;
    this.decisions = row.finding ? new GroupDecisions(() => this.row, note) : new RowDecisions(row, note);
    this.#statement = row.finding ? h("p", { class: "triple" }) : tripleView(row.triple, terms);
    this.#details = h(row.finding ? "div" : "details", { class: "details" });
    if (!row.finding) this.#offerVerdicts(CHOICES);
    this.#correction.ariaLabel = "The right value";
    this.#correction.addEventListener("keydown", ({ key, isComposing }) => key === "Escape" && !isComposing && leave());
    const head = h("div", { class: "head" }, this.#statement, this.#score, this.#verdicts);
    const remarks = [
      this.#which,
      this.#problem,
      row.finding ? this.#outcome : this.#remark(row.triple),
      this.#outdated,
    ];
    const parts = [head, remarks, this.#note.element, this.#details];
    this.element = h("li", { class: row.finding ? "finding group" : "finding", tabindex: -1 }, parts);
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

  /** The number of statements that the stored verdict is on. */
  get size() {
    return this.row.finding?.[this.decisions.stored.repairs ? "repairs" : "count"] ?? 1;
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

  editCorrection() {
    if (!("doubt" in this.row) || this.row.finding) return;
    this.unfold();
    this.#correction.focus();
  }

  openGroup() {
    this.#details.querySelector("a.open")?.click();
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
    const { finding } = this.row;
    announce(finding && decides(judgement) ? groupOutcome(finding, judgement) : WORDS[judgement.verdict]);
    return this.#store(judgement);
  }

  /** Show what has been decided elsewhere. */
  async look() {
    await this.decisions.look();
    this.#draw();
  }

  async #store(judgement) {
    const isNew = !isSame(judgement, this.decisions.judgement);
    const isTyped = Boolean(judgement.correction);
    const storing = this.decisions.judge(judgement);
    if (this.hasProblem) this.#notification?.remove();
    replace(this.#problem);
    this.#draw();
    try {
      const notices = await storing;
      this.#draw();
      const lines = notices.slice(0, MOST_NOTICES).map((notice) => h("p", {}, notice));
      if (notices.length > MOST_NOTICES) lines.push(h("p", {}, `And ${whole(notices.length - MOST_NOTICES)} more.`));
      // The round has moved on, and the user has yet to see how the text was read, or how much was judged.
      if (isTyped && judgement.replacement) lines.unshift("Corrected to", this.#replacementView(judgement.replacement));
      if (isNew && !this.#outcome.hidden) lines.unshift(this.#receipt());
      const stands = isSame(this.decisions.stored, this.decisions.judgement);
      if (lines.length && stands) this.#notify(notices.length ? "notice" : "done", lines);
      return true;
    } catch (problem) {
      const text = `${problem.isOfNote ? "Your note" : "Your choice"} was not stored. ${problem.message}`;
      replace(this.#problem, message("error", text));
      this.#draw();
      if (!problem.isOfNote) this.#round?.failed(this);
      if (!this.isInSight) this.#notify("error", this.#statement.cloneNode(true), text);
      return false;
    }
  }

  /** Its button outlasts the round, after which a group's decisions could only be taken back one by one. */
  #receipt() {
    const undo = h("button", { class: "link", onclick: () => this.#choose(OPEN) }, "Take it back");
    return [this.#statement.cloneNode(true), h("p", {}, this.#outcome.textContent, " ", undo)];
  }

  #notify(kind, ...content) {
    this.#notification?.remove();
    this.#notification = notify(kind, content);
  }

  #draw() {
    const { judgement, isStoring } = this.decisions;
    this.element.dataset.verdict = this.verdict ?? "";
    this.element.toggleAttribute("data-storing", isStoring);
    const { replacement } = judgement;
    if (replacement && ![...this.#buttons.values()].some((own) => isSame(own, judgement))) {
      this.#offers?.append(this.#offer({ triple: replacement }, null));
    }
    this.#outcome.hidden = !(this.row.finding && decides(this.decisions.stored));
    if (!this.#outcome.hidden) this.#outcome.textContent = groupOutcome(this.row.finding, this.decisions.stored);
    const shown = decides(judgement) ? judgement : { verdict: this.verdict };
    for (const [button, own] of this.#buttons) button.ariaPressed = isSame(own, shown);
    for (const [{ found, own }, place] of this.#remarks) {
      const opening = own ? "Yours replaces a decision from elsewhere: judged" : "Elsewhere, this was judged";
      const key = String([found?.time, found?.note === null, Boolean(own)]);
      if (place.dataset.shows === key) continue; // its button may have the focus
      place.dataset.shows = key;
      replace(place, found && message(own ? "overruled" : "notice", decisionView(found, opening)));
    }
    this.#note.show(decides(judgement), this.decisions.storedNote);
    this.#round?.changed(this);
  }

  #show(row) {
    const focused = document.activeElement;
    const hadFocus = this.element.contains(focused);
    this.row = row;
    const measure = "doubt" in row ? "doubt" : "probability";
    replace(this.#score, measure, estimateView(row[measure])).className = `score ${measure}`;
    replace(this.#which, row.which?.text);
    for (const [button, { replacement }] of this.#buttons) if (replacement) this.#buttons.delete(button);
    this.#offers = null;
    if (row.finding) {
      replace(this.#statement, row.finding.text);
      this.#offerVerdicts(groupChoices(row.finding));
      replace(this.#details, groupView(row, this.#terms));
    } else {
      replace(this.#details, h("summary", {}, row.instead?.length ? "Evidence and other values" : "Evidence"));
    }
    if (!(this.#details.open && this.#fill())) this.#draw();
    if (hadFocus) (focused.isConnected ? focused : this.element).focus({ preventScroll: true });
  }

  /** Whether the evidence had yet to be drawn. A group's is never folded. */
  #fill() {
    if (this.row.finding || this.#details.children.length > 1) return false;
    const { instead = [] } = this.row;
    const offers = instead.map((each, at) => this.#offer(each, String(at + 1)));
    this.#offers = h("ul", { class: "instead", "aria-label": "Other values" }, offers);
    const content = [
      "doubt" in this.row && [this.#offers, this.#correctionForm()],
      groundsView(this.row, this.#terms, "The dashed line is the statement to judge."),
      instead[0]?.reasons.length > 0 &&
        groundsView(instead[0], this.#terms, "The dashed line is the likeliest replacement."),
    ];
    this.#details.append(h("div", {}, content));
    this.#draw();
    return true;
  }

  #offerVerdicts(choices) {
    for (const button of this.#verdicts.children) this.#buttons.delete(button);
    const buttons = (this.#round ? [...choices, SKIP] : choices).map((choice) => this.#button(...choice));
    replace(this.#verdicts, buttons);
  }

  /** A typed value has neither a probability nor a key. */
  #offer({ triple, probability }, key) {
    const button = this.#button("Replace", key, { verdict: "false", replacement: triple });
    const estimate = key && estimateView(probability);
    return h("li", {}, this.#replacementView(triple), estimate, button, this.#remark(triple));
  }

  #replacementView(triple) {
    return replacementView(this.row.triple, triple, this.#terms);
  }

  #correctionForm() {
    const onsubmit = (event) => {
      event.preventDefault();
      const correction = this.#correction.value.trim();
      if (correction) this.#choose({ verdict: "false", correction });
    };
    const key = this.#round && h("kbd", { "aria-hidden": "true" }, "C");
    this.#correction.ariaKeyShortcuts = this.#round && "C";
    return h("form", { class: "correction", onsubmit }, this.#correction, h("button", {}, "Correct", key));
  }

  #choose(judgement) {
    if (this.#round) this.#round.choose(this, judgement);
    else this.judge(judgement);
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
      this.#choose(isSame(this.decisions.judgement, judgement) ? OPEN : judgement);
    };
    const onmousedown = (event) => event.detail > 1 && event.preventDefault(); // it would draw the focus back, too
    const shortcut = this.#round && key;
    const kind = judgement.replacement || judgement.repairs ? "replace" : judgement.verdict;
    const attributes = { class: kind, "aria-keyshortcuts": shortcut, onclick, onmousedown };
    const button = h("button", attributes, name, shortcut && h("kbd", { "aria-hidden": "true" }, key));
    this.#buttons.set(button, judgement);
    return button;
  }
}

function groundsView({ triple, reasons }, terms, caption) {
  const list = reasons.length ? reasonsView(reasons, terms) : noReasonsView();
  return h("div", { class: "grounds" }, evidenceView(triple, reasons, terms, caption), h("div", {}, list));
}
