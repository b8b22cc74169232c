// One reply of /explain, in words and bars.

import { bullets, tag } from "./dom.js";
import { findEntry } from "./form.js";
import * as words from "./words.js";

const MOST_LISTED = 20; // what one printed page holds
const MOST_NEXT_FINDINGS = 3;
const LEAST_NARROWING = 0.02;
const LEAST_EFFECT = 0.05; // in log-odds: about one point in a hundred
const UNCERTAIN_EFFECT = "uncertain";
const ROUNDING_TOLERANCE = 1e-9; // in log-odds

/** `goTo`, if there is a form, moves to a field by its name. */
export function answerParts(model, fields, reply, goTo, findings = {}) {
  const fieldNamed = (name) => fields.get(name) ?? { name };
  const place = ({ group }) => [...model.groups, group].indexOf(group); // as on the form
  const excluded = listExcludedFields(fields, reply, findings);
  const missing = reply.imputed.map(fieldNamed).filter((field) => !field.unused && !excluded.includes(field));
  missing.sort((a, b) => place(a) - place(b));
  return [
    headline(model, reply),
    model.meaning && tag("p", { class: "meaning" }, model.meaning),
    warningList(reply, fields),
    renderEntries("Entered, but not used", excluded, findings),
    reasons(model, reply.contributions, fieldNamed),
    reply.interval && nextFindings(reply.next_findings, fieldNamed, goTo),
    missing.length > 0 && [
      tag("h3", {}, "Not recorded"),
      tag("p", { class: "missing" }, words.shortList(missing.map(words.labelOf), MOST_LISTED)),
    ],
  ];
}

/** The fields that were entered, and that the service imputed all the same. */
export function listExcludedFields(fields, { contributions, warning_details: details = [] }, findings) {
  const usedNames = new Set(contributions.filter(({ value }) => value !== null).map(({ field }) => field));
  const isEntered = (field) => findEntry(findings, field) || details.some((detail) => detail.field === field.name);
  return [...fields.values()].filter((field) => !field.unused && !usedNames.has(field.name) && isEntered(field));
}

/** Lists the values of `fields` as they were entered, with no unit assumed. */
export function renderEntries(heading, fields, findings) {
  const formatEntry = (field) => {
    const value = findEntry(findings, field)?.[1];
    if (value === undefined) return words.labelOf(field);
    const level = field.levels.find(({ name }) => name === value);
    return `${words.labelOf(field)}: ${level ? words.labelOf(level) : value}`;
  };
  return fields.length > 0 && [tag("h3", {}, heading), bullets(fields.map(formatEntry), "entries")];
}

export function warningList(reply, fields) {
  return bullets(words.formatWarnings(reply, fields), "warnings");
}

function headline(model, { probabilities, interval, prediction }) {
  const probability = probabilities[model.classes[1]];
  const frequency = `${words.inTen(probability)} ${words.subjectsOf(model)} like this`;
  const level = tag("span", { class: "aside level" }, "(90% interval)");
  return [
    tag(
      "div",
      { class: "headline" },
      tag("strong", { class: "probability" }, words.chance(probability)),
      tag("p", {}, tag("b", {}, `chance of ${words.formatClass(model)}`), tag("br"), frequency),
    ),
    scale(probability, interval),
    interval
      ? tag("p", {}, "Could be ", tag("b", {}, words.chanceRange(interval)), " ", level)
      : tag("p", {}, "This model gives no interval."),
    words.hasCustomThreshold(model) &&
      tag(
        "p",
        { class: "threshold" },
        `${prediction ? "Above" : "Not above"} this model’s cut-off of ${words.formatThreshold(model)}, `,
        `so it predicts ${words.formatClass(model, prediction)}.`,
      ),
  ];
}

function scale(probability, interval) {
  const [band, mark] = [tag("span", { class: "band" }), tag("span", { class: "mark" })];
  mark.style.left = `${probability * 100}%`;
  if (interval) {
    band.style.left = `${interval[0] * 100}%`;
    band.style.width = `${(interval[1] - interval[0]) * 100}%`;
  }
  const ticks = ["0", "50", "100%"].map((text) => tag("span", {}, text));
  return tag(
    "div",
    { class: "scale", "aria-hidden": "true" },
    tag("div", { class: "track" }, interval && band, mark),
    tag("div", { class: "ticks" }, ticks),
  );
}

const getLogOdds = (contribution) => contribution.log_odds_vs_normal ?? contribution.log_odds;

/** States which contributions are relative to a reference value, and which to the training mean. */
function describeBaseline(model, contributions, fieldNamed) {
  const unreferenced = contributions.filter((contribution) => contribution.log_odds_vs_normal == null);
  if (unreferenced.length === contributions.length) return "Against the average in the data.";
  const baseline = `Against normal ${words.subjectsOf(model)}.`;
  const fields = unreferenced.map(({ field }) => fieldNamed(field)).filter((field) => field.carries_weight);
  if (fields.length === 0) return baseline;
  return `${baseline} ${words.shortList(fields.map(words.labelOf), MOST_LISTED)}: against the average in the data.`;
}

function reasons(model, contributions, fieldNamed) {
  const ranked = [...contributions].sort((a, b) => Math.abs(getLogOdds(b)) - Math.abs(getLogOdds(a)));
  const fullBar = Math.max(1, Math.abs(getLogOdds(ranked[0])));
  // Collapsed rows are not printed, so abnormal and named-only fields are never collapsed.
  const isListed = ({ field, abnormal }, index) => index < MOST_LISTED || abnormal || fieldNamed(field).named_only;
  const getEffect = (part) => effectOf(model, fieldNamed(part.field), getLogOdds(part), part.abnormal);
  const createRow = (part) => reason(fieldNamed(part.field), part, fullBar, getEffect(part));
  const rows = ranked.filter(isListed).map(createRow);
  const rest = ranked.filter((part, index) => !isListed(part, index)).map(createRow);
  return [
    tag("h3", {}, "What raised and lowered it"),
    tag("p", { class: "aside baseline" }, describeBaseline(model, contributions, fieldNamed)),
    tag("ul", { class: "reasons" }, rows),
    ranked.some((part) => getEffect(part) === UNCERTAIN_EFFECT) &&
      tag("p", { class: "aside uncertain" }, "Uncertain: the data show no effect but cannot rule one out, so it can widen the interval."),
    rest.length > 0 &&
      tag(
        "details",
        {},
        tag("summary", {}, `${rest.length} more, with smaller effects`),
        tag("ul", { class: "reasons" }, rest),
      ),
  ];
}

function reason(field, contribution, fullBar, effect) {
  const { value, abnormal } = contribution;
  const logOdds = getLogOdds(contribution);
  const flag = abnormal && [" ", tag("span", { class: "abnormal" }, "abnormal")];
  const bar = tag("span", { class: logOdds > 0 ? "raises" : "lowers" });
  bar.style.width = `${(50 * Math.abs(logOdds)) / fullBar}%`;
  return tag(
    "li",
    {},
    tag("span", {}, `${words.labelOf(field)}: `, tag("b", {}, words.valueText(field, value)), flag),
    tag("span", { class: "bar", "aria-hidden": "true" }, bar),
    tag("span", { class: "effect" }, effect),
  );
}

function effectOf(model, field, logOdds, abnormal) {
  if (field.carries_weight === false || Math.abs(logOdds) < ROUNDING_TOLERANCE) {
    if (field.carries_weight && abnormal === false) return "normal";
    if (field.carries_weight && !abnormal) return "no change";
    return words.affectsInterval(model, field) ? UNCERTAIN_EFFECT : "no weight";
  }
  if (Math.abs(logOdds) < LEAST_EFFECT) return "slight";
  return logOdds > 0 ? "▲ raises" : "▼ lowers";
}

function nextFindings(candidates, fieldNamed, goTo) {
  const worthwhile = candidates.filter((candidate) => candidate.narrows_by >= LEAST_NARROWING);
  const best = worthwhile.slice(0, MOST_NEXT_FINDINGS);
  const items = best.map(({ field, procedure }) => {
    const label = words.labelOf(fieldNamed(field));
    const link = { type: "button", class: "link", onclick: () => goTo(field) };
    const needs = procedure && tag("span", { class: "aside" }, ` (takes ${procedure})`);
    return tag("li", {}, goTo ? tag("button", link, label) : label, needs);
  });
  return (
    items.length > 0 && [
      tag("h3", {}, "What would narrow the interval most"),
      tag("ol", { class: "next" }, items),
      best.some(({ procedure }) => procedure) &&
        tag("p", { class: "aside" }, "This is information, not advice to do a procedure."),
    ]
  );
}
