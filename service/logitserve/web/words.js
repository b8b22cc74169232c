// Puts a model's names and numbers into words for people.

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A field's or a level's label, or else its name made readable. */
export const labelOf = ({ label, name }) => (label === name ? formatColumnName(name) : label || spelledOut(name));

/** The metadata repeats `name` as the label of a field that has none. */
function formatColumnName(name) {
  const splitCamelCase = (_, word, initial) => `${word} ${initial.toLowerCase()}`;
  const text = name.replaceAll("_", " ").replace(/(?<=[a-z]{2})([a-z])([A-Z])(?=[a-z])/g, splitCamelCase).trim();
  return /^[a-z][A-Z]/.test(text) ? text : capitalised(text || name); // "pH" keeps its case
}

const BOOLEAN_CLASSES = [[/^(1|1\.0|y|yes|t|true|\+)$/i, "yes"], [/^(0|0\.0|n|no|f|false|-)$/i, "no"]];

/** The quoted class at `index`. A boolean or numeric class is prefixed with the outcome's name. */
export function formatClass({ classes, outcome }, index = 1) {
  const answers = classes.map((name) => BOOLEAN_CLASSES.find(([pattern]) => pattern.test(name))?.[1]);
  const isBoolean = answers.every(Boolean);
  if (!outcome || !(isBoolean || classes.every((name) => Number.isFinite(Number(name))))) return quoted(classes[index]);
  return quoted(`${formatColumnName(outcome)}: ${isBoolean ? answers[index] : classes[index]}`);
}

export const hasCustomThreshold = ({ threshold }) => (threshold ?? 0.5) !== 0.5;

export const formatThreshold = ({ threshold }) => `${Number((threshold * 100).toPrecision(10))}%`;

/** The subject of a sentence about the error rate. A null `threshold` means that there were several. */
export function describePrediction(model, { threshold } = model) {
  if (threshold === null) return "prediction";
  if (!hasCustomThreshold({ threshold })) return "likelier outcome";
  return `prediction (${formatClass(model)} above ${formatThreshold({ threshold })})`;
}

/** Whether the field has a coefficient with a standard error, which enters the interval even if it is 0. */
export const affectsInterval = (model, { name }) =>
  (model.coefficients ?? []).some(({ field, standard_error: error }) => field === name && error > 0);

export const titleOf = (model) => model.title || model.name;

export const subjectsOf = (model) => model.subjects || "cases";

/** The positional fields, then those that are accepted only by name. */
export const listFields = (model) => [...model.fields, ...(model.additional_fields ?? [])];

export const quoted = (name) => `“${name}”`;

function spelledOut(name) {
  return /^[a-z0-9_]+$/.test(name) ? capitalised(name.replaceAll("_", " ")) : name;
}

/** Never 0% or 100%: no model is that sure. */
export function chance(probability) {
  if (probability < 0.01) return "under 1%";
  return probability > 0.99 ? "over 99%" : percent(probability);
}

export const percent = (share) => `${Math.round(share * 100)}%`;

export const chanceRange = ([low, high]) => `${chance(low)} to ${chance(high)}`;

export function inTen(probability) {
  const count = Math.round(Math.round(probability * 100) / 10); // agrees with the percentage shown
  if (count === 0) return "Fewer than 1 in 10";
  return count === 10 ? "More than 9 in 10" : `About ${count} in 10`;
}

/** A value as the service read it: a level's label, or a number with its unit. */
export function valueText(field, value) {
  if (value === null) return "Not recorded";
  if (typeof value === "string") {
    return labelOf(field.levels?.find((level) => level.name === value) ?? { name: value });
  }
  if (field.boolean && (value === 0 || value === 1)) return value ? "Yes" : "No";
  const hasTenths = field.normal?.some((bound) => !Number.isInteger(bound));
  const rounded = Math.abs(value) < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 };
  // Only the repeating decimal of a unit conversion is rounded.
  const isConverted = field.other_units?.length > 0 && Number(value.toPrecision(9)) !== value;
  const digits = isConverted ? rounded : { maximumFractionDigits: 20 };
  const options = { useGrouping: false, minimumFractionDigits: hasTenths ? 1 : 0, ...digits };
  return `${value.toLocaleString("en", options)} ${field.unit ?? ""}`.trim();
}

/** `findings` are `[name, value]` as the service read them, and `fields` is a Map by name. */
export function findingsText(findings, fields) {
  const finding = ([name, value]) => {
    const field = fields.get(name) ?? { name };
    return `${labelOf(field)}: ${valueText(field, value)}`;
  };
  return findings.map(finding).join(" · ") || "No findings.";
}

/** One of the service's messages, with the form's labels in place of field names. */
export function withLabels(message, fields) {
  const relabel = (word, position) => {
    const field = (position === 0 || word.includes("_")) && fields.get(word);
    return field ? labelOf(field) : word;
  };
  return capitalised(message.replace(/\w+/g, relabel));
}

/** The text of a warning. `fields` is a Map by name. */
export function formatWarning({ code, field, message }, fields) {
  if (!field) return withLabels(message, fields);
  const described = fields.get(field) ?? { name: field };
  const label = labelOf(described);
  if (code === "untrained_field") return `${label} is recorded, but the estimate does not use it yet.`;
  if (code === "ambiguous_unit" && described.unit) {
    const units = [described.unit, ...described.other_units.map(({ name }) => name)].join(" or ");
    return `${label} was left out, because its unit is unclear. Enter it with ${units}.`;
  }
  if (!message.startsWith(`${field} `)) return withLabels(message, fields);
  return label + withLabels(message.slice(field.length), fields);
}

/** The text of a validation error, without its field's name. `field` is undefined if it is unknown. */
export function formatError({ type, msg, reason }, field) {
  if (type === "required_field") return "Needed for an estimate.";
  const [problem, ...advice] = (reason ?? msg).split("; send ");
  const text = problem.replace(/^'(.*)'(?= is )/s, "“$1”").replace(/ is not allowed$/, " could not be read");
  const sentence = capitalised(text) + (/[.?]$/.test(text) ? "" : ".");
  if (advice.length === 0 || type === "unknown_field") return sentence;
  if (field?.levels.length > 0 && advice[0].startsWith("one of ")) {
    return `${sentence} Choose one of: ${shortList(field.levels.map(labelOf), 10)}.`;
  }
  return `${sentence} Enter ${advice.join("; ")}.`;
}

/** The text of each warning of a response or a case. */
export function formatWarnings({ warnings, warning_details: details }, fields) {
  const findDetail = (message) => details?.find((detail) => detail.message === message) ?? { message };
  return warnings.map((message) => formatWarning(findDetail(message), fields));
}

export function shortList(names, most) {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}
