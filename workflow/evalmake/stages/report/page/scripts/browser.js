// The sample browser: it shows a page of what the filters find, and answers the reader.

const PAGE_SIZE = 10;
const pagers = () => [byId("pager-top"), byId("pager-bottom")];
const fill = (id, ...children) => byId(id).replaceChildren(...element("div", "", children).childNodes);

let shown = null; // { view, found, page }

function browse(wanted) {
  const view = applyFilters(wanted);
  const leftOut = leftOutText(view);
  shown = { view, found: findMatches(view) };
  fill("protocol-line", protocolText(view));
  fill("left-out", leftOut);
  byId("left-out").hidden = !leftOut;
  showPage(Number(wanted.page));
}

function showPage(number) {
  const { view, found } = shown;
  const pages = Math.max(1, Math.ceil(found.length / PAGE_SIZE));
  const page = (shown.page = Math.min(Math.max(1, Math.floor(number) || 1), pages));
  const first = (page - 1) * PAGE_SIZE;
  const own = found.slice(first, first + PAGE_SIZE);
  fill("cards", own.map((match) => card(view, match)));
  fill("found", foundText(view, found.length, first, first + own.length));
  revealHits(byId("cards"));
  for (const pager of pagers()) {
    const [previous, next] = pager.querySelectorAll("button");
    previous.disabled = page === 1;
    next.disabled = page === pages;
    Object.assign(pager.querySelector("input"), { max: pages, value: page });
    pager.querySelector("span").textContent = count(pages);
    pager.hidden = pages === 1;
  }
}

const saveAddress = () => history.replaceState(null, "", address({ page: String(shown.page) }));

function changeFilter({ target }) {
  const wanted = readForm();
  if (target.name === "task") Object.assign(wanted, { metric: "", subject: "", id: "", scope: "", direction: "" });
  if (wanted.other === wanted.model || wanted.model === "*") wanted.other = "";
  browse(wanted);
  saveAddress();
}

// Turning the page at the bottom goes back to the top of the list, and so does the keyboard.
function turnPage(number, control) {
  showPage(number);
  saveAddress();
  if (control.closest("#pager-bottom")) goTo(byId("list"));
  else if (control.disabled) byId("list").focus({ preventScroll: true });
}

function goTo(target) {
  target.scrollIntoView();
  target.focus({ preventScroll: true });
}

function followAddress() {
  if (!location.hash.startsWith(ADDRESS)) return;
  browse(readAddress());
  goTo(byId("samples"));
}

function startBrowser() {
  byId("filters").addEventListener("input", changeFilter);
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  for (const pager of pagers()) {
    pager.addEventListener("change", ({ target }) => turnPage(Number(target.value), target));
    pager.addEventListener("click", ({ target }) => {
      if (target.dataset.step) turnPage(shown.page + Number(target.dataset.step), target);
    });
  }
  addEventListener("hashchange", followAddress);
  // A link to the address that is already there raises no `hashchange`.
  addEventListener("click", ({ target }) => {
    if (target.closest("a")?.hash === location.hash) followAddress();
  });
  if (location.hash.startsWith(ADDRESS)) followAddress();
  else browse({});
}

if (byId("filters")) startBrowser();
