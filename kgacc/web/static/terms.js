// Terms as the server has worded them.
import { el, link } from "./common.js";

export function term({ text, note, href, term: raw }) {
  const node = href ? link(href, text) : el("span", "", text, note && el("span", "muted", ` ${note}`));
  return Object.assign(node, { title: raw ?? "" });
}

// The description, and the term itself wherever it is not what is shown: a phone cannot hover.
export function about({ description, term: raw }) {
  if (!raw && !description) return null;
  return el("div", "about muted", description, description && raw && " ", raw && el("span", "raw", raw));
}
