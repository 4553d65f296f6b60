// What both pages use. Users' text enters a page only as text nodes.

export const $ = (id) => document.getElementById(id);

export function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export const number = (n) => n.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function request(path, body, seconds = 8) {
  const post = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path, { ...post, signal: AbortSignal.timeout(seconds * 1000) });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export function why(error) {
  if (error.status === 401) return "The token has changed: reload the page.";
  return error.status ? `The server says: ${error.message}` : "The server cannot be reached.";
}

const isLink = (text) => /^https?:\/\/[^\s/]\S*$/i.test(text);

function link(href, text) {
  return Object.assign(el("a", "", text), { href, target: "_blank", rel: "noopener noreferrer" });
}

export function linkified(text) {
  return text.split(/(https?:\/\/[^\s<>"]*[^\s<>".,;])/i).map((part) => (isLink(part) ? link(part, part) : part));
}

function attempt(decode, text) {
  try {
    return decode(text);
  } catch {
    return text;
  }
}

const localName = (iri) => attempt(decodeURIComponent, iri.match(/^\w+:\/\/[^/]*.*[/#]([^/#]+)\/?$/)?.[1] ?? iri);

// A term as people say it: an IRI's last part, or a literal without its quotes.
export function term(text, isPredicate = false) {
  const literal = text.match(/^("(?:[^"\\]|\\.)*")(?:@([\w-]+)|\^\^<(.*)>)?$/s);
  if (literal) {
    const note = literal[2] ?? (literal[3] && localName(literal[3]));
    return el("span", "", attempt(JSON.parse, literal[1]) || "(empty)", note && el("span", "muted", ` ${note}`));
  }
  if (!/^\w+:\/\/\S+$/.test(text)) return el("span", "", text || "(empty)");
  let name = localName(text).replaceAll("_", " ");
  if (isPredicate) name = name.replace(/([a-z])([A-Z])(?=[a-z])/g, (_, a, b) => `${a} ${b.toLowerCase()}`);
  return Object.assign(isLink(text) ? link(text, name) : el("span", "", name), { title: text });
}
