// Finding the samples, or the pairs of models' answers, that a view's filters let through.

// Return a pattern for the text as it is typed, in any case, or null if there is none.
function searchPattern(query) {
  return query ? new RegExp(query.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "giu") : null;
}

// Return the texts of a sample that a search covers.
function searched(scope, item, sample) {
  if (scope === "responses") return [sample.reasoning, sample.answer];
  if (scope === "prompts") return [sample.prompt];
  const extracted = sample.verdicts.map((verdict) => verdict.extracted);
  const why = sample.details.filter(Array.isArray);
  return [sample.prompt, sample.reasoning, sample.answer, item.target, ...item.choices, ...extracted, ...why];
}

function sampleTests({ task, metric, outcome, query, scope, id }) {
  const pattern = id ? null : searchPattern(query);
  const known = [];
  const holds = (places) =>
    places?.some((place) => !isGap(place) && (known[place] ??= task.texts[place].search(pattern) >= 0));
  return {
    hasOutcome: (sample) => !outcome || Boolean(sample.verdicts[metric.at].outcomes & outcome.bit),
    hasText: (item, sample) => !pattern || searched(scope, item, sample).some(holds),
  };
}

// Return a list of { item, sample }, or of { item, sides } if two models are compared.
function findMatches(view) {
  const { task, subject, id } = view;
  const items = task.items.filter((item) => (
    id ? item.id === id : !subject || plainText(task, item.subject) === subject));
  return (view.right ? findPairs : findSamples)(view, items, sampleTests(view));
}

function findSamples({ left }, items, { hasOutcome, hasText }) {
  return items.flatMap((item) => samplesOf(item, left)
    .filter((sample) => hasOutcome(sample) && hasText(item, sample))
    .map((sample) => ({ item, sample })));
}

// The outcome is asked of the left model, and the text of either. The widest gaps come first.
function findPairs({ metric, left, right, direction, id }, items, { hasOutcome, hasText }) {
  const lead = (item) => {
    const [own, other] = [left, right].map((side) => item.values[metric.at][side.at]);
    if (own === null || other === null) return 0;
    return metric.name ? metric.sign * (own - other) : Number(own !== other);
  };
  const isWanted = {
    differ: (gap) => gap !== 0, ahead: (gap) => gap > 0, behind: (gap) => gap < 0, all: () => true,
  }[id ? "all" : direction];
  // A side begins with a sample that the filters ask for, and then one that shows the gap.
  const ordered = (item, side, gap) => {
    const ranks = (sample) => [
      side === left && hasOutcome(sample), hasText(item, sample),
      Math.sign(gap) * (sample.verdicts[metric.at].score ?? 0),
    ];
    const ranked = samplesOf(item, side).map((sample) => [ranks(sample), sample]);
    ranked.sort(([first], [second]) => second.map((rank, at) => rank - first[at]).find(Boolean) ?? 0);
    return ranked.map(([, sample]) => sample);
  };
  return items
    .filter((item) => isWanted(lead(item)) && samplesOf(item, left).some(hasOutcome))
    .filter((item) => [...samplesOf(item, left).filter(hasOutcome), ...samplesOf(item, right)]
      .some((sample) => hasText(item, sample)))
    .sort((first, second) => Math.abs(lead(second)) - Math.abs(lead(first)))
    .map((item) => ({ item, sides: [ordered(item, left, lead(item)), ordered(item, right, -lead(item))] }));
}
