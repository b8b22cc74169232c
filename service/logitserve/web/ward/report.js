// The read-only report of one stay, for the screen and for printing.

/** @import { Case, Model, Subject } from "./types.js" */
import { formatWarnings } from "../words.js";
import { createCharts } from "./chart.js";
import { createComparison } from "./comparison.js";
import { createElement, createStylesheets } from "./elements.js";
import { formatEstimate, formatFinding, formatModelNote, formatOutcome, formatTime, getProbability, formatTrend, hasEstimate, indexFields } from "./format.js";

/** @type {(model: Model, subject: Subject) => unknown[]} */
export function createReport(model, { cases: exams, outcome }) {
  const [latest, previous] = exams.toReversed();
  return [
    createElement("p", { class: "latest" }, createElement("b", {}, formatEstimate(model, latest)), ` at ${formatTime(latest.observed_at)}`),
    outcome !== null && createElement("p", {}, createElement("b", {}, `Outcome: ${formatOutcome(model, outcome)}`)),
    createCharts(model, exams),
    previous && createChanges(model, previous, latest),
    createElement("h3", {}, "Exams"),
    createElement("ol", { class: "exams" }, exams.map((exam) => createExamItem(model, exam))),
  ];
}

/** @type {(model: Model, previous: Case, latest: Case) => unknown[]} */
function createChanges(model, previous, latest) {
  const names = new Set(Object.keys(previous.features)).symmetricDifference(new Set(Object.keys(latest.features)));
  const fields = indexFields(model);
  const notes = [
    hasEstimate(model, previous) && hasEstimate(model, latest) &&
      `Estimate: ${formatTrend(getProbability(model, previous), getProbability(model, latest))}.`,
    [...names].some((name) => fields.get(name)?.carries_weight) &&
      "The two exams record different findings, which by itself can move the estimate.",
    previous.version !== latest.version && "Different versions of the model scored them.",
  ];
  return [
    createElement("h3", {}, "Since the last exam"),
    createElement("p", {}, notes.filter(Boolean).join(" ")),
    createComparison(model, previous.features, latest.features, [formatTime(previous.observed_at), formatTime(latest.observed_at)]),
  ];
}

/** @type {(model: Model, exam: Case) => HTMLElement} */
function createExamItem(model, exam) {
  const fields = indexFields(model);
  const abnormalNames = new Set(exam.contributions.filter(({ abnormal }) => abnormal).map(({ field }) => field));
  const findings = Object.entries(exam.features).map(
    ([name, value]) => formatFinding(fields, name, value) + (abnormalNames.has(name) ? " (abnormal)" : ""),
  );
  const metadata = Object.entries(exam.metadata).map(
    ([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  const revision = exam.revisions.at(-1);
  const notes = [metadata.join(" · "), ...formatWarnings(exam, fields), revision && `Amended ${formatTime(revision.replaced_at)}.`];
  return createElement(
    "li",
    {},
    createElement("p", {}, createElement("b", {}, formatTime(exam.observed_at)), ` · ${formatEstimate(model, exam)}`),
    createElement("p", {}, findings.join(" · ") || "No findings."),
    notes.filter(Boolean).map((note) => createElement("p", { class: "aside" }, note)),
  );
}

/**
 * Print the report without the rest of the document, which may be a host's page.
 * @type {(model: Model, subject: Subject) => Promise<void>}
 */
export async function printReport(model, subject) {
  const { links, loaded } = createStylesheets();
  const versions = [...new Set(subject.cases.map((exam) => exam.version))].join(", ");
  document.querySelector("#logitserve-printout")?.remove();
  const printout = createElement("div", { id: "logitserve-printout" });
  printout.attachShadow({ mode: "open" }).append(
    ...links,
    createElement(
      "div",
      { class: "frame" },
      createElement("h2", {}, subject.subject_id),
      createElement("p", { class: "aside" }, `Printed ${formatTime(Date.now())} · model ${model.name}, version ${versions}`),
      createReport(model, subject),
      createElement("p", { class: "model-note" }, formatModelNote(model)),
    ),
  );
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`
    @media screen { #logitserve-printout { display: none; } }
    @media print { body:has(> #logitserve-printout) > :not(#logitserve-printout) { display: none !important; } }`);
  document.adoptedStyleSheets.push(sheet);
  document.body.append(printout);
  const removePrintout = () => {
    printout.remove();
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((other) => other !== sheet);
  };
  addEventListener("afterprint", removePrintout, { once: true });
  await loaded;
  print();
}
