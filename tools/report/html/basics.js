"use strict";
// Names come from users' programs. They reach the page only as text nodes and canvas text.

const report = JSON.parse(document.getElementById("report").textContent);
const findings = (report.findings ?? []).map((finding, index) => ({ ...finding, number: index + 1 }));
const phases = report.phases ?? [];
const culprits = new Set(report.verdict?.culprit_ranks);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child != null));
  return made;
}

function scaled(amount, units) {
  let unit = 0;
  for (; Math.abs(amount) >= 999.5 && unit < units.length - 1; unit++) amount /= 1000;
  const size = Math.abs(amount);
  return `${amount.toFixed(!unit || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

// What was not measured is null, and must never look like 0.
const DASH = "\u2013";
const orDash = (format) => (value) => (value == null ? DASH : format(value));

const TIME_UNITS = ["ns", "\u00b5s", "ms", "s"];
const duration = orDash((ns) => (ns ? scaled(ns, TIME_UNITS) : "0"));
const byteSize = orDash((bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB"]));
const percent = orDash((share) =>
  (share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(share && Math.abs(share) < 0.0995 ? 1 : 0)}%`));

// A time of the trace, with enough digits to tell apart two that differ by `step_ns`. All that are
// up to `latest_ns` get the same unit.
function moment(ns, step_ns, latest_ns) {
  const unit = Math.min(Math.floor(Math.log10(Math.max(latest_ns, 1)) / 3), TIME_UNITS.length - 1);
  const decimals = Math.max(3 * unit - Math.floor(Math.log10(Math.max(step_ns, 1))), 0);
  return `${(ns / 1000 ** unit).toFixed(decimals)} ${TIME_UNITS[unit]}`;
}

const judgedStart_ns = report.start_ns ?? 0;
const judgedEnd_ns = report.end_ns ?? judgedStart_ns + report.elapsed_ns;
const momentOfRun = orDash((ns) => moment(ns, (judgedEnd_ns - judgedStart_ns) / 200, judgedEnd_ns));
const stretch = ({ from_ns, to_ns }) => `${momentOfRun(from_ns)} to ${momentOfRun(to_ns)}`;
const grouped = new Intl.NumberFormat("en").format;
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const largest = (items, value) => items.reduce((most, item) => Math.max(most, value(item) ?? 0), 0);
const rankName = (rank) => `rank ${rank.rank} ${rank.label ?? ""}`.trim();

// Such as "0-3, 8", of ranks in order.
function rankRuns(ranks) {
  const runs = [];
  for (const rank of ranks) {
    if (runs.at(-1)?.[1] === rank - 1) runs.at(-1)[1] = rank;
    else runs.push([rank, rank]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}${DASH}${last}`)).join(", ");
}

// Controls of the writing direction would reorder the text around a name.
const plain = (text) => String(text).replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");

// Sentences have regions and functions between backticks.
function withCode(text) {
  const parts = plain(text).split("`");
  return parts.length % 2 ? parts.map((part, index) => (index % 2 ? element("code", "", part) : part)) : [plain(text)];
}

function addSection(id, className, title, note, ...content) {
  const section = element("section", className, element("h2", "", title));
  section.id = id;
  section.append(...(note ? [element("p", "note", note)] : []), ...content);
  document.querySelector("main").append(section);
  return section;
}
// A figure is [title, text].
function figureList(figures) {
  return element("dl", "", ...figures.map(([title, text]) =>
    element("div", "", element("dt", "", title), element("dd", "", element("bdi", "", text)))));
}
