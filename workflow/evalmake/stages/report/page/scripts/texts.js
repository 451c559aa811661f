// Showing a text: with the search's hits marked, its gaps explained, and folded if it is long.

const MOST_MARKS = 500; // in one paragraph
const END_SHOWN = 360; // characters of a folded text that stay in view
const LONGEST_QUESTION = 1200; // characters of a prompt that may be in view

// `scope` is the search that covers this text. Every text is part of "everything".
function textNodes(view, places, scope) {
  const pattern = [scope, "everything"].includes(view.scope) ? searchPattern(view.query) : null;
  return places.map((place, at) => {
    if (isGap(place)) return gapNote(view, -place);
    const lead = at && !isGap(places[at - 1]) ? "\n\n" : "";
    return marked(lead + view.task.texts[place], pattern);
  });
}

function marked(text, pattern) {
  const nodes = [];
  let end = 0;
  for (const hit of pattern ? text.matchAll(pattern) : []) {
    nodes.push(text.slice(end, hit.index), element("mark", "", hit[0]));
    end = hit.index + hit[0].length;
    if (nodes.length >= 2 * MOST_MARKS) break;
  }
  return [...nodes, text.slice(end)];
}

function gapNote(view, characters) {
  return element("span", "gap", `This page leaves out ${counted(characters, "character")} here. `,
    settingAdvice({ lacksBytes: true }), ".");
}

// Say which settings kept samples or text off the page.
function settingAdvice({ lacksBytes, lacksSamples }) {
  const { maxPageMb, maxSamples } = byId("filters").dataset;
  const settings = [lacksBytes && ["max_page_mb", maxPageMb], lacksSamples && ["max_samples", maxSamples]];
  return settings.filter(Boolean).map(([name, value], at) => (
    [at ? ", and " : "Raise ", code(`report.${name}`), `, now ${count(Number(value))}`]));
}

function block(view, className, places, scope) {
  return element("pre", className, textNodes(view, places, scope));
}

// Return a text under a summary. It starts open if it has a hit, and while closed it shows `end`.
function fold(view, title, className, places, scope, end) {
  const whole = block(view, className, places, scope);
  const length = sum(places.map((at) => (isGap(at) ? -at - 2 : view.task.texts[at].length + 2))) - 2;
  const summary = element("summary", "", `${title} · ${counted(length, "character")}`);
  const details = element("details", "", summary, whole);
  details.open = Boolean(whole.querySelector("mark"));
  return [details, end && element("pre", `${className} end`, `… ${end}`)];
}

const ending = (text, length) => text.slice(-length).replace(/^[\udc00-\udfff]/, "");

// A long prompt shows what is the item's own: the paragraphs after those that a neighbour has too.
function promptBlock(view, item, { prompt, model }) {
  if (!prompt) return null;
  const { task } = view;
  const whole = plainText(task, prompt);
  const at = task.items.indexOf(item);
  const shared = [task.items[at - 1], task.items[at + 1]].map((other) => (
    prompt.findIndex((place, n) => place !== other?.cells[model][0].prompt?.[n])));
  let own = prompt.slice(Math.max(0, ...shared));
  if (plainText(task, own).length > LONGEST_QUESTION) {
    const first = own.findLastIndex((_, n) => plainText(task, own.slice(n)).length >= END_SHOWN);
    own = own.slice(first);
  }
  const end = ending(plainText(task, own), LONGEST_QUESTION);
  if (whole.length - end.length < END_SHOWN) return block(view, "prompt", prompt, "prompts");
  return fold(view, "Whole prompt", "prompt", prompt, "prompts", end);
}

function responseBlocks(view, { reasoning, answer }) {
  const isLong = reasoning && plainText(view.task, reasoning).length > END_SHOWN;
  const title = answer ? "Reasoning" : "Unfinished reasoning";
  const end = !answer && ending(plainText(view.task, reasoning), END_SHOWN);
  return [
    isLong ? fold(view, title, "response reasoning", reasoning, "responses", end)
      : reasoning && block(view, "response reasoning", reasoning, "responses"),
    plainText(view.task, answer) && block(view, "response", answer, "responses"),
  ];
}

// Scroll each long text, and not the page, to its first hit.
function revealHits(container) {
  for (const text of container.querySelectorAll("pre:has(mark)")) {
    text.scrollTop = text.querySelector("mark").offsetTop - text.clientHeight / 2;
  }
}
