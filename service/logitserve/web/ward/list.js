// The cards of the open subjects.

/** @import { Model, SubjectSummary } from "./types.js" */
import { fill } from "../dom.js";
import { capitalised, chance, chanceRange, formatClass, formatWarnings } from "../words.js";
import { createSparkline } from "./chart.js";
import { createButton, createElement } from "./elements.js";
import { formatElapsedTime, formatEstimate, formatFinding, formatTrend, getProbability, hasEstimate, hasWeightedField, indexFields } from "./format.js";

const collator = new Intl.Collator(undefined, { numeric: true });

export class SubjectList {
  element = createElement("ul", { class: "cards" });
  /** @type {Map<string, {item: HTMLElement, button: HTMLElement, body: HTMLElement}>} */
  #cards = new Map();
  #onOpen;

  /** @param {(id: string) => void} onOpen */
  constructor(onOpen) {
    this.#onOpen = onOpen;
  }

  /**
   * Update the cards. They are sorted by id, so an existing card never moves or loses focus.
   * @param {Model} model
   * @param {SubjectSummary[]} subjects
   */
  update(model, subjects) {
    const ids = new Set(subjects.map((subject) => subject.subject_id));
    for (const [id, { item }] of this.#cards) {
      if (ids.has(id)) continue;
      item.remove();
      this.#cards.delete(id);
    }
    const sorted = subjects.toSorted((a, b) => collator.compare(a.subject_id, b.subject_id));
    for (const [index, subject] of sorted.entries()) {
      const card = this.#cards.get(subject.subject_id) ?? this.#createCard(subject.subject_id);
      this.#cards.set(subject.subject_id, card);
      if (!card.item.parentNode) this.element.insertBefore(card.item, this.element.children[index] ?? null);
      fill(card.body, createSummary(model, subject));
    }
  }

  /** @param {string} id */
  getButton(id) {
    return this.#cards.get(id)?.button;
  }

  /** @param {string} id */
  #createCard(id) {
    const [button, body] = [createButton(id, () => this.#onOpen(id)), createElement("div")];
    return { item: createElement("li", {}, createElement("h3", {}, button), body), button, body };
  }
}

/** @type {(model: Model, subject: SubjectSummary) => unknown[]} */
function createSummary(model, { latest_case: exam, probabilities: history, case_count: examCount }) {
  const fields = indexFields(model);
  const findings = exam.contributions
    .filter(({ abnormal }) => abnormal)
    .map(({ field, value }) => formatFinding(fields, field, value));
  const warningCount = formatWarnings(exam, fields).length;
  const elapsedTime = createElement("time", { datetime: exam.observed_at }, formatElapsedTime(exam.observed_at));
  return [
    hasEstimate(model, exam) ? createEstimate(model, exam, history) : createElement("p", {}, formatEstimate(model, exam)),
    createElement("p", {}, `Exam ${examCount}, `, elapsedTime),
    findings.length > 0
      ? createElement("p", { class: "findings" }, createElement("b", {}, "Abnormal "), findings.join(" · "))
      : createElement("p", { class: "aside" }, "No recorded finding is flagged as abnormal."),
    warningCount > 0 && createElement("p", { class: "aside" }, `Open for ${warningCount} ${warningCount > 1 ? "notes" : "note"} on this estimate.`),
  ];
}

/** @type {(model: Model, exam: SubjectSummary["latest_case"], history: SubjectSummary["probabilities"]) => HTMLElement} */
function createEstimate(model, exam, history) {
  const estimates = history.filter((point) => hasWeightedField(model, point.recorded_fields));
  const [probability, previous] = [getProbability(model, exam), estimates.at(-2)];
  return createElement(
    "div",
    { class: "estimate" },
    createElement(
      "div",
      {},
      createElement("p", {}, createElement("strong", {}, capitalised(chance(probability))), ` chance of ${formatClass(model)}`),
      exam.interval && createElement("p", { class: "aside" }, `Interval ${chanceRange(exam.interval)}`),
      previous && createElement("p", { class: "trend" }, formatTrend(previous.probability, probability)),
    ),
    previous && createSparkline(estimates),
  );
}
