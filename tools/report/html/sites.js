
const FLAME_ROW_HEIGHT = 18;
const FLAME_NOTES = {
  samples: "CPU time of all ranks, by sampled stack.",
  stacks: "Time in MPI calls of all ranks, by call stack. Record with --sample 1000 to see the work between them too.",
  spans: "Time in MPI calls of all ranks, by the spans around each call and its caller. " +
    "Record with --stacks mpi for whole stacks, or with --sample 1000 to see the work too.",
};

function addSiteTable() {
  const ifNotable = (title, key) =>
    (report.sites.some((site) => site[key] > report.sites[0].total_ns / 100) ? [[title, key, duration]] : []);
  const rows = report.sites.map((site) => ({
    ...site,
    place: [site.function, site.file && `(${site.file.split("/").at(-1)}:${site.line})`].filter(Boolean).join(" "),
  }));
  addTable("sites", "", "Call sites",
    "Summed over ranks. The least, mean and most are of the ranks that make the call. " +
      "For all sites, run rankweave query sites.",
    rows,
    [["Call", "name"], ["Made in", "place"], ["Calls", "count", grouped], ["Time", "total_ns", duration],
      ["Of run", "run_share", percent], ["Of MPI", "mpi_share", percent], ["Waiting", "wait_ns", duration],
      ["Transfer", "transfer_ns", duration], ...ifNotable("I/O", "io_ns"),
      ...ifNotable("Unmatched", "unmatched_ns"), ["Bytes", "bytes", byteSize],
      ["Least", "rank_min_ns", duration], ["Mean", "rank_mean_ns", duration], ["Most", "rank_max_ns", duration],
      ["On rank", "max_rank", String]],
    "total_ns");
}

// Returns the frame that stands for all.
function flameTree(rows) {
  const frames = rows.map(([, name, ns]) => ({ name: plain(name), ns, callees: [] }));
  rows.forEach(([caller], index) => {
    frames[index].caller = frames[caller];
    frames[caller]?.callees.push(frames[index]);
  });
  for (const frame of frames) frame.callees.sort((a, b) => b.ns - a.ns || byWords(a.name, b.name));
  return frames[0];
}

// The boxes that are wide enough to see, with `focus` at the full width. Of its callers, only the
// nearest is there, and leads back.
function flameBoxes(focus, width) {
  const boxes = focus.caller ? [{ frame: focus.caller, row: 0, x: 0, width, isAbove: true }] : [];
  const place = (frame, row, x) => {
    const box = { frame, row, x, width: (frame.ns / focus.ns) * width };
    if (box.width < 1) return x;
    boxes.push(box);
    frame.callees.reduce((at, callee) => place(callee, row + 1, at), x);
    return x + box.width;
  };
  place(focus, boxes.length, 0);
  return boxes;
}

function fitted(pen, name, room) {
  if (pen.measure(name) <= room) return name;
  let length = Math.min(name.length, Math.floor(room / 4));
  while (length > 2 && pen.measure(`${name.slice(0, length)}\u2026`) > room) length--;
  return length > 2 ? `${name.slice(0, length)}\u2026` : "";
}

function isInMpi(frame) {
  return Boolean(frame) && (/^(wrap_)?P?MPI_/.test(frame.name) || isInMpi(frame.caller));
}

function drawFlameBox(pen, { frame, row, x, width, isAbove }) {
  const y = row * FLAME_ROW_HEIGHT;
  const shade = ([...frame.name].reduce((sum, letter) => sum + letter.codePointAt(0), 0) % 5) * 0.05;
  const colour = isAbove || !frame.caller ? "idle" : isInMpi(frame) ? "wait" : "compute";
  pen.box(colour, x, y, Math.max(width - 1, 1), FLAME_ROW_HEIGHT - 1, 0.35 + shade);
  pen.text("text", fitted(pen, frame.name, width - 8), x + 4, y + FLAME_ROW_HEIGHT / 2);
}

function addFlameGraph({ source, frames }) {
  const all = flameTree(frames);
  const canvas = element("canvas");
  const reset = element("button", "more", "Show all");
  let focus = all;
  let boxes = [];

  function draw() {
    boxes = flameBoxes(focus, canvas.clientWidth);
    const height = (largest(boxes, (box) => box.row) + 1) * FLAME_ROW_HEIGHT;
    canvas.style.height = `${height}px`;
    const pen = penFor(canvas, canvas.clientWidth, height);
    boxes.forEach((box) => drawFlameBox(pen, box));
    reset.hidden = focus === all;
  }

  function zoomTo(frame) {
    focus = frame;
    draw();
  }

  const frameAt = ({ offsetX, offsetY }) => boxes.find(({ row, x, width }) =>
    row === Math.floor(offsetY / FLAME_ROW_HEIGHT) && offsetX >= x && offsetX < x + width)?.frame;
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", "Flame graph");
  canvas.addEventListener("mousemove", (event) => {
    const frame = frameAt(event);
    canvas.style.cursor = frame ? "pointer" : "";
    showTooltip(event, frame && [frame.name, `${duration(frame.ns)}, ${percent(frame.ns / all.ns)} of all`]);
  });
  canvas.addEventListener("mouseleave", (event) => showTooltip(event, null));
  canvas.addEventListener("click", (event) => zoomTo(frameAt(event) ?? focus));
  reset.addEventListener("click", () => zoomTo(all));
  redraws.push(draw);

  const frame = element("div", "", canvas);
  Object.assign(frame.style, { maxHeight: `${32 * FLAME_ROW_HEIGHT}px`, overflowY: "auto", scrollbarGutter: "stable" });
  addSection("flame", "", "Flame graph", `${FLAME_NOTES[source]} Callees are below their callers. Click a frame to widen it.`,
    frame, element("div", "legend", swatch("compute", "The program and its libraries"), swatch("wait", "MPI")), reset);
}

function addSites() {
  if (report.sites) addSiteTable();
  if (report.flame) addFlameGraph(report.flame);
}
