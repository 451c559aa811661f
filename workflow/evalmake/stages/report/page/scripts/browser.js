// The sample browser. Text reaches the page only as text nodes, never as HTML.

const PAGE_SIZE = 10;
const PROMPT_END = 360; // characters of a long prompt that show until it is opened
const byId = (id) => document.getElementById(id);
const OUTCOMES = [...(byId("outcome")?.options ?? [])]
  .slice(1)
  .map((option, place) => ({ name: option.value, words: option.text, place, bit: 1 << place }));

let task = null;
let found = [];
let page = 0;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

const count = (number) => number.toLocaleString("en");
const figure = (value) => String(Number(value.toPrecision(4)));
const text = (places) => (places ?? []).map((place) => task.texts[place]).join("\n\n");

// Name the parts of the lists that samples.py writes.
function readTask(number) {
  const data = JSON.parse(byId(`task-${number}`).textContent);
  const sample = ([index, outcomes, score, prompt, response, extracted, rule, logprobs]) => (
    { index, outcomes, score, prompt, response, extracted, rule, logprobs });
  data.items = data.items.map(([id, subject, target, choices, scores, cells]) => (
    { id, subject, target, choices, scores, cells: cells.map((own) => own.map(sample)) }));
  return data;
}

// Keep what was chosen, if it is still on offer. A null label leaves its place out.
function offer(id, labels, none) {
  const select = byId(id);
  const chosen = select.selectedOptions[0]?.text;
  const options = labels.flatMap((label, at) => (label === null ? [] : [new Option(label, at)]));
  select.replaceChildren(...(none ? [new Option(none, "")] : []), ...options);
  select.selectedIndex = Math.max(0, [...select.options].findIndex((o) => o.text === chosen));
  select.parentElement.hidden = !options.length;
}

function chooseTask() {
  task = readTask(byId("task").value);
  task.subjects = [...new Set(task.items.map((item) => text(item.subject)))].filter(Boolean).sort();
  offer("model", task.models.map((model) => model.label));
  offer("subject", task.subjects, "any");
}

function chooseModel() {
  const own = Number(byId("model").value);
  offer("other", task.models.map((model, at) => (at === own ? null : model.label)), "nothing");
  for (const { place } of OUTCOMES) {
    const option = byId("outcome").options[place + 1];
    option.disabled = !task.models[own].totals[place];
    if (option.disabled && option.selected) byId("outcome").value = "";
  }
}

function matcher() {
  const query = byId("search").value.toLowerCase();
  const subject = task.subjects[byId("subject").value];
  const outcome = OUTCOMES.find(({ name }) => name === byId("outcome").value);
  const known = [];
  const holds = (places) =>
    places?.some((place) => (known[place] ??= task.texts[place].toLowerCase().includes(query)));
  return {
    outcome,
    item: (item) => !subject || text(item.subject) === subject,
    hasOutcome: (sample) => !outcome || sample.outcomes & outcome.bit,
    hasText: (item, { prompt, response, extracted }) =>
      !query || [item.id, item.target, ...item.choices, prompt, response, extracted].some(holds),
  };
}

// How far the left model is ahead. Unscored models disagree when their responses do.
function lead(item, left, right) {
  if (item.scores[left] !== null && item.scores[right] !== null) {
    return item.scores[left] - item.scores[right];
  }
  const said = (model) => String(item.cells[model].map((sample) => sample.response?.join(" ")));
  return said(left) === said(right) ? 0 : NaN;
}

function filter() {
  const match = matcher();
  const left = Number(byId("model").value);
  const items = task.items.filter(match.item);
  const comparing = byId("other").value !== "";
  byId("direction").parentElement.hidden = !comparing;
  found = comparing ? disagreements(items, match, left) : singles(items, match, left);
  show(0);
}

function singles(items, match, model) {
  return items.flatMap((item) =>
    item.cells[model]
      .filter((sample) => match.hasOutcome(sample) && match.hasText(item, sample))
      .map((sample) => () => card(item, prompt(sample), answer(item, sample, model))));
}

function disagreements(items, match, left) {
  const right = Number(byId("other").value);
  const wanted = {
    differ: (gap) => gap !== 0, ahead: (gap) => gap > 0, behind: (gap) => gap < 0, all: () => true,
  }[byId("direction").value];
  const size = (item) => Math.abs(lead(item, left, right)) || 0;
  return items
    .filter((item) => wanted(lead(item, left, right)) && item.cells[left].some(match.hasOutcome))
    .filter((item) => [...item.cells[left], ...item.cells[right]].some((s) => match.hasText(item, s)))
    .sort((first, second) => size(second) - size(first))
    .map((item) => () => pair(item, left, right));
}

function show(number) {
  page = number;
  const first = page * PAGE_SIZE;
  const shown = found.slice(first, first + PAGE_SIZE);
  byId("cards").replaceChildren(...shown.map((draw) => draw()));
  byId("previous").disabled = !page;
  byId("next").disabled = first + PAGE_SIZE >= found.length;
  const noun = byId("other").value === "" ? "samples" : "items";
  const range = `${count(first + 1)}–${count(first + shown.length)} of ${count(found.length)}`;
  byId("found").textContent = (shown.length ? `${range} ${noun}` : `No ${noun} match`) + leftOut();
}

function leftOut() {
  const model = Number(byId("model").value);
  const { label, samples, totals } = task.models[model];
  if (task.items.reduce((sum, item) => sum + item.cells[model].length, 0) === samples) return "";
  const { outcome } = matcher();
  const all = outcome ? `${count(totals[outcome.place])} ${outcome.words}` : count(samples);
  return ` on this page. In all, ${label} has ${all} samples.`;
}

function fact(name, value) {
  return value && element("span", "fact", element("small", "", name), " ", element("bdi", "", value));
}

function card(item, ...parts) {
  const facts = [fact("id", text(item.id)), fact("subject", text(item.subject)),
    fact("target", text(item.target))];
  return element("article", "", element("header", "", ...facts), ...parts);
}

function prompt(sample) {
  const whole = text(sample.prompt);
  if (whole.length <= PROMPT_END * 1.5) return element("pre", "prompt", whole);
  const end = element("pre", "prompt end", `… ${whole.slice(-PROMPT_END)}`);
  return element("details", "", element("summary", "", "Whole prompt", end),
    element("pre", "prompt", whole));
}

function answer(item, sample, model) {
  const badges = OUTCOMES.filter(({ bit }) => sample.outcomes & bit)
    .map(({ name, words }) => element("span", `badge ${name}`, words));
  const extracted = text(sample.extracted);
  const facts = element("div", "facts", ...badges,
    item.cells[model].length > 1 && fact("sample", String(sample.index)),
    extracted.length <= 200 && fact("extracted", extracted),
    sample.score !== null && fact("score", figure(sample.score)),
    fact("rule", text(sample.rule)));
  const choices = sample.logprobs.map((logprob, at) =>
    `${String.fromCharCode(65 + at)}  ${(logprob?.toFixed(2) ?? "-inf").padStart(8)}  ` +
    text(item.choices[at]));
  const said = sample.response ? text(sample.response) : choices.join("\n");
  return element("div", "answer", facts, said && element("pre", "response", said));
}

function pair(item, left, right) {
  const prompts = [left, right].map((model) => item.cells[model][0]);
  const shared = text(prompts[0].prompt) === text(prompts[1].prompt);
  const side = (model) => {
    const [first, ...others] = item.cells[model];
    const score = item.scores[model];
    return element("div", "side",
      element("h3", "", task.models[model].label, " ", score !== null && fact("mean", figure(score))),
      !shared && prompt(first),
      answer(item, first, model),
      others.length && element("details", "", element("summary", "", `${others.length} more`),
        ...others.map((sample) => answer(item, sample, model))));
  };
  return card(item, shared && prompt(prompts[0]), element("div", "pair", side(left), side(right)));
}

function update(changed) {
  if (changed === "task") chooseTask();
  if (changed === "task" || changed === "model") chooseModel();
  filter();
}

if (byId("filters")) {
  byId("filters").addEventListener("input", (event) => update(event.target.id));
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("previous").addEventListener("click", () => show(page - 1));
  byId("next").addEventListener("click", () => show(page + 1));
  update("task");
}
