// Scanned text reaches the page only through `element`, as text nodes and never as markup.

const LEVELS = ["high", "medium", "low"];

const byId = (id) => document.getElementById(id);
const hex = (address) => "0x" + address.toString(16);
const grouped = (number) => number.toLocaleString("en");
const plural = (number, noun) => noun + (number === 1 ? "" : "s");
const count = (number, noun) => `${grouped(number)} ${plural(number, noun)}`;

// `selector` is a tag, then any classes: "span.badge.high".
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

function button(selector, action, ...children) {
  return Object.assign(element("button" + selector, children), { type: "button", onclick: action });
}

function withVariables(node, variables) {
  for (const [name, value] of Object.entries(variables)) node.style.setProperty("--" + name, value);
  return node;
}

// Messages quote code between backticks.
function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? element("code", part) : part));
}

// Adds `items` to `parent` a page at a time, and returns the button that adds the next.
function paged(parent, items, pageSize, draw) {
  let shown = 0;
  const more = button(".more", () => {
    parent.append(...items.slice(shown, shown + pageSize).map((item, index) => draw(item, shown + index)));
    shown += pageSize;
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${grouped(items.length - shown)} left)`;
  });
  more.onclick();
  return more;
}

function sheet(headings, items, cells) {
  const body = element("tbody");
  const head = element("thead", element("tr", headings.map((heading) => element("th", heading))));
  const more = paged(body, items, 15, (item) => element("tr", cells(item).map((cell) => element("td", cell))));
  return [element("div.sheet", element("table", head, body)), more];
}

