// A card: an item, and one model's answer or two compared, with why it got its score.

const LONGEST_FACT = 60; // characters. A longer value gets a line of its own.

function card(view, { item, sample, sides }) {
  const { task } = view;
  const id = link(address({ id: item.id, search: "", outcome: "", subject: "" }), item.id);
  const [target, longTarget] = labelled(view, "target", item.target);
  const subject = item.subject && fact("subject", plainText(task, item.subject));
  const header = element("header", "", fact("id", id), subject, target);
  const reference = longTarget && element("dl", "", longTarget);
  if (sample) {
    return element("article", "", header, promptBlock(view, item, sample), reference,
      answer(view, item, sample, view.left));
  }
  const prompts = sides.map(([first]) => first.prompt);
  const isShared = String(prompts[0]) === String(prompts[1]);
  const halves = [view.left, view.right].map((side, at) => half(view, item, side, sides[at], !isShared));
  return element("article", "", header, isShared && promptBlock(view, item, sides[0][0]), reference,
    element("div", "pair", halves));
}

function half(view, item, side, [first, ...others], hasOwnPrompt) {
  const { metric } = view;
  const value = item.values[metric.at][side.at];
  return element("div", "side",
    element("h3", "", element("bdi", "", side.label), " ", metric.name && value !== null && fact(metric.name, figure(value))),
    hasOwnPrompt && promptBlock(view, item, first),
    answer(view, item, first, side),
    others.length && element("details", "", element("summary", "", counted(others.length, "more sample")),
      others.map((sample) => answer(view, item, sample, side))));
}

function answer(view, item, sample, side) {
  const { task, metric } = view;
  const verdict = sample.verdicts[metric.at];
  const isWhole = plainText(task, verdict.extracted).length > LONGEST_FACT &&
    plainText(task, verdict.extracted).trim() === plainText(task, sample.answer).trim();
  const [extracted, longExtracted] = isWhole
    ? [fact("extracted", "the whole answer")] : labelled(view, "extracted", verdict.extracted);
  const details = task.details.map((name, at) => [name.replaceAll("_", " "), sample.details[at]]);
  const figures = details.filter(([, value]) => value !== null && !Array.isArray(value));
  const why = details.filter(([, value]) => Array.isArray(value)).map(([name, places]) => entry(view, name, places));
  const hasChoices = item.choices.length > 0 && item.choices.length === sample.logprobs.length;
  const facts = element("div", "facts",
    side.members.length > 1 && element("b", "", element("bdi", "", task.sides[sample.model].label)),
    badges(verdict),
    task.samples[sample.model] > task.allItems && fact("sample", String(sample.index)),
    extracted,
    verdict.score !== null && fact("score", figure(verdict.score)),
    verdict.rule && fact("rule", plainText(task, verdict.rule)),
    !hasChoices && sample.logprobs.length && fact("log-probability", logText(sum(sample.logprobs.map(logValue)))),
    figures.map(([name, value]) => fact(name, typeof value === "boolean" ? String(value) : figure(value))),
    task.metrics.filter(({ at }) => sample.verdicts[at].outcomes !== verdict.outcomes)
      .map(({ name, at }) => fact(`by ${name}`, outcomesOf(sample.verdicts[at]).map(({ words }) => words).join(", "))));
  return element("div", "answer", facts, responseBlocks(view, sample),
    hasChoices && choicesTable(view, item, sample, verdict),
    (why.length || longExtracted) && element("dl", "", why, longExtracted));
}

const outcomesOf = (verdict) => knownOutcomes().filter(({ bit }) => verdict.outcomes & bit);
const badges = (verdict) => outcomesOf(verdict).map(({ name, words }) => element("span", `badge ${name}`, words));
const fact = (name, value) => element("span", "fact", element("small", "", name), " ", element("bdi", "", value));
const entry = (view, name, places) => [element("dt", "", name), element("dd", "", block(view, "", places))];

// Return a short text as [fact], and a long one as [null, entry of a list].
function labelled(view, name, places) {
  const text = plainText(view.task, places);
  if (text.length > LONGEST_FACT || text.includes("\n")) return [null, entry(view, name, places)];
  return [text && fact(name, textNodes(view, places))];
}

const logValue = (logprob) => logprob ?? -Infinity;
const logText = (logprob) => (Number.isFinite(logprob) ? logprob.toFixed(2) : "−∞");

// A choice's probability is its share of the likelihood of all the choices.
function choicesTable(view, item, sample, verdict) {
  const logprobs = sample.logprobs.map(logValue);
  const weights = logprobs.map((logprob) => Math.exp(logprob - Math.max(...logprobs)) || 0);
  const targets = plainText(view.task, item.target).split(/\W+/);
  const rows = item.choices.map((choice, at) => {
    const letter = at < 26 ? String.fromCharCode(65 + at) : String(at + 1);
    const share = (100 * weights[at]) / (sum(weights) || 1);
    const probability = element("td", "probability", share > 0 && share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`);
    probability.style.setProperty("--share", `${share}%`);
    const picked = logprobs[at] === Math.max(...logprobs) ? "picked" : `picked by ${view.metric.name}`;
    const tags = [plainText(view.task, verdict.extracted) === letter && picked, targets.includes(letter) && "target"];
    const text = element("td", "text", element("bdi", "", textNodes(view, choice)),
      tags.map((tag) => tag && [" ", element("small", tag === "target" ? "tag target" : "tag", tag)]));
    return element("tr", "", element("th", "", letter), text, probability, element("td", "", logText(logprobs[at])));
  });
  const titles = ["", "choice", "probability", "log"].map((title, at) => element("th", at < 2 && "text", title));
  return element("table", "choices", element("thead", "", element("tr", "", titles)), element("tbody", "", rows));
}
