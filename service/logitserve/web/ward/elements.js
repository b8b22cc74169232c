// Typed constructors for the elements that the ward modules share.

import { fill, tag } from "../dom.js";
import { capitalised } from "../words.js";

/** @type {<K extends keyof HTMLElementTagNameMap>(name: K, attributes?: object, ...children: unknown[]) => HTMLElementTagNameMap[K]} */
export const createElement = tag;

/** @type {(text: string, onclick: () => unknown, attributes?: object) => HTMLButtonElement} */
export const createButton = (text, onclick, attributes) =>
  createElement("button", { type: "button", onclick, ...attributes }, text);

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export const createLabelledControl = (label, control) =>
  createElement("div", { class: "control" }, createElement("label", { for: control.id }, label), control);

/** @type {(onSubmit: () => unknown, ...children: unknown[]) => HTMLFormElement} */
export function createForm(onSubmit, ...children) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    onSubmit();
  };
  return createElement("form", { class: "controls", onsubmit }, children);
}

/** Return a shadow root's stylesheet links, and a promise that resolves when they have loaded. */
export function createStylesheets() {
  const links = ["../base.css", "board.css"].map((path) =>
    createElement("link", { rel: "stylesheet", href: new URL(path, import.meta.url) }),
  );
  const loaded = Promise.all(links.map((link) => new Promise((resolve) => (link.onload = link.onerror = resolve))));
  return { links, loaded };
}

/** @type {(status: HTMLElement, text: string, className?: string) => void} */
export function showStatus(status, text, className) {
  fill(status, createElement("p", { class: className }, text));
}

/** @type {(error: unknown) => string} */
export const getErrorMessage = (error) => capitalised(error instanceof Error ? error.message : String(error));
