// The result panel, and the one-line glance at it that stays in view on a narrow screen.
// Each `show` method replaces all that was there, so no part of an old answer can linger.

import { answerParts, renderEntries, warningList } from "./answer.js";
import { bullets, fill, tag } from "./dom.js";
import { findEntry } from "./form.js";
import { chance, chanceRange, formatClass, formatError, labelOf, listFields, withLabels } from "./words.js";

export class ResultView {
  #model;
  #fields;
  #goTo;
  #body = tag("div", { class: "answer" });
  #status = tag("p", { role: "status" });
  // In the wide layout, the glance is shown while the probability is scrolled out of view.
  #observer = new IntersectionObserver(
    (entries) => {
      const { intersectionRatio, boundingClientRect } = entries.at(-1);
      this.glance.classList.toggle("pinned", intersectionRatio < 0.9 && boundingClientRect.top < innerHeight / 2);
    },
    { threshold: 0.9 },
  );

  constructor(model, goTo) {
    this.#model = model;
    this.#fields = new Map(listFields(model).map((field) => [field.name, field]));
    this.#goTo = goTo;
    this.element = tag(
      "section",
      { class: "result", "aria-label": "Result", tabindex: 0 },
      tag("h2", {}, "Result"),
      this.#body,
      model.intended_use && tag("p", { class: "use" }, model.intended_use),
    );
    const reveal = () => {
      this.element.focus({ preventScroll: true });
      this.element.scrollTop = 0;
      this.element.scrollIntoView();
    };
    const details = tag("button", { type: "button", onclick: reveal }, "Details");
    this.glance = tag("div", { class: "glance" }, this.#status, details);
  }

  showEmpty() {
    const prompt = this.#goTo ? "Enter a finding to see an estimate." : "No findings yet.";
    this.#show("empty", "No estimate yet", tag("p", { class: "notice" }, prompt));
  }

  showWaiting() {
    const height = this.#body.offsetHeight; // held, so that the page does not jump at each key
    const printNote = tag("p", { class: "print-only" }, "This sheet was printed before the estimate arrived. Print it again.");
    this.#show("waiting", "", tag("p", { class: "notice" }, "Working it out…"), printNote);
    this.#body.style.minHeight = `${height}px`;
  }

  showReply(reply, findings) {
    const outcome = this.#model.classes[1];
    const count = reply.warnings.length;
    const remarks = [
      reply.interval && `Could be ${chanceRange(reply.interval)}`,
      count > 0 && `${count} warning${count > 1 ? "s" : ""}`,
    ];
    const glance = [
      tag("strong", {}, chance(reply.probabilities[outcome])),
      ` chance of ${formatClass(this.#model)} `,
      tag("small", {}, remarks.filter(Boolean).join(" · ")),
    ];
    this.#show("answered", glance, answerParts(this.#model, this.#fields, reply, this.#goTo, findings));
  }

  /** The reply is only the base rate, which must not pass for a prognosis. */
  showNoEvidence(reply, findings) {
    const notice = "Nothing recorded so far carries weight in this model, so there is no estimate.";
    const details = (reply.warning_details ?? []).filter(({ field }) => field);
    const warnings = warningList({ warnings: details.map(({ message }) => message), warning_details: details }, this.#fields);
    const entered = [...this.#fields.values()].filter((field) => !field.unused && findEntry(findings, field));
    const entries = renderEntries("Entered", entered, findings);
    this.#show("empty", "No estimate yet", tag("p", { class: "notice" }, notice), warnings, entries);
  }

  showFaults(faults) {
    const names = faults.map(({ loc, field }) => field ?? String(loc.at(-1)));
    const first = labelOf(this.#fields.get(names[0]) ?? { name: names[0] });
    const more = faults.length > 1 ? ` and ${faults.length - 1} more` : "";
    if (faults.every(({ type }) => type === "required_field")) {
      const labels = names.map((name) => labelOf(this.#fields.get(name) ?? { name }));
      const notice = tag("p", { class: "notice" }, "Still needed for an estimate:");
      this.#show("empty", `No estimate yet: enter ${first}${more}`, notice, bullets(labels));
      return;
    }
    const messages = faults.map((error) => {
      const field = this.#fields.get(error.field);
      return (field && error.reason ? `${labelOf(field)}: ` : "") + formatError(error, field);
    });
    this.#show(
      "refused",
      tag("span", { class: "error" }, `No estimate: check ${first}${more}`),
      tag("p", { class: "error" }, "No estimate until this is corrected:"),
      bullets(messages),
    );
  }

  showFailure(message, retry) {
    this.#show(
      "failed",
      tag("span", { class: "error" }, "No estimate: the request failed"),
      failure(`No estimate. ${withLabels(message, this.#fields)}`, retry),
    );
  }

  showKeyForm(form) {
    this.#show("failed", tag("span", { class: "error" }, "No estimate: the key is needed"), form);
  }

  #show(state, glance, ...parts) {
    this.element.dataset.state = this.glance.dataset.state = state;
    this.#body.style.minHeight = "";
    fill(this.#status, glance);
    fill(this.#body, parts);
    this.#observer.disconnect();
    const probability = this.#body.querySelector(".probability");
    if (probability) this.#observer.observe(probability);
    else this.glance.classList.remove("pinned");
  }
}

export function failure(message, retry) {
  const button = tag("button", { type: "button", onclick: retry }, "Try again");
  return tag("div", { class: "failure" }, tag("p", { class: "error" }, message), button);
}
