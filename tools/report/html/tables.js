
const FIRST_ROWS = 12;
const UNBROKEN_LENGTH = 28;
const byWords = new Intl.Collator("en", { numeric: true }).compare;

// A column is [title, key, format]. One without a format holds words.
function tableCell(value, format) {
  if (value == null) return element("td", format ? "" : "words", DASH);
  if (format) return element("td", "", format(value));
  return element("td", value.length > UNBROKEN_LENGTH ? "words long" : "words", element("bdi", "", plain(value)));
}

function compareRows([, key, format], isDescending) {
  return ({ [key]: a }, { [key]: b }) => {
    if (a == null || b == null) return (a == null) - (b == null);
    return (format ? a - b : byWords(a, b)) * (isDescending ? -1 : 1);
  };
}

// A column of words is left out if it has none, but one of figures shows that they were not measured.
// The rows start in descending order of `firstKey`.
function sortableTable(rows, allColumns, firstKey) {
  const columns = allColumns.filter(([, key, format]) =>
    rows.some((row) => (format ? row[key] !== undefined : (row[key] ?? "") !== "")));
  const body = element("tbody");
  const more = element("button", "more");
  let sorted = rows;
  let limit = FIRST_ROWS;

  function show() {
    body.replaceChildren(
      ...sorted.slice(0, limit).map((row) => {
        const cells = columns.map(([, key, format]) => tableCell(row[key], format));
        return element("tr", culprits.has(row.rank) || row.over_limit ? "culprit" : "", ...cells);
      }),
    );
    more.hidden = limit >= rows.length;
    more.textContent = `Show more (${grouped(limit)} of ${grouped(rows.length)})`;
  }

  function sort(index, isDescending) {
    headers.forEach((header) => header.removeAttribute("aria-sort"));
    headers[index].setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    sorted = [...rows].sort(compareRows(columns[index], isDescending));
    show();
  }

  const headers = columns.map(([title, , format], index) => {
    const header = element("th", format ? "" : "words", element("button", "", title));
    header.scope = "col";
    header.addEventListener("click", () => {
      const order = header.getAttribute("aria-sort");
      sort(index, order ? order === "ascending" : Boolean(format) && format !== String);
    });
    return header;
  });
  more.addEventListener("click", () => {
    limit = Math.min(limit * 10, limit + 2000);
    show();
  });

  const first = columns.findIndex(([, key]) => key === firstKey);
  if (first < 0) show();
  else sort(first, true);
  const table = element("table", "", element("thead", "", element("tr", "", ...headers)), body);
  return element("div", "", element("div", "scroll", table), more);
}

function addTable(id, className, title, note, rows, columns, firstKey) {
  if (rows?.length) addSection(id, className, title, note, sortableTable(rows, columns, firstKey));
}
