// Builds elements and formats values. A string always becomes a text node, so a review can never become markup.

/** Returns an element, as in h("p.note", { title: "…" }, "text", child). False and null are left out. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...parts);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const button = (text, onclick, classes = "") => h(`button${classes}`, { type: "button", onclick }, text);

/** Returns a labelled list to choose from. Each option is a value and its name. */
export function select(name, attributes, options, chosen) {
  const items = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { "aria-label": name, ...attributes }, items);
}

export const heading = (title, about, ...controls) =>
  h("div.heading", h("div", h("h1", title), h("p.muted", about)), controls);

export const loading = () =>
  h("div.card.skeleton", { role: "status", "aria-label": "Loading" }, h("span"), h("span"), h("span"));

export const empty = (title, about, ...more) => h("div.card.empty", h("h2", title), h("p.muted", about), more);

export const failure = (error, retry) =>
  h("div.notice", { role: "alert" }, h("span", error.message), retry && button("Try again", retry));

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export function moment(time) {
  const text = new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  return h("time", { datetime: time }, text);
}

const LANGUAGES = new Intl.DisplayNames("en", { type: "language" });
export const languageName = (code) => (code && code !== "und" ? LANGUAGES.of(code) : "Other language");

export function languageOptions(codes) {
  const known = codes.filter((code) => code !== "und").map((code) => [code, languageName(code)]);
  return [["", "All languages"], ...known.sort((a, b) => a[1].localeCompare(b[1])), ["und", "Other languages"]];
}
