// Takes a spreadsheet, dropped or chosen, and gives it back scored.

import { bullets, fill, tag } from "./dom.js";
import { createKeyRenewalForm } from "./key.js";
import { ReadingOptions } from "./reading.js";
import { capitalised, shortList } from "./words.js";

export class Upload {
  #client;
  #status;
  #help;
  #options = new ReadingOptions(() => this.#score([this.#file]));
  #file = null;
  #model = null;
  #work = new AbortController();
  #address = null;

  constructor(zone, client) {
    this.#client = client;
    this.#status = zone.querySelector("[role=status]");
    this.#help = zone.querySelector("a");
    const input = zone.querySelector("input");
    input.addEventListener("change", () => {
      this.#score([...input.files]);
      input.value = ""; // so that the same file, once corrected, can be chosen again
    });
    // The whole window takes the drop: on a near miss, the browser would leave the exam behind.
    const onFileDrag = (type, handle) =>
      window.addEventListener(type, (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        zone.classList.toggle("dragging", type === "dragover");
        handle?.(event);
      });
    onFileDrag("dragover");
    onFileDrag("dragleave");
    onFileDrag("drop", (event) => {
      zone.scrollIntoView({ block: "nearest" });
      this.#score([...event.dataTransfer.files]);
    });
  }

  set model(name) {
    this.#model = name;
    this.#help.hash = `${name.replace(/[^\w.-]/gu, "_")}-record`; // its schema in openapi.json
    this.#options.clear();
    this.#reset();
  }

  #reset() {
    this.#work.abort();
    this.#work = new AbortController();
    if (this.#address) URL.revokeObjectURL(this.#address);
    fill(this.#status);
    return this.#work.signal;
  }

  async #score(files) {
    if (files.length === 0 || !this.#model) return;
    const signal = this.#reset();
    if (files.length > 1) {
      fill(this.#status, tag("p", { class: "error" }, "Drop one file at a time."));
      return;
    }
    const [file] = files;
    if (file.name !== this.#file?.name) this.#options.clear(); // they last while one file is mended
    this.#file = file;
    fill(this.#status, tag("p", {}, `Scoring ${file.name}…`));
    try {
      const scored = await this.#client.scoreTable(this.#model, file, this.#options.query, signal);
      if (!signal.aborted) this.#offer(file, scored);
    } catch (error) {
      if (!signal.aborted) this.#refuse(file, error);
    }
  }

  #refuse(file, { faults, message, status }) {
    if (status === 401) {
      fill(this.#status, createKeyRenewalForm(this.#client, { message }, () => this.#score([file])));
      return;
    }
    const causes = faults?.length ? faults.map((error) => this.#options.offer(error)) : [message];
    const heading = tag("p", { class: "error" }, `${file.name} was not scored.`);
    fill(this.#status, heading, bullets(causes.map(capitalised)));
    const { element, isEmpty } = this.#options;
    if (!isEmpty && !element.isConnected) this.#status.after(element);
  }

  #offer(file, { table, extension, unusedColumns, notices, warned }) {
    const name = `${file.name.replace(/\.[^.]*$/, "")}-scored.${extension}`;
    this.#address = URL.createObjectURL(table);
    const link = tag("a", { href: this.#address, download: name }, name);
    const unused = shortList(unusedColumns, 20);
    const rows = warned === 1 ? "1 row has" : `${warned} rows have`;
    const advice = "See the “warnings” column: even a row with no findings gets a figure.";
    fill(
      this.#status,
      tag("p", {}, "Scored: ", link),
      unused && tag("p", {}, tag("b", {}, "Not read as findings: "), unused),
      notices.length > 0 && bullets(notices),
      warned > 0 && tag("p", {}, tag("b", {}, `${rows} a warning. `), advice),
    );
    link.click();
  }
}
