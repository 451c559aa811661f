// Making elements. Text reaches the page only as text nodes, never as HTML.

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const figure = (value) => (Number.isInteger(value) ? count(value) : String(Number(value.toPrecision(4))));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

// Children may come in lists. Those that are empty, false or null are left out.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

const code = (text) => element("code", "", text);
const link = (href, ...children) => Object.assign(element("a", "", children), { href });
