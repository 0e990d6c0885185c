
// What the pages of diff and scaling share.

const factor = orDash((value) => value.toFixed(2));
const RUN_PARTS = [
  ["compute", "compute", "compute_ns"],
  ["transfer", "transfer", "transfer_ns"],
  ["memory", "I/O", "io_ns"],
  ["idle", "unmatched", "unmatched_ns"],
  ["wait", "waiting", "wait_ns"],
];

// More time is worse.
const signed = (format) => (value) =>
  element("span", value > 0 ? "worse" : value < 0 ? "better" : "", (value > 0 ? "+" : "") + format(value));

function addTitle(command, facts) {
  document.title = [`rankweave ${command}`, ...facts.map(plain)].join(" \u00b7 ");
  document.querySelector("main").append(element("header", "", element("strong", "", `rankweave ${command}`),
    ...facts.flatMap((fact, index) => [index ? " \u00b7 " : null, element("bdi", "", plain(fact))])));
}

function addAnswer(tone, title, figures, breaches = []) {
  const [headline, ...rest] = report.text.split(/(?<=\.) /);
  const remarks = [...breaches.map((text) => element("li", "breach", `${plain(text)}.`)),
    ...report.notes.map((text) => element("li", "", ...withCode(text)))];
  addSection("verdict", tone, title, null, element("h1", "", headline),
    ...(rest.length ? [element("p", "reasons", rest.join(" "))] : []), figureList(figures),
    ...(remarks.length ? [element("ul", "", ...remarks)] : []));
}

// A bar is a run with a `label`. It shows how the mean time of a rank divides.
function addTimeBars(className, title, note, bars) {
  const parts = RUN_PARTS.filter(([, , key]) => bars.some((bar) => bar[key]));
  if (!parts.length) return;
  const panel = barPanel("", 1, bars, parts.map(([colour, name, key]) => [colour, name, (bar) => bar[key]]));
  const rowHeight = 30;
  const bottom = bars.length * rowHeight;
  const canvas = chart(title, bottom + 24, (pen, width) => {
    const left = largest(bars, (bar) => pen.measure(bar.label)) + 14;
    bars.forEach((bar, row) => {
      pen.text("text", bar.label, left - 12, (row + 0.5) * rowHeight, "right");
      panel.draw(pen, bar, left, row * rowHeight + 3, width - left - 8, rowHeight - 6);
    });
    drawTimeAxis(pen, panel, left, bottom + 2, width - left - 8);
    return (x, y) => {
      const bar = bars[Math.floor(y / rowHeight)];
      return bar && [`${bar.label}: ${bar.input}`, ...panel.lines(bar)];
    };
  });
  addSection("bars", className, title, note, canvas,
    element("div", "legend", ...parts.map(([colour, name]) => swatch(colour, name))));
}

function addVerdicts(runs) {
  addTable("runs", "", "What the report says of each", null, runs,
    [["Run", "label"], ["Input", "input"], ["Verdict", "verdict"]]);
}
