// How often a model is wrong, how well its chances hold, and its limits, in plain words.

import { bullets, tag } from "./dom.js";
import { describePrediction, formatClass, percent, subjectsOf } from "./words.js";

export function qualityParts(model, metrics) {
  const overall = metrics.evaluations?.[metrics.error_rate_evaluation ?? "cross_validation"];
  if (!overall) return tag("p", {}, "This model has not been evaluated.");
  const subjects = subjectsOf(model);
  const [negative, positive] = [formatClass(model, 0), formatClass(model, 1)];
  const setting =
    overall === metrics.evaluations.cross_validation
      ? `Tested on ${subjects} it had not seen`
      : `On the ${subjects} imported with it, which may flatter it`;
  const others = Object.entries(metrics.evaluations).filter(([, figures]) => figures !== overall);
  return [
    tag(
      "p",
      { class: "error-rate" },
      `${setting}, its ${describePrediction(model, overall)} was `,
      tag("b", {}, `wrong ${percent(overall.error_rate)} of the time`),
      `${intervalOf(overall)}. Always naming the commoner outcome is wrong `,
      `${percent(metrics.baseline_error_rate)} of the time.`,
    ),
    bullets([
      `It was right for ${percent(overall.sensitivity)} of those with the outcome ${positive}, ` +
        `and ${percent(overall.specificity)} of those with ${negative}.`,
      ...others.map(([name, figures]) => otherEvaluation(name, figures, subjects)),
    ]),
    tag("h3", {}, "Do its chances hold?"),
    tag("p", {}, calibrationVerdict(overall)),
    calibrationTable(overall.calibration, positive),
  ];
}

export function limitParts({ limits, training }) {
  const source = [training.data || (training.rows && `${training.rows} rows`), training.credit].filter(Boolean);
  return [bullets(limits), source.length > 0 && tag("p", { class: "aside" }, `Data: ${source.join(". ")}.`)];
}

export function intervalOf({ intervals }, figure = "error_rate") {
  const interval = intervals?.[figure];
  return interval ? ` (95% interval ${interval.map(percent).join(" to ")})` : "";
}

function otherEvaluation(name, figures, subjects) {
  const setting =
    name === "holdout"
      ? `On ${figures.n} ${subjects} set aside`
      : `On a short exam (${name.replaceAll("_", " ")})`;
  return `${setting}, it was wrong ${percent(figures.error_rate)} of the time${intervalOf(figures)}.`;
}

export function calibrationVerdict({ intervals, calibration_status: status }) {
  if (status === "miscalibrated") return "No: overall, the outcomes differ from what it expected by more than chance explains.";
  const [low, high] = intervals?.calibration_slope ?? [];
  if (low == null || high == null) return "These data cannot tell.";
  if (high < 1) return "It is too sure of itself: the truth is less extreme than it says.";
  if (low > 1) return "It is too cautious: the truth is more extreme than it says.";
  return "Overall, the test did not show it to be too sure or too cautious.";
}

export function calibrationTable(bins, outcome) {
  const row = (name, cells) => tag("tr", {}, cells.map((cell) => tag(name, {}, cell)));
  const rows = (bins ?? []).map(({ n, predicted, observed }) =>
    row("td", [percent(predicted), percent(observed), Math.round(n)]),
  );
  const head = tag("thead", {}, row("th", ["It said", `Really ${outcome}`, "Out of"]));
  return rows.length > 0 && tag("table", {}, head, tag("tbody", {}, rows));
}
