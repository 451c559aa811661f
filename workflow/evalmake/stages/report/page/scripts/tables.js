// What tables do beyond their styles: sort, tell whether they fit, and come apart for printing.
"use strict";

const COLUMNS_ON_PAPER = 6; // besides the rows' names

// Mark each frame as `fits` or `wide`, and say what it hides, now and whenever its size changes.
function watchFrame(frame) {
  const table = frame.firstElementChild;
  const hint = Object.assign(document.createElement("p"), { className: "overflow", hidden: true });
  frame.after(hint);
  new ResizeObserver(() => requestAnimationFrame(() => {
    const fits = table.offsetWidth <= frame.offsetWidth + 1;
    frame.classList.toggle("fits", fits);
    frame.classList.toggle("wide", !fits);
    const hidden = [
      !fits && `→ ${table.rows[0].cells.length - 1} columns`,
      frame.scrollHeight > frame.clientHeight + 1 && `↓ ${table.tBodies[0].rows.length} rows`,
    ].filter(Boolean);
    hint.textContent = `Scroll for all: ${hidden.join(", ")}`;
    hint.hidden = !hidden.length;
  })).observe(frame);
}

// Make each heading a button that puts its column's best row first. A second press undoes that.
function makeSortable(table) {
  const rows = [...table.tBodies[0].rows];
  const headings = [...table.tHead.rows[0].cells];
  for (const heading of headings.filter((each) => each.dataset.best)) {
    const title = heading.querySelector(".title");
    const button = Object.assign(document.createElement("button"), { title: "Sort by this column" });
    button.append(...title.childNodes);
    title.append(button);
    button.addEventListener("click", () => {
      const wasSorted = heading.hasAttribute("aria-sort");
      const sign = heading.dataset.best === "least" ? 1 : -1;
      const rank = (row) => sign * (row.cells[heading.cellIndex].dataset.value ?? sign * Infinity);
      for (const each of headings) each.removeAttribute("aria-sort");
      if (!wasSorted) heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      table.tBodies[0].append(...(wasSorted ? rows : [...rows].sort((a, b) => rank(a) - rank(b) || 0)));
    });
  }
}

// Return copies of a table that each have the rows' names and some of the other columns.
function paperParts(table) {
  const columns = table.tHead.rows[0].cells.length - 1;
  const count = Math.ceil(columns / COLUMNS_ON_PAPER);
  const size = Math.ceil(columns / count);
  return Array.from({ length: count }, (_, number) => {
    const part = table.cloneNode(true);
    for (const row of part.rows) {
      const [name, ...cells] = row.cells;
      row.replaceChildren(name, ...cells.slice(number * size, (number + 1) * size));
    }
    return part;
  });
}

// Cut up wide tables, and unfold all but the details that are marked `reference`.
function prepareToPrint() {
  const folded = [...document.querySelectorAll("details:not([open], .reference, #samples *)")];
  for (const details of folded) details.open = true;
  const copies = [...document.querySelectorAll(".scroll > table.many")].map((table) => {
    const copy = Object.assign(document.createElement("div"), { className: "on-paper" });
    copy.append(...paperParts(table));
    table.parentElement.after(copy);
    return copy;
  });
  addEventListener("afterprint", () => {
    for (const details of folded) details.open = false;
    for (const copy of copies) copy.remove();
  }, { once: true });
}

document.querySelectorAll(".scroll").forEach(watchFrame);
document.querySelectorAll("table.overview").forEach(makeSortable);
addEventListener("beforeprint", prepareToPrint);
