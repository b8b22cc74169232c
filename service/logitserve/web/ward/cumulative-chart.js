// The cumulative sum of observed minus expected outcomes, as SVG.

/** @import { Model } from "./types.js" */
import { formatClass, subjectsOf } from "../words.js";
import { createSvgElement, interpolate } from "./chart.js";
import { createElement } from "./elements.js";

/** @typedef {{n: number, observed_at: string, value: number}} CumulativePoint */

/** @type {(time: string) => string} */
const formatDate = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });

/** @type {(model: Model, points: CumulativePoint[]) => HTMLElement} `points` is sorted by `n`, and not empty. */
export function createCumulativeChart(model, points) {
  const last = points[points.length - 1];
  const values = points.map((point) => point.value);
  // The axis spans at least one standard deviation at a rate of 50%, so that noise does not fill the chart.
  const minExtent = Math.ceil(Math.sqrt(last.n) / 2);
  const [low, high] = [Math.floor(Math.min(-minExtent, ...values)), Math.ceil(Math.max(minExtent, ...values))];
  const getY = (/** @type {number} */ value) => interpolate(value, [low, high], [140, 10]);
  const coordinates = [{ n: 0, value: 0 }, ...points].map((point) => `${(100 * point.n) / last.n},${getY(point.value)}`);
  const difference = `${Math.abs(last.value).toFixed(1)} ${last.value < 0 ? "fewer" : "more"}`;
  const summary = `After ${last.n} ${subjectsOf(model)}, ${difference} had the outcome ${formatClass(model)} than expected.`;
  return createElement(
    "figure",
    {},
    createElement(
      "figcaption",
      {},
      createElement("b", {}, "Observed minus expected, added up."),
      ` ${summary} The line wanders around 0 while the model fits, and keeps rising or falling when it does not.`,
    ),
    createSvgElement(
      "svg",
      { role: "img", "aria-label": summary },
      createSvgElement("line", { x1: 0, x2: "100%", y1: getY(0), y2: getY(0) }),
      createSvgElement(
        "svg",
        { viewBox: "0 0 100 150", preserveAspectRatio: "none" },
        createSvgElement("polyline", { points: coordinates.join(" ") }),
      ),
      ...[low, 0, high].map((value) => createSvgElement("text", { x: 2, y: getY(value) + 4 }, value > 0 ? `+${value}` : `${value}`)),
    ),
    createElement("p", { class: "aside" }, [points[0], last].map((point) => createElement("span", {}, formatDate(point.observed_at)))),
  );
}
