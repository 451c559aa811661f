// The browser's form, and the address that mirrors it: #samples?task=gsm8k&outcome=wrong

const ADDRESS = "#samples?";
const DEFAULTS = { direction: "differ", scope: "responses", page: "1" };
const named = (name, label) => ({ name, label });

const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(ADDRESS.length)));

function readForm() {
  return Object.fromEntries([...byId("filters").elements].map((field) => [field.name, field.value]));
}

// Return the address of the present view, with some filters changed. Defaults are left out.
function address(changes = {}) {
  const pairs = Object.entries({ ...readForm(), ...changes }).filter(([name, value]) => (
    value && value !== DEFAULTS[name] && (name in changes || !byId("filters").elements[name].parentElement.hidden)));
  return ADDRESS + new URLSearchParams(pairs);
}

// Fill the form from the wanted filters, and return what they mean. `unknown` lists the names
// that this page does not have, as in a link to another run's page.
function applyFilters(wanted) {
  const unknown = [];
  const choose = (name, choices, isShown = choices.length > 1) => {
    const chosen = choices.find((choice) => choice.name === wanted[name]) ?? choices[0];
    if (wanted[name] && wanted[name] !== chosen.name) unknown.push([name, wanted[name]]);
    offer(byId(name), choices, chosen, isShown);
    return chosen;
  };
  const tasks = [...byId("task").options].map((option) => named(option.value, option.text));
  const task = readTask(choose("task", tasks, true).name);
  const metric = choose("metric", task.metrics.map((each) => ({ ...each, label: each.name })), Boolean(task.metrics[0].name));
  const everyone = { ...named("*", "all models"), members: [...task.samples.keys()] };
  const left = choose("model", task.samples.length > 1 ? [...task.sides, everyone] : task.sides, true);
  const others = left === everyone ? [] : task.sides.filter((side) => side !== left);
  const other = choose("other", [named("", "nothing"), ...others]);
  const right = other.name ? other : null;
  const direction = choose("direction", directions(metric), Boolean(right)).name;
  const outcome = choose("outcome", outcomeChoices(task, metric, left, wanted.outcome));
  const subject = choose("subject", [named("", "any"), ...task.subjects.map((each) => named(each, each))]).name;
  const scopes = task.hasResponses ? ["responses", "prompts", "everything"] : ["everything"];
  const scope = choose("scope", scopes.map((each) => named(each, each))).name;
  const [query, id] = [["search", wanted.search], ["item", wanted.id]].map(([field, text = ""]) => {
    if (byId(field).value !== text) byId(field).value = text;
    return text.trim();
  });
  // An id goes to its item, whatever the filters that narrow a list.
  for (const field of ["direction", "outcome", "subject", "scope"]) byId(field).disabled = Boolean(id);
  const view = { task, metric, left, right, direction, subject, scope, query, id, unknown };
  return { ...view, outcome: outcome.name && !id ? outcome : null };
}

function directions(metric) {
  const leads = [named("ahead", "the first is better"), named("behind", "the second is better")];
  return [named("differ", "they disagree"), ...(metric.name ? leads : []), named("all", "they agree or not")];
}

// Offer the outcomes that some sample has, with how many have each, and keep the chosen one.
function outcomeChoices(task, metric, side, chosen) {
  const own = knownOutcomes()
    .map((outcome) => ({ ...outcome, total: allWith(outcome, metric, side) }))
    .filter(({ name, total }) => total || name === chosen)
    .map((outcome) => ({ ...outcome, label: `${outcome.words} (${count(outcome.total)})` }));
  return [named("", "any"), ...own];
}

// A list is left alone if its choices are the same, since the reader may be moving through it.
function offer(select, choices, chosen, isShown) {
  const isSame = choices.length === select.length &&
    choices.every(({ name, label }, at) => select[at].value === name && select[at].textContent === label);
  if (!isSame) select.replaceChildren(...choices.map(({ name, label }) => new Option(label, name)));
  select.value = chosen.name;
  select.parentElement.hidden = !isShown;
}
