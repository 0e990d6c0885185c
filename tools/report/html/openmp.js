
const NOTABLE_IDLENESS = 0.1;
const THREAD_PARTS = [
  ["compute", "working", (times) => times.work_ns],
  ["idle", "idle during serial code", (times) => times.serial_idle_ns],
  ["wait", "uneven work", (times) => times.imbalance_ns],
  ["memory", "other waiting at barriers", (times) => times.wait_ns - times.imbalance_ns],
  ["blame", "waiting for locks", (times) => times.lock_wait_ns],
  ["overlap", "left out of teams", (times) => times.unused_ns],
];

// The verdict's kind is about the ranks alone, so its title must not clear the threads.
function qualifyVerdict(title, tone) {
  const verdict = document.getElementById("verdict");
  verdict.className = tone;
  verdict.querySelector("h2").textContent = title;
}

function addThreads() {
  const { openmp, unseen_threads, verdict } = report;
  const isBalanced = verdict.kind === "balanced";
  if (unseen_threads && isBalanced) qualifyVerdict("Threads were not seen", "unknown");
  if (!openmp) return;
  if (1 - (openmp.efficiency ?? 1) >= NOTABLE_IDLENESS && (isBalanced || report.world_size === 1)) {
    qualifyVerdict("Threads are idle", "");
  }

  const all_ns = openmp.work_ns + openmp.idle_ns;
  const ranks = openmp.ranks.map((times, index) => ({ ...report.ranks[index], times }));
  const parts = THREAD_PARTS.map(([colour, title, of]) => [colour, title, (rank) => of(rank.times)]);
  addSection("threads", "", "OpenMP threads",
    `The time of up to ${counted(openmp.threads, "thread")} a rank, outside MPI.${rowsNote(ranks)}`,
    rankChart("The threads' time by rank", ranks, [barPanel("Summed over a rank's threads", 1, ranks, parts)]),
    element("div", "legend", ...THREAD_PARTS.map(([colour, title, of]) =>
      swatch(colour, `${title} ${percent(all_ns ? of(openmp) / all_ns : null)}`))));
  addTable("parallel-regions", "", "Parallel regions",
    "Idle time is summed over threads and ranks. The columns after it are its parts.",
    openmp.regions.map((region) => ({ ...region,
      place: region.file && `${region.file.split("/").pop()}:${region.line ?? "?"}` })),
    [["Function", "function"], ["Source", "place"], ["Runs", "count", grouped], ["Threads", "threads", grouped],
      ["Length", "total_ns", duration], ["Efficiency", "efficiency", percent], ["Idle", "idle_ns", duration],
      ["At barriers", "wait_ns", duration], ["Of that, uneven", "imbalance_ns", duration],
      ["For locks", "lock_wait_ns", duration], ["Left out", "unused_ns", duration]],
    "idle_ns");
}
