// The table of jobs: it sorts, filters, and opens a row to show that job's findings and request.

/** A browser lays out thousands of rows slowly, so they are added this many at a time. */
const JOBS_AT_ONCE = 100;
const ANY_FAILURE = "failed, in any way";

/** @param {Cell} cell */
function cellText(cell) {
  return typeof cell === "string" ? cell : cell[0];
}

/**
 * Sorts a column of text as people would: "job9" comes before "job10".
 * @param {string[]} texts
 */
function rankTexts(texts) {
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const ranks = new Map([...new Set(texts)].sort(compare).map((text, rank) => [text, rank]));
  return texts.map((text) => (text ? Number(ranks.get(text)) : NaN));
}

/**
 * The columns that any job has, and then the findings, which sort by how grave they are.
 * @param {JobList} list
 * @returns {JobColumn[]}
 */
function jobColumns({ columns, jobs }) {
  const weights = { error: 1e4, warning: 1e2, note: 1 };
  const plain = columns.map(([heading, filter], index) => {
    const cells = jobs.map((job) => job.cells[index]);
    const isNumber = cells.some((cell) => typeof cell !== "string");
    const isResult = index === columns.length - 1;
    return {
      heading,
      filter,
      isNumber,
      fallsFirst: isNumber,
      isEmpty: cells.every((cell) => cell === ""),
      keys: () => (isNumber ? cells.map((cell) => (cell ? Number(cell[1]) : NaN))
        : rankTexts(cells.map(cellText))),
      values: (/** @type {Job} */ job) =>
        [cellText(job.cells[index]), ...(isResult && job.failed ? [ANY_FAILURE] : [])],
      fill: (/** @type {HTMLElement} */ cell, /** @type {Job} */ job) => {
        addElement(cell, index === 0 ? "button" : "span", isResult && job.failed ? "amiss" : "",
          cellText(job.cells[index]));
      },
    };
  });
  return [...plain.filter(({ isEmpty }) => !isEmpty), {
    heading: "Findings",
    filter: "All findings",
    isNumber: false,
    fallsFirst: true,
    keys: () => jobs.map(({ findings }) =>
      findings.reduce((sum, [, severity]) => sum + weights[severity], 0)),
    values: ({ findings }) => findings.map(([title]) => title),
    fill: (cell, { findings }) => findings.forEach(([title, severity]) => {
      addElement(cell, "span", `tag ${severity}`, title);
      cell.append(" ");
    }),
  }];
}

/**
 * @param {HTMLElement} parent
 * @param {Job} job
 */
function addJobDetails(parent, { findings, request, reasons, facts }) {
  /** @type {(line: [string, string]) => void} */
  const addLine = ([label, text]) => {
    const line = addElement(parent, "p", "line");
    addElement(line, "span", "", label);
    addElement(line, "span", "", text);
  };
  for (const [, severity, text, remedy, note] of findings) {
    const finding = addElement(parent, "div", `finding ${severity}`);
    const sentence = addElement(finding, "p");
    addElement(sentence, "strong", "", `${severity}.`);
    sentence.append(` ${text}`);
    addElement(finding, "p", "remedy", remedy);
    linkAddresses(addElement(finding, "p", "site", note));
  }
  if (request) {
    const line = addElement(parent, "div", "request");
    addElement(line, "h2", "", request[0]);
    addCopyButton(addElement(line, "code", "", request[1]));
  }
  [...reasons, ...facts].forEach(addLine);
}

/**
 * @param {HTMLElement} body
 * @param {JobColumn[]} columns
 * @param {Job} job
 */
function addJobRow(body, columns, job) {
  const row = addElement(body, "tr", "job");
  for (const { isNumber, fill } of columns) {
    fill(addElement(row, "td", isNumber ? "right" : ""), job);
  }
  const button = /** @type {HTMLElement} */ (row.querySelector("button"));
  const details = document.createElement("tr");
  const show = () => {
    button.setAttribute("aria-expanded", String(Boolean(job.isOpen)));
    if (job.isOpen && details.children.length === 0) {
      const cell = addElement(details, "td", "details");
      cell.setAttribute("colspan", String(columns.length));
      addJobDetails(addElement(cell, "div"), job);
      row.after(details);
    }
    details.hidden = !job.isOpen;
  };
  row.onclick = ({ target }) => {
    // A drag that selects a cell's text is no wish to open the row.
    if (target === button || !String(getSelection())) {
      job.isOpen = !job.isOpen;
      show();
    }
  };
  show();
}

/**
 * A choice among the values of a column, each with its count of jobs.
 * @param {JobColumn} column
 * @param {Job[]} jobs
 * @returns {(job: Job) => boolean}
 */
function addJobFilter({ heading, filter, values }, jobs) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  jobs.flatMap(values).filter(Boolean)
    .forEach((value) => counts.set(value, (counts.get(value) || 0) + 1));
  const choices = [...counts.keys()].sort(new Intl.Collator(undefined, { numeric: true }).compare);
  const select = document.createElement("select");
  select.setAttribute("aria-label", heading);
  select.add(new Option(filter, ""));
  choices.forEach((value) => select.add(new Option(`${value} (${counts.get(value)})`, value)));
  select.hidden = choices.length === 0;
  byId("job-search").before(select);
  return (job) => !select.value || values(job).includes(select.value);
}

/** @param {JobList} list */
function showJobs(list) {
  const { jobs } = list;
  const columns = jobColumns(list);
  const search = /** @type {HTMLInputElement} */ (byId("job-search"));
  const filters = columns.filter(({ filter }) => filter)
    .map((column) => addJobFilter(column, jobs));
  const order = jobs.map((_, index) => index);
  /** @type {number[]} */
  let chosen = [];
  let shown = 0;

  /** @param {Job} job */
  const textOf = (job) => {
    job.text = job.text || [job.cells.map(cellText), job.findings, job.request,
      job.facts.map(([, text]) => text)].flat(2).join("\n").toLowerCase();
    return job.text;
  };
  /** @param {number} count */
  const showMore = (count) => {
    chosen.slice(shown, shown + count)
      .forEach((index) => addJobRow(byId("job-rows"), columns, jobs[index]));
    shown = Math.min(shown + count, chosen.length);
    byId("more-jobs").hidden = shown === chosen.length;
    byId("more-jobs").textContent = `Show more: ${chosen.length - shown} left`;
  };
  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    chosen = order.filter((index) => filters.every((fits) => fits(jobs[index])) &&
      words.every((word) => textOf(jobs[index]).includes(word)));
    byId("job-count").textContent = `${chosen.length} of ${jobs.length}`;
    byId("job-rows").textContent = "";
    shown = 0;
    showMore(JOBS_AT_ONCE);
  };

  for (const column of columns) {
    const heading = addElement(byId("job-headings"), "th", column.isNumber ? "right" : "");
    // A heading wraps at its blanks, and not at a hyphen.
    addElement(heading, "button", "", column.heading.replace("-", "\u2011")).onclick = () => {
      const before = heading.getAttribute("aria-sort");
      const falls = before ? before === "ascending" : column.fallsFirst;
      document.querySelectorAll("[aria-sort]")
        .forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", falls ? "descending" : "ascending");
      // What is not known comes last either way.
      const keys = column.keys().map((key) => (Number.isNaN(key) ? Number.MAX_VALUE
        : falls ? -key : key));
      order.sort((a, b) => keys[a] - keys[b]);
      update();
    };
  }
  byId("job-filters").oninput = update;
  byId("more-jobs").onclick = () => showMore(JOBS_AT_ONCE);
  new IntersectionObserver((changes) => {
    if (changes.some(({ isIntersecting }) => isIntersecting)) {
      showMore(JOBS_AT_ONCE);
    }
  }, { root: byId("job-table") }).observe(byId("more-jobs"));
  byId("jobs").hidden = false;
  update();
}
