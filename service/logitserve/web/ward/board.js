// <logitserve-board>: the open subjects of one model. See docs/board.md.

/** @import { Model } from "./types.js" */
import { Client } from "../client.js";
import { fill } from "../dom.js";
import { findSubject, getErrorStatus, listOpenSubjects, MAX_SUBJECT_COUNT } from "./api.js";
import { createElement, createStylesheets, getErrorMessage, showStatus } from "./elements.js";
import { formatModelNote, formatTime } from "./format.js";
import { SubjectList } from "./list.js";
import { StayView } from "./stay.js";

const DEFAULT_REFRESH_SECONDS = 30;
const MAX_REFRESH_SECONDS = 3600;

export class LogitserveBoard extends HTMLElement {
  static observedAttributes = ["model", "theme"];

  client = new Client();
  /** @type {((subjectId: string) => void) | null} If set, a stay has a "New exam" button that calls it. */
  onNewExam = null;
  /** @type {Model | null} */
  #model = null;
  /** @type {StayView | null} */
  #stay = null;
  #list = new SubjectList((id) => this.openSubject(id));
  #heading = createElement("h2", { tabindex: -1 }, "Ward");
  #summary = createElement("p", { class: "aside" }, "Loading…");
  #overview = createElement("div", {}, createElement("div", { class: "board-head" }, this.#heading, this.#summary), this.#list.element);
  #alert = createElement("div", { role: "alert" });
  #note = createElement("p", { class: "model-note" });
  #frame = createElement("div", { class: "frame board" }, this.#alert, this.#overview, this.#note);
  #stylesheets = createStylesheets();
  #updateTime = 0;
  #requestId = 0;
  #timerId = 0;
  #handleVisibilityChange = () => document.hidden || this.refresh();

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).append(...this.#stylesheets.links, this.#frame);
  }

  connectedCallback() {
    document.addEventListener("visibilitychange", this.#handleVisibilityChange);
    this.refresh();
  }

  disconnectedCallback() {
    document.removeEventListener("visibilitychange", this.#handleVisibilityChange);
    clearTimeout(this.#timerId);
    this.#requestId += 1;
  }

  /** @type {(name: string, oldValue: string | null, value: string | null) => void} */
  attributeChangedCallback(name, oldValue, value) {
    if (name === "theme") this.#frame.dataset.theme = value ?? "";
    else if (value !== oldValue) {
      this.#clearData();
      this.refresh();
    }
  }

  /** Fetch the subjects now, and schedule the next refresh. */
  async refresh() {
    clearTimeout(this.#timerId);
    const requestId = ++this.#requestId;
    const isSuperseded = () => requestId !== this.#requestId || !this.isConnected;
    await null; // Attributes that are set together cause one request.
    if (isSuperseded()) return;
    const { client } = this;
    const stay = this.#stay;
    try {
      /** @type {Model} */
      const model = await client.model(this.getAttribute("model") || this.#model?.name || (await client.defaultModelName()));
      const [{ subjects, next }, subject] = await Promise.all([
        listOpenSubjects(client, model.name),
        stay && findSubject(client, stay.subjectId),
        this.#stylesheets.loaded,
      ]);
      if (isSuperseded()) return;
      this.#model = model;
      this.#updateTime = Date.now();
      const hadFocus = this.#list.element.contains(this.shadowRoot?.activeElement ?? null);
      this.#list.update(model, subjects);
      if (hadFocus && !this.shadowRoot?.activeElement) this.#heading.focus({ preventScroll: true });
      stay?.update(subject?.model === model.name ? subject : null);
      const count = next === null ? `${subjects.length} without an outcome` : `Only the newest ${MAX_SUBJECT_COUNT} without an outcome are shown`;
      fill(this.#summary, `${count} · updated ${formatTime(this.#updateTime)}`);
      fill(this.#note, formatModelNote(model));
      fill(this.#alert);
      this.#frame.classList.remove("stale");
      this.dispatchEvent(new CustomEvent("logitserve-subjects", { detail: { subjects }, bubbles: true, composed: true }));
    } catch (error) {
      if (isSuperseded()) return;
      this.#showError(error);
    }
    const seconds = Number(this.getAttribute("refresh")) || DEFAULT_REFRESH_SECONDS;
    this.#timerId = setTimeout(this.#handleVisibilityChange, Math.min(Math.max(seconds, 1), MAX_REFRESH_SECONDS) * 1000);
  }

  /** @param {string} subjectId The subject to show in place of the list. It may have an outcome. */
  openSubject(subjectId) {
    if (!this.#model) return;
    const { onNewExam } = this;
    this.#stay?.element.remove();
    this.#stay = new StayView(this.client, this.#model, subjectId, {
      isEditable: this.hasAttribute("editable"),
      onChange: () => this.refresh(),
      onExam: onNewExam && (() => onNewExam(subjectId)),
      onClose: () => {
        this.#closeStay();
        (this.#list.getButton(subjectId) ?? this.#heading).focus();
      },
    });
    this.#overview.hidden = true;
    this.#overview.after(this.#stay.element);
    this.#stay.heading.focus();
    this.refresh();
  }

  #closeStay() {
    this.#stay?.element.remove();
    this.#stay = null;
    this.#overview.hidden = false;
  }

  #clearData() {
    if (this.#model) this.#list.update(this.#model, []);
    this.#closeStay();
    this.#model = null;
    this.#updateTime = 0;
    fill(this.#summary);
  }

  /** @param {unknown} error */
  #showError(error) {
    const isUnauthorized = [401, 403].includes(getErrorStatus(error));
    if (isUnauthorized || !this.#updateTime) this.#clearData();
    const state = this.#updateTime ? `Out of date: last updated ${formatTime(this.#updateTime)}.` : "The board could not be loaded.";
    const text = `${state} ${isUnauthorized ? "Access was refused. Sign in again." : getErrorMessage(error)}`;
    // A screen reader would announce a replaced alert at every retry.
    if (this.#alert.textContent !== text) showStatus(this.#alert, text, "error");
    this.#frame.classList.add("stale");
    if (isUnauthorized) this.dispatchEvent(new CustomEvent("logitserve-unauthorized", { bubbles: true, composed: true }));
  }
}

if (!customElements.get("logitserve-board")) customElements.define("logitserve-board", LogitserveBoard);
