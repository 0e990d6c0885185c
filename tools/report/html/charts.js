
const ROW_LIMIT = 400;
const CELL_LIMIT = 128;
const FONT = "12px system-ui, sans-serif";
const tooltip = document.getElementById("tooltip");
const redraws = [];

function showTooltip(event, lines) {
  tooltip.hidden = !lines;
  if (!lines) return;
  tooltip.replaceChildren(...lines.map((line) => element("div", "", clipped(plain(line), 200))));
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
// width), and `extent_ns` for its axis.
function heatPanel(heat) {
  const rowOf = new Map(report.ranks.map((rank, index) => [rank, heat.waiting[index]]));
  const columns = heat.waiting[0].length;
  return {
    title: "Waiting over the run",
    weight: 6,
    extent_ns: heat.column_ns * columns,
    draw(pen, rank, x, y, width, height) {
      const step = width / columns;
      pen.box("empty", x, y, width, height);
      rowOf.get(rank).forEach((waiting, column) => {
        if (waiting) pen.box("wait", x + column * step, y, step, height, Math.min(waiting / 1000, 1));
      });
    },
    lines(rank, fraction) {
      const column = Math.floor(fraction * columns);
      const [from, to] = [column, column + 1].map((edge) => duration(edge * heat.column_ns));
      return [`waits ${percent(rowOf.get(rank)[column] / 1000)} of ${from} to ${to}`];
    },
  };
}

// A part is [colour, title, function from a rank to its time].
function barPanel(title, weight, ranks, parts) {
  const extent_ns = largest(ranks, (rank) => parts.reduce((sum, part) => sum + part[2](rank), 0));
  return {
    title,
    weight,
    extent_ns,
    draw(pen, rank, x, y, width, height) {
      for (const [colour, , time] of parts) {
        const length = (time(rank) / (extent_ns || 1)) * width;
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

function drawTimeAxis(pen, extent_ns, x, y, width) {
  pen.box("line", x, y, width, 1);
  if (!extent_ns || width <= 0) return;
  const least = (extent_ns * 52) / width;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = Math.max(1, [1, 2, 5, 10].find((factor) => factor * power >= least) * power);
  for (let ns = 0; ns <= extent_ns; ns += step) {
    const at = (ns / extent_ns) * width;
    const words = duration(ns).replace(/\.0+ |(\.\d)0 /, "$1 ");
    pen.box("faint", x + at, y, 1, 3);
    pen.text("faint", words, x + Math.min(at, width - pen.measure(words) / 2), y + 12, ns ? "center" : "left");
  }
}

function rankChart(description, ranks, panels) {
  const rows = rowsFor(ranks);
  const rowHeight = Math.max(1, Math.min(28, Math.floor(480 / rows.length)));
  const gap = rowHeight >= 6 ? 1 : 0;
  const top = 24;
  const bottom = top + rows.length * rowHeight;

  return chart(description, bottom + 22, (pen, width) => {
    const name = width > 700 ? rankName : (rank) => String(rank.rank);
    const left = Math.min(largest(rows, (rank) => pen.measure(name(rank))) + 14, width / 3);
    const weights = panels.reduce((sum, panel) => sum + panel.weight, 0);
    const unit = (width - left - 20 * (panels.length - 1)) / weights;
    let next = left;
    const placed = panels.map((panel) => {
      const [x, w] = [next, panel.weight * unit];
      next += w + 20;
      pen.text("text", panel.title, x, 10);
      drawTimeAxis(pen, panel.extent_ns, x, bottom + 2, w);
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

    return (x, y) => {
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
