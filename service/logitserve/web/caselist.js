// Finds a case, or lists them: all, or those that await an outcome.

import { CaseRow } from "./caserow.js";
import { fill, tag, textBox } from "./dom.js";
import { createKeyRenewalForm } from "./key.js";
import { capitalised, quoted } from "./words.js";

const PAGE = 5;

export class CaseList {
  #client;
  #model;
  #onChange;
  #input = textBox("find-id");
  #status = tag("p", { role: "status", tabindex: -1 });
  #keyForm = tag("div");
  #rows = tag("ul", { class: "cases" });
  #more = tag("button", { type: "button", hidden: true }, "Show more");
  #filters = tag("div", { class: "actions filters", role: "group", "aria-label": "List cases" });
  #awaiting = true;
  #latest = null; // the one request whose outcome is still wanted

  /** `onChange` gets the case's id if the change was to delete it. */
  constructor(client, model, onChange) {
    this.#client = client;
    this.#model = model;
    this.#onChange = onChange;
    const onsubmit = (event) => {
      event.preventDefault();
      this.#find(this.#input.value.trim());
    };
    const filter = (text, awaiting) => {
      const onclick = () => {
        this.#awaiting = awaiting;
        this.reload();
      };
      return tag("button", { type: "button", onclick }, text);
    };
    fill(this.#filters, filter("Awaiting an outcome", true), filter("All", false));
    this.element = tag(
      "section",
      { id: "outcomes" },
      tag("h2", {}, "Record an outcome"),
      model.meaning && tag("p", { class: "aside" }, model.meaning),
      tag(
        "form",
        { onsubmit },
        tag("label", { for: this.#input.id }, "Find a case by its id"),
        tag("div", { class: "row" }, this.#input, tag("button", {}, "Find")),
      ),
      this.#filters,
      this.#status,
      this.#keyForm,
      this.#rows,
      this.#more,
    );
    this.reload();
  }

  reload() {
    this.#restart(this.#awaiting ? 0 : 1);
    this.#showPage({ model: this.#model.name, limit: PAGE, awaiting: this.#awaiting });
  }

  #showPage(query) {
    this.#load(this.#client.cases(query), ({ cases, next }) => {
      const [first] = this.#add(cases);
      if (query.cursor != null) (first ?? this.#status).focus();
      const none = query.awaiting ? "No case awaits an outcome." : "No case has been saved yet.";
      this.#say(this.#rows.firstChild ? "Newest first:" : none);
      this.#more.hidden = next == null;
      this.#more.onclick = () => this.#showPage({ ...query, cursor: next });
    });
  }

  /** Empties the list, and marks the filter at that position, if any. */
  #restart(position) {
    fill(this.#rows);
    [...this.#filters.children].forEach((button, index) => (button.ariaPressed = index === position));
  }

  #find(id) {
    this.#restart(null);
    this.#load(this.#client.findCase(id), (found) => {
      if (found) this.#add([found]);
      this.#say(found ? "Found:" : `There is no case ${quoted(id)}.`);
    });
  }

  async #load(request, show) {
    this.#latest = request;
    this.#more.hidden = true;
    this.#say("Looking…");
    fill(this.#keyForm);
    const act = await request.then(
      (reply) => () => show(reply),
      (error) => () => this.#showError(error),
    );
    if (request === this.#latest) act();
  }

  #showError(error) {
    if (error.status !== 401) return this.#say(capitalised(error.message), "error");
    const retry = () => {
      this.#status.focus();
      this.reload();
      this.#onChange();
    };
    this.#say("The cases could not be loaded.", "error");
    fill(this.#keyForm, createKeyRenewalForm(this.#client, error, retry, (trial) => trial.cases({ limit: 1 })));
  }

  #add(cases) {
    const onDeleted = (id) => {
      this.#say(`Deleted ${quoted(id)}.`);
      this.#status.focus();
      this.#onChange(id);
    };
    const events = { onOutcome: () => this.#onChange(), onDeleted };
    const rows = cases.map((each) => new CaseRow(this.#client, this.#model, each, events).element);
    this.#rows.append(...rows);
    return rows;
  }

  #say(text, className = "") {
    fill(this.#status, text).className = className;
  }
}
