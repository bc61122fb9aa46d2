// Every table sorts by any column and, on a phone, turns into cards. A long one has a filter.
const byWords = new Intl.Collator("en", { numeric: true });
const FEWEST_FILTERED = 5;

function numberIn(text) {
  const match = text.replaceAll(",", "").match(/(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)( hours)?/);
  return match ? Number(match[1]) * (match[2] ? 60 : 1) : null;
}

function sortBy(head) {
  const body = head.closest("table").tBodies[0];
  const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of head.parentElement.cells) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const rows = [...body.rows].map((row) => {
    const text = row.cells[head.cellIndex]?.textContent.trim() ?? "";
    return { row, text, number: head.classList.contains("n") ? numberIn(text) : null };
  });
  // Cells with no number go last, whichever way the rest run.
  rows.sort((a, b) => (a.number === null) - (b.number === null) || sign * (a.number - b.number || byWords.compare(a.text, b.text)));
  body.append(...rows.map((each) => each.row));
}

function addFilter(place, items) {
  const box = Object.assign(document.createElement("p"), { className: "filter" });
  const input = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter", ariaLabel: "Filter the rows below" });
  const status = Object.assign(document.createElement("span"), { className: "muted", role: "status" });
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const item of items) {
      const text = (item.cells ? [...item.cells] : [item]).map((each) => each.textContent).join(" ").toLowerCase();
      item.hidden = !words.every((word) => text.includes(word));
    }
    const shown = items.filter((item) => !item.hidden).length;
    status.textContent = words.length ? `${shown} of ${items.length} match “${input.value}”` : "";
  });
  box.append(input, status);
  place.before(box);
}

for (const table of document.querySelectorAll("table")) {
  const rows = [...(table.tBodies[0]?.rows ?? [])];
  if (!table.tHead) continue;
  const heads = [...table.tHead.rows[0].cells];
  const labels = heads.map((head) => head.textContent.trim());
  const title = labels[0] === "#" ? 1 : 0; // the column that names a row
  table.classList.add("cards");
  for (const row of rows) {
    for (const cell of row.cells) {
      if (cell.cellIndex > title || (!title && cell.matches(".n"))) cell.dataset.label = labels[cell.cellIndex];
    }
  }
  for (const head of rows.length > 1 ? heads : []) {
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.append(...head.childNodes);
    head.append(button);
  }
  if (rows.length >= FEWEST_FILTERED && !table.matches(".steps")) addFilter(table.closest(".scroll") ?? table, rows);
}
document.addEventListener("click", (event) => {
  const head = event.target.closest("thead th:has(button)");
  if (head) sortBy(head);
});
