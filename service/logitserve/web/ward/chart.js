// Time series as SVG. Horizontal coordinates are percentages, so text keeps its size at any width.

/** @import { Case, Field, Model } from "./types.js" */
import { chance, formatClass, labelOf, valueText } from "../words.js";
import { createElement } from "./elements.js";
import { formatTime, getProbability, hasEstimate, indexFields } from "./format.js";

/** @typedef {{time: string, value: number, label?: string, interval?: [number, number] | null}} Point */
/** @typedef {[number, number]} Range */

const COLIC_FIELD_NAMES = ["pulse", "packed_cell_volume", "lactate"];
const MAX_FIELD_COUNT = 3;
const MIN_LABEL_GAP_PERCENT = 14;

/** @type {(name: string, attributes: Record<string, string | number>, ...children: (Node | string)[]) => SVGElement} */
export function createSvgElement(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  element.append(...children);
  return element;
}

/** @type {(value: number, domain: Range, range: Range) => number} */
export const interpolate = (value, [low, high], [start, end]) =>
  start + (end - start) * (high > low ? (value - low) / (high - low) : 0.5);

/** @type {(items: {observed_at: string}[]) => Range} `items` are sorted by time. */
const getTimeRange = (items) => [Date.parse(items[0].observed_at), Date.parse(items[items.length - 1].observed_at)];

/** @type {(points: Point[], axes: {times: Range, values: Range, pixels: Range}, normal?: Range | null) => SVGElement[]} */
function drawSeries(points, { times, values, pixels }, normal) {
  const getX = (/** @type {Point} */ point) => interpolate(Date.parse(point.time), times, [9, 91]);
  const getY = (/** @type {number} */ value) => interpolate(value, values, pixels);
  const shapes = [];
  if (normal) {
    const [bottom, top] = normal.map(getY);
    shapes.push(createSvgElement("rect", { class: "normal", y: top, width: "100%", height: bottom - top }));
  }
  const markers = [];
  let labelledX = Infinity;
  // Iterate from the latest point, which must always have a label.
  for (const [index, point] of [...points.entries()].reverse()) {
    const [x, y, previous] = [`${getX(point)}%`, getY(point.value), points[index - 1]];
    if (point.interval) {
      const [y1, y2] = point.interval.map(getY);
      shapes.push(createSvgElement("line", { class: "interval", x1: x, x2: x, y1, y2 }));
    }
    if (previous) {
      markers.push(createSvgElement("line", { x1: `${getX(previous)}%`, y1: getY(previous.value), x2: x, y2: y }));
    }
    markers.push(createSvgElement("circle", { cx: x, cy: y, r: 3.5 }));
    if (point.label && labelledX - getX(point) >= MIN_LABEL_GAP_PERCENT) {
      markers.push(createSvgElement("text", { x, y: getY(point.interval?.[1] ?? point.value) - 8 }, point.label));
      labelledX = getX(point);
    }
  }
  return [...shapes, ...markers];
}

/** @type {(history: {observed_at: string, probability: number}[]) => SVGElement} */
export function createSparkline(history) {
  const points = history.map((item) => ({ time: item.observed_at, value: item.probability }));
  const shapes = drawSeries(points, { times: getTimeRange(history), values: [0, 1], pixels: [42, 6] });
  return createSvgElement("svg", { class: "sparkline", "aria-hidden": "true" }, ...shapes);
}

/** @type {(title: string, note: string, points: Point[], times: Range, values: Range, normal?: Range | null) => HTMLElement} */
function createChart(title, note, points, times, values, normal) {
  const caption = createElement("figcaption", {}, createElement("b", {}, title), " ", createElement("span", { class: "aside" }, note));
  if (points.length === 0) return createElement("figure", {}, caption, createElement("p", { class: "notice" }, "Not recorded"));
  const description = points.map((point) => `${point.label} at ${formatTime(point.time)}`).join("; ");
  const shapes = drawSeries(points, { times, values, pixels: [110, 24] }, normal);
  const timeLabels = [...new Set(times)].map((time) => createElement("span", {}, formatTime(time)));
  return createElement(
    "figure",
    {},
    caption,
    createSvgElement("svg", { class: "chart", role: "img", "aria-label": `${title}: ${description}` }, ...shapes),
    createElement("p", { class: "time-axis aside" }, timeLabels),
  );
}

/**
 * Return the colic fields, or else the numeric fields with weight that `exams` record most often.
 * @type {(model: Model, exams: Case[]) => Field[]}
 */
function selectChartFields(model, exams) {
  const numericFields = [...indexFields(model).values()].filter((field) => field.levels.length === 0 && !field.unused);
  const colicFields = COLIC_FIELD_NAMES.flatMap((name) => numericFields.filter((field) => field.name === name));
  if (colicFields.length > 1) return colicFields;
  const countValues = (/** @type {Field} */ field) => exams.filter((exam) => field.name in exam.features).length;
  return numericFields
    .toSorted((a, b) => Number(b.carries_weight) - Number(a.carries_weight) || countValues(b) - countValues(a))
    .slice(0, MAX_FIELD_COUNT);
}

/** @type {(field: Field, exams: Case[]) => HTMLElement} */
function createFieldChart(field, exams) {
  const points = exams.flatMap(({ features, observed_at: time }) => {
    const value = features[field.name];
    return typeof value === "number" ? [{ time, value, label: valueText({ ...field, unit: "" }, value) }] : [];
  });
  // Another finding, such as age, selects a variant's normal range. The band is drawn only if it
  // agrees with the server's `abnormal` flags.
  const isConsistent = (/** @type {Range} */ [low, high]) =>
    exams
      .flatMap((exam) => exam.contributions)
      .every(({ field: name, value, abnormal }) =>
        name !== field.name || typeof value !== "number" || abnormal === (value < low || value > high),
      );
  const normal = field.normal && isConsistent(field.normal) ? field.normal : null;
  const values = [...points.map((point) => point.value), ...(normal ?? [])];
  const notes = [field.unit, normal && `normal ${normal.join("–")} shaded`, !field.carries_weight && "not used in the estimate"];
  const note = notes.filter(Boolean).join(", ");
  return createChart(labelOf(field), note, points, getTimeRange(exams), [Math.min(...values), Math.max(...values)], normal);
}

/** @type {(model: Model, exams: Case[]) => HTMLElement} */
export function createCharts(model, exams) {
  const points = exams
    .filter((exam) => hasEstimate(model, exam))
    .map((exam) => {
      const value = getProbability(model, exam);
      return { time: exam.observed_at, value, label: chance(value).replace("under ", "<").replace("over ", ">"), interval: exam.interval };
    });
  const note = points.some((point) => point.interval) ? "bars show the interval" : "";
  return createElement(
    "div",
    { class: "charts" },
    createChart(`Chance of ${formatClass(model)}`, note, points, getTimeRange(exams), [0, 1]),
    selectChartFields(model, exams).map((field) => createFieldChart(field, exams)),
  );
}
