// <logitserve-form>: a model's form and its result, for any page. See docs/page.md.

import { Client } from "./client.js";
import { fill, tag } from "./dom.js";
import { ExamForm } from "./form.js";
import { createKeyRenewalForm } from "./key.js";
import { failure, ResultView } from "./result.js";
import { listFields } from "./words.js";

const VERSION_RETRY_MS = 500; // workers load a new version up to a second apart

/** The query is part of the key, so that a link to another patient starts with an empty form. */
function getStorageKey(modelName) {
  const query = new URLSearchParams(location.search);
  query.delete("model");
  return `logitserve-findings ${location.pathname}?${query} ${modelName}`;
}

class LogitserveForm extends HTMLElement {
  static observedAttributes = ["model", "key", "findings", "result-only", "theme"];

  client = new Client();
  #frame = tag("div", { class: "frame" });
  #styled;
  #findings = {};
  #reply = null;
  #model = null;
  #form = null;
  #view = null;
  #work = new AbortController(); // the one load or question whose outcome is still wanted
  #pendingTask = null;

  constructor() {
    super();
    const sheets = ["base.css", "form.css", "result.css"].map((name) =>
      tag("link", { rel: "stylesheet", href: new URL(name, import.meta.url) }),
    );
    const settled = (sheet) => new Promise((resolve) => (sheet.onload = sheet.onerror = resolve));
    this.#styled = Promise.all(sheets.map(settled));
    this.attachShadow({ mode: "open" }).append(...sheets, this.#frame);
  }

  connectedCallback() {
    if (Object.hasOwn(this, "findings")) {
      // The host page set them before this script ran, and they now hide the accessor.
      const { findings } = this;
      delete this.findings;
      this.findings = findings;
    }
    if (!this.#model) this.#load();
  }

  /** Resolves once the present findings have a result or an error. */
  async waitUntilSettled() {
    let task;
    while (task !== this.#pendingTask) await (task = this.#pendingTask);
  }

  #load() {
    this.#pendingTask = this.#loadModel();
  }

  #ask(pause) {
    const previousTask = this.#pendingTask;
    const task = this.#requestExplanation(pause);
    // A listener of the result event may have started a newer task by now.
    if (this.#pendingTask === previousTask) this.#pendingTask = task;
  }

  // sessionStorage throws if the browser blocks it. The findings then last until the form is replaced.
  #storeFindings() {
    if (!this.hasAttribute("keep-findings")) return;
    try {
      sessionStorage.setItem(getStorageKey(this.#model.name), JSON.stringify(this.#findings));
    } catch {
      // See above.
    }
  }

  /** Returns whether stored findings were put into the empty form. */
  #restoreFindings() {
    if (!this.hasAttribute("keep-findings") || Object.keys(this.#findings).length > 0) return false;
    try {
      this.#findings = JSON.parse(sessionStorage.getItem(getStorageKey(this.#model.name))) ?? {};
    } catch {
      // See #storeFindings.
    }
    return Object.keys(this.#findings).length > 0;
  }

  attributeChangedCallback(name, before, value) {
    if (value === before) return;
    if (name === "theme") this.#frame.dataset.theme = value ?? "";
    else if (name === "findings") this.#takeFindingsAttribute(value);
    else {
      if (name === "key") this.client.key = value;
      // One model's findings mean nothing to another.
      if (name === "model" && this.#model && value !== this.#model.name) this.#findings = {};
      this.#load();
    }
  }

  get findings() {
    return { ...this.#findings };
  }

  set findings(findings) {
    const given = Object.entries(findings ?? {}).filter(([, value]) => value != null && value !== "");
    // A host that renders from its own state sends each event's findings straight back.
    if (JSON.stringify(given) === JSON.stringify(Object.entries(this.#findings))) return;
    this.#findings = Object.fromEntries(given);
    if (this.#form) this.#form.findings = this.#findings;
    if (this.#model) this.#ask(0);
  }

  /** The reply of /explain for the present findings, or null. */
  get reply() {
    return this.#reply;
  }

  #takeFindingsAttribute(json) {
    let findings = {};
    try {
      findings = JSON.parse(json);
    } finally {
      this.findings = findings; // bad JSON is thrown to the console, and leaves no old answer
    }
  }

  #startWork() {
    this.#work.abort();
    this.#work = new AbortController();
    return this.#work.signal;
  }

  async #loadModel() {
    const signal = this.#startWork();
    this.#model = this.#form = this.#view = null;
    fill(this.#frame, tag("p", { class: "notice" }, "Loading…"));
    if (this.#reply) this.#announce(null);
    await null; // attributes that are set together cause one load
    if (signal.aborted || !this.isConnected) return;
    try {
      const name = this.getAttribute("model") || (await this.client.defaultModelName());
      const [model] = await Promise.all([this.client.model(name), this.#styled]);
      if (!signal.aborted) this.#build(model);
    } catch (error) {
      if (signal.aborted) return;
      const retry = () => this.#load();
      const notice = error.status === 401 ? createKeyRenewalForm(this.client, error, retry) : failure(error.message, retry);
      fill(this.#frame, notice).firstChild.role = "alert";
    }
  }

  #build(model) {
    this.#model = model;
    const isRestored = this.#restoreFindings();
    if (!this.hasAttribute("result-only")) {
      this.#form = new ExamForm(model, (pause) => {
        this.#findings = this.#form.findings;
        this.#ask(pause);
      });
      this.#form.findings = this.#findings;
      if (isRestored) this.#form.showRestoredNote();
    }
    this.#view = new ResultView(model, this.#form && ((name) => this.#form.focus(name)));
    const layout = { class: this.#form ? "layout with-form" : "layout" };
    fill(this.#frame, tag("div", layout, this.#view.glance, this.#form?.element, this.#view.element));
    this.#ask(0);
    this.dispatchEvent(new CustomEvent("logitserve-model", { detail: { model }, bubbles: true, composed: true }));
  }

  /** Rebuilds the form if the served version has changed, and returns whether it has. */
  async #refreshModel(signal) {
    const model = await this.client.model(this.#model.name);
    if (signal.aborted || model.version === this.#model.version) return false;
    const { name, selectionStart, selectionEnd } = this.shadowRoot.activeElement ?? {};
    this.#build(model);
    if (name) {
      this.#form?.focus(name);
      if (selectionStart != null) this.shadowRoot.activeElement?.setSelectionRange?.(selectionStart, selectionEnd);
    }
    return true;
  }

  /** Withdraws the old answer at once, and asks for a new one after `pause` milliseconds. */
  async #requestExplanation(pause) {
    const signal = this.#startWork();
    this.#storeFindings();
    const isEmpty = Object.keys(this.#findings).length === 0;
    if (isEmpty) {
      this.#view.showEmpty();
      this.#form?.clearNotes();
    } else {
      this.#view.showWaiting();
    }
    this.#announce(null);
    if (isEmpty) return;
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (signal.aborted) return;
    try {
      const reply = await this.client.explain(this.#model.name, this.#findings, signal);
      if (signal.aborted) return;
      if (reply.version === this.#model.version) this.#showReply(reply);
      else if (!(await this.#refreshModel(signal)) && !signal.aborted) this.#ask(VERSION_RETRY_MS);
    } catch (error) {
      // A new version may have other fields. If that check fails, `error` is still the one to show.
      if (error.status === 422 && !signal.aborted) await this.#refreshModel(signal).catch(() => false);
      if (!signal.aborted) this.#showError(error);
    }
  }

  #showReply(reply) {
    const weightless = listFields(this.#model).filter((field) => !field.carries_weight);
    const isEvidence = ({ field, value }) => value !== null && !weightless.some(({ name }) => name === field);
    this.#form?.showReadings(reply);
    if (reply.contributions.some(isEvidence)) {
      this.#view.showReply(reply, this.#findings);
      this.#announce(reply);
    } else {
      this.#view.showNoEvidence(reply, this.#findings);
    }
  }

  #showError(error) {
    const faults = error.status === 422 ? error.faults : [];
    this.#form?.showFaults(faults);
    if (faults.length > 0) this.#view.showFaults(faults);
    else if (error.status === 401) this.#view.showKeyForm(createKeyRenewalForm(this.client, error, () => this.#ask(0)));
    else this.#view.showFailure(error.message, () => this.#ask(0));
  }

  #announce(reply) {
    this.#reply = reply;
    const detail = { findings: this.findings, reply };
    this.dispatchEvent(new CustomEvent("logitserve-result", { detail, bubbles: true, composed: true }));
  }
}

if (!customElements.get("logitserve-form")) customElements.define("logitserve-form", LogitserveForm);
