// The page at /: chooses a model, and sets the form and the panels beside it to that model.

import "./logitserve.js";
import { CaseLog } from "./caselog.js";
import { fill, tag } from "./dom.js";
import { keepKey, keptKey, keyForm } from "./key.js";
import { limitParts, qualityParts } from "./quality.js";
import { failure } from "./result.js";
import { Upload } from "./upload.js";
import { WardPanel } from "./ward/panel.js";
import { titleOf } from "./words.js";

const byId = (id) => document.getElementById(id);
const exam = tag("logitserve-form", { "keep-findings": true });
const { client } = exam; // shared, so that one key serves the whole page
client.key = keptKey();
const upload = new Upload(byId("upload"), client);
const log = new CaseLog(byId("log"), exam, offerToForget);
const ward = new WardPanel(byId("ward"), exam, offerToForget);
const chooser = byId("model");
let current = null;

function offerToForget() {
  byId("forget").hidden = !client.key;
}

async function start() {
  offerToForget();
  try {
    const { models, default: usual } = await client.models();
    const named = (name) => models.find((model) => model.name === name);
    const asked = new URLSearchParams(location.search).get("model");
    const first = asked ? named(asked) : (named(usual) ?? models[0]);
    fill(chooser, models.map((model) => tag("option", { value: model.name }, titleOf(model))));
    chooser.parentElement.hidden = Boolean(first) && models.length < 2;
    chooser.onchange = () => {
      history.replaceState(null, "", `?model=${encodeURIComponent(chooser.value)}${location.hash}`);
      show(named(chooser.value));
    };
    chooser.value = first?.name ?? "";
    if (first) show(first);
    else fill(byId("exam"), tag("p", { class: "error" }, `There is no model “${asked}”.`));
  } catch (error) {
    if (error.status === 401) askForKey();
    else fill(byId("exam"), failure(error.message, start));
  }
}

function askForKey() {
  const hint = "The service’s scoring key, or its API key, which opens the case log too.";
  const form = keyForm({ client, label: "Key", hint, check: (trial) => trial.models(), onTaken: start });
  fill(byId("exam"), tag("div", { class: "gate" }, tag("p", {}, "This service needs a key."), form));
  byId("beside").hidden = byId("log").hidden = chooser.parentElement.hidden = true;
  form.querySelector("input").focus();
}

function show(model) {
  current = model;
  document.title = byId("title").textContent = titleOf(model);
  exam.setAttribute("model", model.name);
  if (!exam.isConnected) fill(byId("exam"), exam);
  upload.model = model.name;
  fill(byId("limits"), limitParts(model));
  log.model = model;
  ward.setModel(model);
  byId("beside").hidden = byId("log").hidden = false;
  showQuality(model);
}

async function showQuality(model) {
  fill(byId("quality"));
  const parts = await client.metrics(model.name).then(
    (metrics) => qualityParts(model, metrics),
    (error) => failure(error.message, () => showQuality(model)),
  );
  if (model === current) fill(byId("quality"), parts);
}

byId("forget").addEventListener("click", () => {
  keepKey(client, null);
  log.close();
  ward.setModel(null);
  start();
});
exam.addEventListener("logitserve-model", ({ detail: { model } }) => {
  offerToForget();
  if (model.name === current?.name && model.version !== current.version) show(model);
});

async function printWhenSettled() {
  await exam.waitUntilSettled();
  window.print();
}

byId("print").addEventListener("click", printWhenSettled);
window.addEventListener("keydown", (event) => {
  if (event.key !== "p" || !(event.ctrlKey || event.metaKey) || event.altKey) return;
  event.preventDefault();
  printWhenSettled();
});
window.addEventListener("beforeprint", () => {
  const time = new Date().toLocaleString(undefined, { dateStyle: "long", timeStyle: "short" });
  const version = exam.reply?.version ?? current?.version;
  // Without a started exam or a case id, the sheet has a line to write the name on.
  const patient = (byId("patient-exam")?.hidden === false ? byId("patient-id") : byId("case-id"))?.value.trim();
  fill(byId("stamp"), current && `Patient: ${patient || "_".repeat(24)} · ${time} · model ${current.name}, version ${version}`);
});
byId("log").open = Boolean(client.key);
start();
