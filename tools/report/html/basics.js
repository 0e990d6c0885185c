"use strict";
// Names come from users' programs. They reach the page only as text nodes and canvas text.

const report = JSON.parse(document.getElementById("report").textContent);
const culprits = new Set(report.verdict.culprit_ranks);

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

const duration = (ns) => (ns ? scaled(ns, ["ns", "\u00b5s", "ms", "s"]) : "0");
const byteSize = (bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB"]);
const percent = (share) => `${(share * 100).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
const grouped = new Intl.NumberFormat("en").format;
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const largest = (items, value) => items.reduce((most, item) => Math.max(most, value(item) ?? 0), 0);
const rankName = (rank) => `rank ${rank.rank} ${rank.label ?? ""}`.trim();

// Controls of the writing direction would reorder the text around a name.
const plain = (text) => String(text).replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
const clipped = (text, length) => (text.length > length ? `${text.slice(0, length)}\u2026` : text);

function addSection(id, className, title, note, ...content) {
  const section = element("section", className, element("h2", "", title));
  section.id = id;
  section.append(...(note ? [element("p", "note", note)] : []), ...content);
  document.querySelector("main").append(section);
  return section;
}
