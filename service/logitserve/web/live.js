// How the model has done on the logged cases, in plain words, and their export.

import { bullets, fill, tag } from "./dom.js";
import { createKeyRenewalForm } from "./key.js";
import { calibrationTable, calibrationVerdict, intervalOf } from "./quality.js";
import { failure } from "./result.js";
import { createCalibrationSummary, createDriftSection, createTrendSection } from "./ward/monitoring.js";
import { capitalised, describePrediction, formatClass, percent } from "./words.js";

export class LiveFigures {
  #client;
  #model;
  #figures = tag("div");
  #status = tag("div", { role: "status" });
  #latest = null;
  #address = null;
  #period = "quarter";

  constructor(client, model) {
    this.#client = client;
    this.#model = model;
    const download = (text, format) =>
      tag("button", { type: "button", onclick: () => this.#download(format) }, text);
    this.element = tag(
      "section",
      { id: "live" },
      tag("h2", {}, "How it does on your cases"),
      this.#figures,
      tag("h3", {}, "Download all cases"),
      tag("div", { class: "actions" }, download("Excel", "xlsx"), download("CSV", "csv")),
      this.#status,
    );
    this.refresh();
  }

  async refresh() {
    const request = (this.#latest = this.#loadMetrics(this.#period));
    const parts = await request.then(
      (figures) => liveParts(this.#model, figures, this.#period, (period) => this.#loadMetrics(period)),
      (error) => this.#renderKeyForm(error, () => this.refresh()) || failure(capitalised(error.message), () => this.refresh()),
    );
    if (request === this.#latest) fill(this.#figures, parts);
  }

  #loadMetrics(period) {
    this.#period = period;
    return this.#client.liveFigures(this.#model.name, period);
  }

  #renderKeyForm(error, retry) {
    return error.status === 401 && createKeyRenewalForm(this.#client, error, retry, (trial) => trial.cases({ limit: 1 }));
  }

  async #download(format) {
    const name = `${this.#model.name}-cases.${format}`;
    fill(this.#status, tag("p", {}, "Preparing the file…"));
    try {
      const table = await this.#client.exportCases(this.#model.name, format);
      if (this.#address) URL.revokeObjectURL(this.#address);
      this.#address = URL.createObjectURL(table);
      tag("a", { href: this.#address, download: name }).click();
      fill(this.#status, tag("p", { class: "done" }, `Downloaded ${name}.`));
    } catch (error) {
      const form = this.#renderKeyForm(error, () => this.#download(format));
      fill(this.#status, form || tag("p", { class: "error" }, `No file. ${capitalised(error.message)}`));
    }
  }
}

function liveParts(model, figures, period, loadMetrics) {
  const { cases, n, awaiting_outcome: awaiting, too_few: tooFew } = figures;
  if (cases === 0) return tag("p", {}, "No case has been saved yet.");
  const count = (number, text) => tag("li", {}, tag("strong", {}, number.toLocaleString("en")), ` ${text}`);
  return [
    tag("ul", { class: "counts" }, count(cases, "saved"), count(n, "with an outcome"), count(awaiting, "awaiting one")),
    createCalibrationSummary(model, figures),
    createDriftSection(model, figures),
    figures.calibration_status !== "too_few" && tag("h3", {}, "How often is it wrong?"),
    tooFew && tag("p", { class: "too-few" }, figures.note),
    n > 0 && (tooFew ? soFar(model, figures) : verdicts(model, figures)),
    createTrendSection(model, figures, period, loadMetrics),
    byVersion(model, figures),
  ];
}

/** A count, since a bare percentage of a few cases would pass for a finding. */
function soFar(model, figures) {
  const wrong = `${Math.round(figures.error_rate * figures.n)} of ${figures.n}`;
  return tag("p", {}, `So far its ${describePrediction(model, figures)} was wrong for ${wrong}${intervalOf(figures)}.`);
}

function verdicts(model, figures) {
  const [negative, positive] = [formatClass(model, 0), formatClass(model, 1)];
  const right = (figure, outcome) =>
    `It was right for ${percent(figures[figure])} of those with ${outcome}${intervalOf(figures, figure)}.`;
  return [
    tag(
      "p",
      {},
      `Its ${describePrediction(model, figures)} was `,
      tag("b", {}, `wrong ${percent(figures.error_rate)} of the time`),
      `${intervalOf(figures)}. Always naming the commoner outcome would be wrong `,
      `${percent(figures.baseline_error_rate)} of the time.`,
    ),
    bullets([right("sensitivity", positive), right("specificity", negative)]),
    tag("h3", {}, "Do its chances hold here?"),
    tag("p", {}, calibrationVerdict(figures)),
    calibrationTable(figures.calibration, positive),
  ];
}

function byVersion(model, { versions }) {
  const line = ([version, figures]) => {
    const name = version === model.version ? `${version} (in use)` : version;
    const verdict = figures.too_few
      ? "too few to judge"
      : `wrong ${percent(figures.error_rate)} of the time${intervalOf(figures)}`;
    return `${name}: ${figures.n} with an outcome, ${verdict}.`;
  };
  const isAllCurrent = Object.keys(versions).every((version) => version === model.version);
  return !isAllCurrent && [tag("h3", {}, "By version of the model"), bullets(Object.entries(versions).map(line))];
}
