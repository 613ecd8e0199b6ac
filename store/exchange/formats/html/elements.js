// Making elements. Stored text enters the page only through `fill`, as text nodes, and never as markup or a URL.

const PAGE_SIZE = 50;
// Characters that would be invisible, or would reorder their neighbours. The emoji of a flag is made of some.
const FLAG = /\u{1F3F4}[\u{E0061}-\u{E007A}]{4,6}\u{E007F}/u;
const CONTROL = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u{E0000}-\u{E007F}]/u;
const HIDDEN = new RegExp(`(${FLAG.source})|${CONTROL.source}`, "gu");

function visible(text) {
  const code = (sign) => sign.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return text.replace(HIDDEN, (sign, flag) => flag ?? `⟨U+${code(sign)}⟩`);
}

// Children may be nested in arrays. Those that are false, null or undefined are skipped.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child instanceof Node ? child : visible(String(child)));
  }
  return element;
}

// html("p.quiet", {title: "..."}, "text"). The attributes are optional.
function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return fill(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const numbers = new Intl.NumberFormat("en");
const counted = (count, noun) => `${numbers.format(count)} ${noun}${count === 1 ? "" : "s"}`;
const spaced = (name) => name.replaceAll("_", " ");
const capitalized = (text) => text.replace(/^./u, (first) => first.toUpperCase());
const percent = (share) => `${Math.round(share * 100)}%`;

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
// Times are stored in UTC, and shown in the reader's zone.
function day(time) {
  const local = new Date(time);
  return `${local.getDate()} ${MONTHS[local.getMonth()]} ${local.getFullYear()}`;
}
const clock = (time) => new Date(time).toTimeString().slice(0, 5);
const moment = (time) => (clock(time) === "00:00" ? day(time) : `${day(time)}, ${clock(time)}`);

// A list that draws only its first items, so that a long one costs no more than a short one.
function paged(selector, items, draw, size = PAGE_SIZE) {
  const list = html(selector);
  const more = html("button.more", { type: "button" });
  const extend = (count) => {
    const added = items.slice(list.children.length, list.children.length + count).map((item) => draw(item));
    list.append(...added);
    more.textContent = `Show more (${numbers.format(items.length - list.children.length)} left)`;
    more.hidden = list.children.length === items.length;
    return added[0];
  };
  more.addEventListener("click", () => extend(PAGE_SIZE).querySelector("a, button")?.focus());
  extend(size);
  return [list, more];
}

function section(title, count, ...content) {
  return html("section", html("h2", title, count != null && html("span.count", numbers.format(count))), content);
}
