// Terms as people say them. Shortening must never change what a triple claims.
import { el, isLink, link } from "./common.js";

// Only these are known to be mere namespaces. In any other address, every part may matter.
const NAMESPACES = [
  /^https?:\/\/[^#?]+#(?=[^#]+$)/,
  /^https?:\/\/[^/?#]+\/(?:resource|ontology|property|entity|prop\/direct)\/(?=[^?#]+$)/,
  /^https?:\/\/(?:schema\.org|xmlns\.com\/foaf\/0\.1|purl\.org\/dc\/(?:terms|elements\/1\.1))\/(?=\w+$)/,
];

function attempt(decode, text) {
  try {
    return decode(text);
  } catch {
    return text;
  }
}

function localName(iri) {
  const namespace = NAMESPACES.map((pattern) => iri.match(pattern)).find(Boolean);
  return namespace && attempt(decodeURIComponent, iri.slice(namespace[0].length)).replaceAll("_", " ");
}

export function term(text, gloss = {}, isPredicate = false) {
  const literal = text.match(/^("(?:[^"\\]|\\.)*")(?:@([\w-]+)|\^\^<(.*)>)?$/s);
  if (literal) {
    const note = literal[2] ?? (literal[3] && (localName(literal[3]) ?? literal[3]));
    return el("span", "", attempt(JSON.parse, literal[1]) || "(empty)", note && el("span", "muted", ` ${note}`));
  }
  let name = localName(text);
  if (name && isPredicate) name = name.replace(/([a-z])([A-Z])(?=[a-z])/g, (_, a, b) => `${a} ${b.toLowerCase()}`);
  name = gloss.name ?? name ?? (text || "(empty)");
  const href = gloss.url ?? text;
  return Object.assign(isLink(href) ? link(href, name) : el("span", "", name), { title: text });
}

// The description, and the term itself wherever it is not what is shown: a phone cannot hover.
export function about(text, gloss = {}) {
  const isShortened = gloss.name ? gloss.name !== text : localName(text);
  if (!isShortened && !gloss.description) return null;
  return el("div", "about muted", gloss.description, gloss.description && isShortened && " ", isShortened && el("span", "raw", text));
}
