// What the browser says above its cards: what was found, how it was run, and what is left out.

function foundText(view, found, first, last) {
  const { task, id, query, scope } = view;
  const noun = view.right ? "item" : "sample";
  const here = isPartial(view) ? " on this page" : "";
  const range = last - first < found ? `${count(first + 1)}–${count(last)} of ` : "";
  const parts = view.unknown.map(([name, value]) => `This page has no ${name} “${value}” here. `);
  if (found) parts.push(element("b", "", `${range}${counted(found, noun)}${here}.`));
  else parts.push(element("b", "", id ? `No item${here} has the id “${id}”.` : `No ${noun}s${here} match.`));
  if (id) return [parts, " ", link(address({ id: "" }), "Back to the list")];
  parts.push(" ", view.right ? disagreementText(view) : here && totalText(view));
  if (query && task.items.some((item) => item.id === query)) {
    parts.push(" ", link(address({ id: query, search: "" }), `Go to the id “${query}”`), ".");
  }
  const elsewhere = query && !found && scope !== "everything" && findMatches({ ...view, scope: "everything" }).length;
  if (elsewhere) parts.push(" ", link(address({ scope: "everything" }), `Search everything, and find ${count(elsewhere)}`), ".");
  return parts;
}

const browsed = ({ left, right }) => (right ? [left, right] : [left]);
const samplesHere = (task, side) => task.items.flatMap((item) => samplesOf(item, side));

function isPartial(view) {
  return browsed(view).some((side) => samplesHere(view.task, side).length < allSamples(view.task, side));
}

function totalText({ task, metric, left, outcome }) {
  const total = allSamples(task, left);
  if (!outcome) return `In all, there are ${count(total)}.`;
  return `In all, ${count(allWith(outcome, metric, left))} of ${counted(total, "sample")} count as ${outcome.words}.`;
}

function disagreementText({ task, metric, left, right }) {
  const leads = allLeads(metric, left, right);
  if (!leads) return "With so many models, only disagreements with the baseline are counted in full.";
  const all = `In all, they disagree on ${count(sum(leads))} of ${counted(task.allItems, "item")}`;
  if (!metric.name || !sum(leads)) return `${all}.`;
  return `${all}: the first is better on ${count(leads[0])}, and the second on ${count(leads[1])}.`;
}

// Return the words on the samples and the text that this view lacks, or null if it has them all.
function leftOutText(view) {
  const { task, left, query, scope } = view;
  const here = task.items.flatMap((item) => samplesOf(item, left).map((sample) => ({ item, sample })));
  const lacking = allSamples(task, left) - here.length;
  const clipped = task.lacksBytes && task.items.flatMap((item) => browsed(view)
    .flatMap((side) => samplesOf(item, side))
    .filter((sample) => searched(query ? scope : "everything", item, sample).some((text) => text?.some(isGap)))).length;
  if (!isPartial(view) && !clipped) return null;
  const unsearched = query ? ", and not searched" : "";
  return element("p", "",
    lacking > 0 && `${count(lacking)} of these ${counted(allSamples(task, left), "sample")} are left out of this page${unsearched}. `,
    isPartial(view) && `The page has ${count(task.items.length)} of ${counted(task.allItems, "item")}, drawn at random ` +
      "with extra turns for disagreements and faults, so counts on it are not rates. The scores use every sample. ",
    clipped && `The middle of a long text is left out${unsearched}${query ? "," : ""} in ${counted(clipped, "sample")}. `,
    settingAdvice(task), ", or run ", code(showCommand(view)));
}

function showCommand({ task, left, id, query }) {
  const quoted = (word) => (/^[\w@.,:/=+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const model = left.members.length > 1 ? "MODEL" : quoted(task.sides[left.members[0]].name);
  const option = id ? ` --id=${quoted(id)}` : query && ` --search=${quoted(query)}`;
  return `evalmake show ${model} ${quoted(task.name)}${option}`;
}

function protocolText(view) {
  const lines = browsed(view).map((side) => [...new Set(side.members.map((model) => view.task.protocols[model]))]);
  if (lines.some((own) => own.length > 1)) return ["These models were not all run alike. ", link("#protocol", "See how")];
  if (new Set(lines.flat()).size === 1) return lines[0];
  return [element("b", "", "First: "), lines[0], element("br"), element("b", "", "Second: "), lines[1]];
}
