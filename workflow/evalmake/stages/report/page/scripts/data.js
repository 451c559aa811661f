// Reading a task's data, which totals.py and cards.py write.

let lastRead = null;

function readTask(name) {
  if (lastRead?.name === name) return lastRead;
  const place = [...byId("task").options].findIndex((option) => option.value === name);
  const { totals, lacksBytes, texts, items } = JSON.parse(byId(`task-${place}`).textContent);
  const task = { ...totals, name, lacksBytes, texts, items: items.map(readItem) };
  task.metrics.forEach((metric, at) => Object.assign(metric, { at }));
  task.sides.forEach((side, at) => Object.assign(side, { at }));
  task.subjects = [...new Set(task.items.map((item) => plainText(task, item.subject)))].filter(Boolean).sort();
  task.hasResponses = task.items.some((item) => item.cells[0].some((s) => s.answer || s.reasoning));
  return (lastRead = task);
}

function readItem([id, subject, target, choices, values, cells]) {
  const verdict = ([outcomes, score, extracted, rule]) => ({ outcomes, score, extracted, rule });
  const sample = (model) => ([index, prompt, reasoning, answer, logprobs, verdicts, ...details]) => (
    { model, index, prompt, reasoning, answer, logprobs, verdicts: verdicts.map(verdict), details });
  return { id, subject, target, choices, values, cells: cells.map((own, at) => own.map(sample(at))) };
}

// A text is a list of places among its task's paragraphs. A negative one counts characters left out.
const isGap = (place) => place < 0;

function plainText(task, places) {
  return (places ?? []).map((place) => (isGap(place) ? "…" : task.texts[place])).join("\n\n");
}

const samplesOf = (item, side) => side.members.flatMap((model) => item.cells[model]);

// Each outcome's name and words, with its place among the totals and its bit in a verdict.
function knownOutcomes() {
  const pairs = JSON.parse(byId("filters").dataset.outcomes);
  return pairs.map(([name, words], at) => ({ name, words, at, bit: 1 << at }));
}

// These count all samples and items, whether they are on the page or not.
const allSamples = (task, side) => sum(side.members.map((model) => task.samples[model]));
const allWith = (outcome, metric, side) => sum(side.members.map((model) => metric.totals[model][outcome.at]));

// Return on how many items the left is better and on how many the right, or null if not counted.
function allLeads({ gaps, sign }, left, right) {
  const found = gaps[left.at]?.map((own) => own[right.at]) ?? gaps[right.at]?.map((own) => own[left.at]).reverse();
  return found && sign < 0 ? found.reverse() : found ?? null;
}
