
const ROW_LIMIT = 400;
const CELL_LIMIT = 128;
const LANE_HEIGHT = 20;
const FONT = "12px system-ui, sans-serif";
const tooltip = document.getElementById("tooltip");
const redraws = [];

function showTooltip(event, lines) {
  tooltip.hidden = !lines;
  if (!lines) return;
  tooltip.replaceChildren(...lines.map((line) => element("div", "", plain(line))));
  const place = (at, size, room) => `${Math.max(0, at + size + 20 > room ? at - size - 12 : at + 12)}px`;
  tooltip.style.left = tooltip.style.top = "0";
  const { width, height } = tooltip.getBoundingClientRect();
  tooltip.style.left = place(event.clientX, width, innerWidth);
  tooltip.style.top = place(event.clientY, height, innerHeight);
}

function penFor(canvas, width, height) {
  const context = canvas.getContext("2d");
  const theme = getComputedStyle(document.documentElement);
  const colours = {};
  const ratio = devicePixelRatio;
  const snap = (at) => Math.round(at * ratio);
  const use = (name, alpha) => {
    context.fillStyle = colours[name] ??= theme.getPropertyValue(`--${name}`);
    context.globalAlpha = alpha;
  };
  canvas.width = snap(width);
  canvas.height = snap(height);
  context.font = FONT;
  context.textBaseline = "middle";
  return {
    box(colour, x, y, w, h, alpha = 1) {
      use(colour, alpha);
      context.fillRect(snap(x), snap(y), snap(x + w) - snap(x), snap(y + h) - snap(y));
    },
    line(colour, points) {
      use(colour, 1);
      context.strokeStyle = context.fillStyle;
      context.lineWidth = 2 * ratio;
      context.beginPath();
      for (const [x, y] of points) context.lineTo(x * ratio, y * ratio);
      context.stroke();
    },
    text(colour, words, x, y, align = "left") {
      use(colour, 1);
      context.textAlign = align;
      context.scale(ratio, ratio);
      context.fillText(words, x, y);
      context.resetTransform();
    },
    measure: (words) => context.measureText(words).width,
  };
}

// `draw(pen, width)` returns a function that gives the tooltip's lines for a point.
function chart(description, height, draw) {
  const canvas = element("canvas");
  let linesAt = () => null;
  canvas.style.height = `${height}px`;
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", description);
  canvas.addEventListener("mousemove", (e) => showTooltip(e, linesAt(e.offsetX, e.offsetY)));
  canvas.addEventListener("mouseleave", (e) => showTooltip(e, null));
  redraws.push(() => {
    linesAt = draw(penFor(canvas, canvas.clientWidth, height), canvas.clientWidth);
  });
  return canvas;
}

// Once the page has all its sections.
function drawCharts() {
  const redraw = () => redraws.forEach((draw) => draw());
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  redraw();
}

function swatch(colour, title) {
  const mark = element("i");
  mark.style.background = `var(--${colour})`;
  return element("span", "", mark, title);
}

function ramp(colour, from, to) {
  const mark = element("i", "ramp");
  mark.style.background = `linear-gradient(90deg, var(--empty), var(--${colour}))`;
  return element("span", "", from, mark, to);
}

// A panel has a title, a weight, draw(pen, rank, x, y, width, height), lines(rank, fraction of the
// width), and `extent_ns` for its axis, which starts at `from_ns` if it has times of the trace.
function heatPanel(heat) {
  const rowOf = new Map(report.ranks.map((rank, index) => [rank, heat.waiting[index]]));
  const columns = heat.waiting[0].length;
  const from_ns = heat.from_ns ?? judgedStart_ns;
  const extent_ns = heat.column_ns * columns;
  return {
    title: "Waiting over the run",
    weight: 6,
    from_ns,
    extent_ns,
    draw(pen, rank, x, y, width, height) {
      const step = width / columns;
      pen.box("empty", x, y, width, height);
      rowOf.get(rank).forEach((waiting, column) => {
        if (waiting) pen.box("wait", x + column * step, y, step, height, Math.min(waiting / 1000, 1));
      });
      for (const finding of findings.filter((each) => each.culprit_ranks.includes(rank.rank))) {
        const [left, length] = placeOnAxis(this, finding, x, width);
        pen.box("blame", left, y + height - Math.min(height, 3), length, Math.min(height, 3));
      }
    },
    lines(rank, fraction) {
      const column = Math.floor(fraction * columns);
      const [from, to] = [column, column + 1].map((edge) =>
        moment(from_ns + edge * heat.column_ns, heat.column_ns, from_ns + extent_ns));
      const waiting = rowOf.get(rank)[column];
      return [`waits ${percent(waiting == null ? null : waiting / 1000)} of ${from} to ${to}`];
    },
  };
}

// Where a stretch of the trace lies on a panel: its left edge and its width.
function placeOnAxis(panel, { from_ns, to_ns }, x, width) {
  const at = (ns) => Math.min(Math.max((ns - panel.from_ns) / (panel.extent_ns || 1), 0), 1) * width;
  return [x + at(from_ns), Math.max(at(to_ns) - at(from_ns), 2)];
}

// Lanes lie above the first panel, on its axis. A lane has a name and bars. A bar has `from_ns`,
// `to_ns`, a colour, the tooltip's lines, and labels, of which the first that fits is drawn whole.
function phaseLane() {
  const bars = phases.map((phase) => {
    const repeats = phase.iterations > 1 ? counted(phase.iterations, "iteration") : "once";
    const region = phase.region == null ? [] : [plain(phase.region)];
    return { ...phase, colour: "idle", ink: "text", labels: [[...region, repeats].join(", "), repeats],
      lines: [["phase", ...region].join(" "), `${stretch(phase)}, ${repeats}`] };
  });
  return { name: "phases", bars };
}

function findingLane(finding) {
  const ranks = finding.culprit_ranks;
  const subject = ranks.length ? `rank${ranks.length > 1 ? "s" : ""} ${rankRuns(ranks)}` : finding.kind;
  const whole = finding.region == null ? subject : `${subject} in ${plain(finding.region)}`;
  const bar = { ...finding, colour: ranks.length ? "blame" : "faint", ink: "card", labels: [whole, subject],
    lines: [`finding ${finding.number}: ${whole}`, stretch(finding), `saving: ${percent(finding.saving)}`] };
  return { name: `finding ${finding.number}`, bars: [bar] };
}

function drawLane(pen, lane, panel, x, y, width) {
  pen.text("faint", lane.name, x - 12, y + LANE_HEIGHT / 2, "right");
  for (const bar of lane.bars) {
    const [left, length] = placeOnAxis(panel, bar, x, width);
    const label = bar.labels.find((words) => pen.measure(words) + 10 <= length);
    pen.box(bar.colour, left, y + 1, Math.max(length - 1, 1), LANE_HEIGHT - 2);
    if (label) pen.text(bar.ink, label, left + 5, y + LANE_HEIGHT / 2);
  }
}

// A part is [colour, title, function from a rank to its time, or to null].
function barPanel(title, weight, ranks, parts) {
  const extent_ns = largest(ranks, (rank) => parts.reduce((sum, part) => sum + (part[2](rank) ?? 0), 0));
  return {
    title,
    weight,
    extent_ns,
    draw(pen, rank, x, y, width, height) {
      if (height >= 10 && parts.every(([, , time]) => time(rank) == null)) pen.text("faint", DASH, x, y + height / 2);
      for (const [colour, , time] of parts) {
        const length = ((time(rank) ?? 0) / (extent_ns || 1)) * width;
        pen.box(colour, x, y, length, height);
        x += length;
      }
    },
    lines: (rank) => parts.map(([, name, time]) => `${name}: ${duration(time(rank))}`),
  };
}

// Where a row stands for several ranks, it shows the one that matters most.
function rowsFor(ranks) {
  const size = Math.ceil(ranks.length / ROW_LIMIT);
  const order = (a, b) =>
    culprits.has(b.rank) - culprits.has(a.rank) || b.caused_wait_ns - a.caused_wait_ns;
  return Array.from({ length: Math.ceil(ranks.length / size) }, (_, row) =>
    ranks.slice(row * size, (row + 1) * size).sort(order)[0]);
}

// Culprits get their labels first, and the others take the room that is left.
function drawRankLabels(pen, rows, name, right, top, rowHeight) {
  const taken = [];
  const label = (row, colour, room) => {
    const y = top + (row + 0.5) * rowHeight;
    if (taken.some((other) => Math.abs(other - y) < room)) return;
    taken.push(y);
    pen.text(colour, name(rows[row]), right - 12, y, "right");
  };
  rows.forEach((rank, row) => {
    if (!culprits.has(rank.rank)) return;
    const height = Math.max(rowHeight - (rowHeight >= 6 ? 2 : 0), 3);
    pen.box("blame", right - 7, top + (row + 0.5) * rowHeight - height / 2, 4, height);
    label(row, "blame", 13);
  });
  rows.forEach((_, row) => label(row, "faint", rowHeight >= 13 ? 13 : 26));
}

function drawTimeAxis(pen, { from_ns = 0, extent_ns }, x, y, width) {
  pen.box("line", x, y, width, 1);
  if (!extent_ns || width <= 0) return;
  const end_ns = from_ns + extent_ns;
  const least = (extent_ns * (pen.measure(moment(end_ns, extent_ns / 10, end_ns)) + 14)) / width;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = Math.max(1, [1, 2, 5, 10].find((factor) => factor * power >= least) * power);
  for (let ns = Math.ceil(from_ns / step) * step; ns <= end_ns; ns += step) {
    const at = ((ns - from_ns) / extent_ns) * width;
    const words = ns ? moment(ns, step, end_ns) : "0";
    pen.box("faint", x + at, y, 1, 3);
    if (at + pen.measure(words) / 2 <= width + 8) pen.text("faint", words, x + at, y + 12, "center");
  }
}

function rankChart(description, ranks, panels, lanes = []) {
  const rows = rowsFor(ranks);
  const rowHeight = Math.max(1, Math.min(28, Math.floor(480 / rows.length)));
  const gap = rowHeight >= 6 ? 1 : 0;
  const lanesTop = 24;
  const top = lanesTop + (lanes.length ? lanes.length * LANE_HEIGHT + 6 : 0);
  const bottom = top + rows.length * rowHeight;

  return chart(description, bottom + 22, (pen, width) => {
    const name = width > 700 ? rankName : (rank) => String(rank.rank);
    const names = [...rows.map(name), ...lanes.map((lane) => lane.name)];
    const left = Math.min(largest(names, pen.measure) + 14, width / 3);
    const weights = panels.reduce((sum, panel) => sum + panel.weight, 0);
    const unit = (width - left - 8 - 20 * (panels.length - 1)) / weights;
    let next = left;
    const placed = panels.map((panel) => {
      const [x, w] = [next, panel.weight * unit];
      next += w + 20;
      pen.text("text", panel.title, x, 10);
      drawTimeAxis(pen, panel, x, bottom + 2, w);
      rows.forEach((rank, row) => panel.draw(pen, rank, x, top + row * rowHeight + gap, w, rowHeight - 2 * gap));
      // A few culprits among hundreds of ranks would be too thin to see.
      rows.forEach((rank, row) => {
        if (rowHeight >= 4 || culprits.size > 8 || !culprits.has(rank.rank)) return;
        const y = top + row * rowHeight - 2;
        pen.box("card", x, y - 1, w, rowHeight + 6);
        panel.draw(pen, rank, x, y, w, rowHeight + 4);
      });
      return { panel, x, w };
    });
    drawRankLabels(pen, rows, name, left, top, rowHeight);
    lanes.forEach((lane, index) => drawLane(pen, lane, panels[0], left, lanesTop + index * LANE_HEIGHT, placed[0].w));

    return (x, y) => {
      const lane = lanes[Math.floor((y - lanesTop) / LANE_HEIGHT)];
      const isPointedAt = (bar) => {
        const [start, length] = placeOnAxis(panels[0], bar, left, placed[0].w);
        return x >= start && x < start + length;
      };
      if (lane) return lane.bars.find(isPointedAt)?.lines;
      const rank = rows[Math.floor((y - top) / rowHeight)];
      const at = placed.find((place) => x >= place.x && x < place.x + place.w);
      if (!rank || !at) return null;
      const where = rank.host ? ` on ${rank.host}` : "";
      return [rankName(rank) + where, ...at.panel.lines(rank, (x - at.x) / at.w)];
    };
  });
}

// Returns the chart and its legend. A cell of a large run sums a block of ranks.
function matrixChart(matrix) {
  const size = Math.max(report.world_size, largest(matrix, (pair) => Math.max(pair.from, pair.to)) + 1);
  const block = Math.ceil(size / CELL_LIMIT);
  const count = Math.ceil(size / block);
  const cells = Array.from({ length: count * count }, () => ({ messages: 0, bytes: 0 }));
  for (const pair of matrix) {
    const cell = cells[Math.floor(pair.from / block) * count + Math.floor(pair.to / block)];
    cell.messages += pair.messages;
    cell.bytes += pair.bytes ?? 0;
  }
  const most = largest(cells, (cell) => cell.bytes);
  const named = (at) =>
    block === 1 ? `rank ${at}` : `ranks ${at * block}\u2013${Math.min((at + 1) * block, size) - 1}`;
  const [left, top] = [44, 22];
  const side = count <= 8 ? 300 : 384;

  const canvas = chart("Bytes sent from each rank to each other", top + side, (pen, width) => {
    const step = Math.min(side, width - left) / count;
    const gap = step >= 10 ? 1 : 0;
    const every = 2 ** Math.max(0, Math.ceil(Math.log2(36 / step)));
    cells.forEach((cell, index) => {
      const [x, y] = [left + (index % count) * step, top + Math.floor(index / count) * step];
      pen.box("empty", x, y, step - gap, step - gap);
      if (!cell.messages) return;
      const strength = 0.15 + (0.85 * cell.bytes) / (most || 1);
      pen.box("volume", x, y, step - gap, step - gap, strength);
      if (step >= 60) pen.text(strength > 0.6 ? "card" : "text", byteSize(cell.bytes), x + step / 2, y + step / 2, "center");
    });
    for (let at = 0; at < count; at += every) {
      const colour = block === 1 && culprits.has(at) ? "blame" : "faint";
      pen.text(colour, at * block, left + (at + 0.5) * step, 10, "center");
      pen.text(colour, at * block, left - 8, top + (at + 0.5) * step, "right");
    }
    return (x, y) => {
      const [from, to] = [Math.floor((y - top) / step), Math.floor((x - left) / step)];
      if (Math.min(from, to) < 0 || Math.max(from, to) >= count) return null;
      const cell = cells[from * count + to];
      return [`${named(from)} to ${named(to)}`, `${counted(cell.messages, "message")}, ${byteSize(cell.bytes)}`];
    };
  });
  const blocks = block > 1 ? `Each cell sums ${block} by ${block} ranks.` : null;
  return [canvas, element("div", "legend", ramp("volume", "0", byteSize(most)), blocks)];
}
