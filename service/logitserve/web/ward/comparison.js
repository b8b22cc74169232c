// The table that compares the findings of two exams.

/** @import { Case, Model } from "./types.js" */
import { labelOf, valueText } from "../words.js";
import { createElement } from "./elements.js";
import { indexFields } from "./format.js";

/** @type {(model: Model, previous: Case["features"], latest: Case["features"], headings: [string, string]) => HTMLElement} */
export function createComparison(model, previous, latest, headings) {
  const rows = [...indexFields(model).values()]
    .filter(({ name }) => name in previous || name in latest)
    .map((field) => {
      const [before, after] = [previous[field.name] ?? null, latest[field.name] ?? null];
      let change = "";
      if (before !== null && after !== null) {
        if (before === after) change = "same";
        else if (typeof after === "number") change = after > Number(before) ? "▲ up" : "▼ down";
        else change = "changed";
      }
      return createElement(
        "tr",
        {},
        createElement("th", { scope: "row" }, labelOf(field)),
        createElement("td", {}, valueText(field, before)),
        createElement("td", {}, valueText(field, after), " ", createElement(change === "same" ? "span" : "b", { class: "change" }, change)),
      );
    });
  const header = ["Finding", ...headings].map((text) => createElement("th", { scope: "col" }, text));
  return createElement(
    "table",
    { class: "comparison" },
    createElement("thead", {}, createElement("tr", {}, header)),
    createElement("tbody", {}, rows),
  );
}
