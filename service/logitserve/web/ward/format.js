// The text for times, estimates and findings.

/** @import { Case, Field, Model } from "./types.js" */
import { capitalised, chance, chanceRange, formatClass, labelOf, listFields, quoted, valueText } from "../words.js";

/** @type {(model: Model) => Map<string, Field>} */
export const indexFields = (model) => new Map(listFields(model).map((field) => [field.name, field]));

/** @type {(time: string | number) => string} */
export const formatTime = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @type {(time: string) => string} */
export function formatElapsedTime(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < -5) return `at ${formatTime(time)}, which is in the future`;
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min ago`;
  return `${Math.floor(minutes / (24 * 60))} days ago`;
}

/**
 * Whether the probability depends on a finding, and is not just the base rate.
 * @type {(model: Model, fieldNames: string[]) => boolean}
 */
export function hasWeightedField(model, fieldNames) {
  const fields = indexFields(model);
  return fieldNames.some((name) => fields.get(name)?.carries_weight !== false);
}

/** @type {(model: Model, exam: Case) => boolean} */
export const hasEstimate = (model, exam) => hasWeightedField(model, Object.keys(exam.features));

/** @type {(model: Model, outcome: string) => string} The quoted outcome, even of a replaced model. */
export const formatOutcome = (model, outcome) =>
  model.classes.includes(outcome) ? formatClass(model, model.classes.indexOf(outcome)) : quoted(outcome);

/** @type {(model: Model, exam: Case) => number} */
export const getProbability = (model, exam) => exam.probabilities[model.classes[1]];

/** @type {(model: Model, exam: Case) => string} */
export function formatEstimate(model, exam) {
  if (!hasEstimate(model, exam)) return "No estimate: no finding that the model uses";
  const interval = exam.interval ? ` (${chanceRange(exam.interval)})` : "";
  return `${capitalised(chance(getProbability(model, exam)))} chance of ${formatClass(model)}${interval}`;
}

/** @type {(previous: number, latest: number) => string} */
export function formatTrend(previous, latest) {
  if (chance(previous) === chance(latest)) return "Unchanged";
  return `${latest > previous ? "▲ Up" : "▼ Down"} from ${chance(previous)}`;
}

/** @type {(fields: Map<string, Field>, name: string, value: number | string | null) => string} */
export function formatFinding(fields, name, value) {
  const field = fields.get(name) ?? { name, label: "" };
  return `${labelOf(field)}: ${valueText(field, value)}`;
}

/** @type {(model: Model) => string} */
export function formatModelNote(model) {
  const note =
    model.name === "horse-colic" || model.subjects === "horses"
      ? "The model was fitted to admission exams. It has not been tested on later exams, and scores each exam alone."
      : "The model scores each exam alone, and does not use the trend.";
  return [note, model.meaning, model.intended_use].filter(Boolean).join(" ");
}
