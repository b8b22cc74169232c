// Whether the model fits the logged cases: calibration, periods and input drift.

/** @import { CumulativePoint } from "./cumulative-chart.js" */
/** @import { Model } from "./types.js" */
import { bullets, fill } from "../dom.js";
import { formatClass, labelOf, percent, subjectsOf } from "../words.js";
import { createCumulativeChart } from "./cumulative-chart.js";
import { createElement, getErrorMessage, showStatus } from "./elements.js";
import { indexFields } from "./format.js";

/** @typedef {"too_few" | "consistent" | "miscalibrated"} CalibrationStatus */
/** @typedef {{n: number, observed_rate: number, predicted_rate: number, calibration_status: CalibrationStatus}} Calibration */
/** @typedef {Calibration & {period: string}} Period */
/** @typedef {{field: string, missing_rate: number, training_missing_rate: number, status: string}} Drift */
/**
 * @typedef {object} Monitoring
 * @property {Record<string, Calibration>} versions
 * @property {Period[] | null} [periods]
 * @property {CumulativePoint[]} [observed_minus_expected]
 * @property {Drift[]} [drift]
 */
/** @typedef {Calibration & Monitoring} LiveMetrics */

const STATUS_LABELS = { too_few: "Too few", consistent: "Fits", miscalibrated: "Does not fit" };
const MIN_MISSING_RATE_CHANGE = 0.2;

/** @type {(model: Model & {version: string}, metrics: LiveMetrics) => HTMLElement | false} */
export function createCalibrationSummary(model, metrics) {
  if (metrics.calibration_status === "too_few") return false;
  const outcome = model.classes[1] === "survived" ? "survived" : `had the outcome ${formatClass(model)}`;
  const comparison =
    `Of your last ${metrics.n.toLocaleString("en")} ${subjectsOf(model)} ${percent(metrics.observed_rate)} ${outcome}; ` +
    `the model expected ${percent(metrics.predicted_rate)}.`;
  const isMiscalibrated = metrics.calibration_status === "miscalibrated";
  const verdict = isMiscalibrated
    ? "Its estimates differ from your outcomes by more than chance explains."
    : "A difference of this size can be chance.";
  // An update is advised only for the version in use. Earlier versions stay in the totals.
  const currentStatus = metrics.versions[model.version]?.calibration_status ?? "too_few";
  const hasOtherVersions = Object.keys(metrics.versions).some((version) => version !== model.version);
  return createElement(
    "div",
    { class: isMiscalibrated || currentStatus === "miscalibrated" ? "miscalibrated" : null },
    createElement("p", {}, createElement("b", {}, comparison), ` ${verdict}`),
    hasOtherVersions &&
      createElement("p", {}, `This includes earlier versions. The version in use: ${STATUS_LABELS[currentStatus].toLowerCase()}.`),
    currentStatus === "miscalibrated" &&
      createElement(
        "p",
        {},
        "The model can be adjusted to your cases. Ask whoever runs this service to try ",
        createElement("code", {}, "logitserve update --dry-run"),
        ", which shows the effect and changes nothing.",
      ),
  );
}

/** @type {(model: Model, metrics: LiveMetrics) => unknown[] | false} */
export function createDriftSection(model, metrics) {
  const fields = indexFields(model);
  const lines = (metrics.drift ?? [])
    .filter((drift) => drift.status === "shifted")
    .map(({ field: name, missing_rate: missingRate, training_missing_rate: trainingRate }) => {
      const change =
        Math.abs(missingRate - trainingRate) >= MIN_MISSING_RATE_CHANGE
          ? `not recorded for ${percent(missingRate)} of your ${subjectsOf(model)}, against ${percent(trainingRate)} in the model's data`
          : "your values differ from those in the model's data";
      return `${labelOf(fields.get(name) ?? { name, label: "" })}: ${change}.`;
    });
  return (
    lines.length > 0 && [
      createElement(
        "details",
        { class: "drift", open: lines.length <= 5 },
        createElement("summary", {}, `Findings that differ from the model's data (${lines.length})`),
        bullets(lines),
        createElement("p", {}, `Check their units and how they are recorded. Your ${subjectsOf(model)} may also simply differ.`),
      ),
    ]
  );
}

/** @type {(model: Model, periods: Period[]) => HTMLElement} */
function createPeriodTable(model, periods) {
  const headers = ["Period", "Out of", "Really", "Expected", "Fit"];
  const rows = periods.toReversed().map((item) => {
    const rates = [item.observed_rate, item.predicted_rate].map((rate) => (item.n > 0 ? percent(rate) : "–"));
    const cells = [item.n, ...rates, STATUS_LABELS[item.calibration_status]].map((text) => createElement("td", {}, text));
    return createElement("tr", {}, createElement("th", { scope: "row" }, item.period), cells);
  });
  const headerRow = createElement("tr", {}, headers.map((text) => createElement("th", { scope: "col" }, text)));
  const caption = createElement("caption", { class: "aside" }, `How many had the outcome ${formatClass(model)}`);
  return createElement("table", {}, caption, createElement("thead", {}, headerRow), createElement("tbody", {}, rows));
}

/**
 * Return the cumulative chart and the table of periods. `loadMetrics` is called when another period is selected.
 * @type {(model: Model, metrics: LiveMetrics, period: string, loadMetrics: (period: string) => Promise<LiveMetrics>) => unknown[] | false}
 */
export function createTrendSection(model, metrics, period, loadMetrics) {
  const points = metrics.observed_minus_expected ?? [];
  if (metrics.calibration_status === "too_few" || points.length === 0) return false;
  const container = createElement("div", { "aria-live": "polite" }, createPeriodTable(model, metrics.periods ?? []));
  const options = ["month", "quarter", "year"].map((name) => createElement("option", { selected: name === period }, name));
  const select = createElement("select", { id: "live-period" }, options);
  select.addEventListener("change", async () => {
    const requestedPeriod = select.value;
    try {
      const { periods } = await loadMetrics(requestedPeriod);
      if (select.value === requestedPeriod) fill(container, createPeriodTable(model, periods ?? []));
    } catch (error) {
      if (select.value === requestedPeriod) showStatus(container, getErrorMessage(error), "error");
    }
  });
  return [
    createElement("h3", {}, "Over time"),
    createCumulativeChart(model, points),
    createElement("div", { class: "periods" }, createElement("label", { for: select.id }, "Compare by"), " ", select, container),
  ];
}
