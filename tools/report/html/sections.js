
const VERDICT_TITLES = {
  rank: "One rank holds the job up",
  ranks: "Several ranks hold the job up",
  host: "A slow host",
  group: "An overloaded group",
  changing: "The straggler changes",
  dependency: "Ranks wait on each other",
  transfer: "Bound by transfer",
  starved: "Ranks lack a core",
  io: "Bound by I/O",
  balanced: "Balanced",
  unknown: "No verdict",
};
const RANK_COLUMNS = [["Rank", "rank", String], ["Label", "label"]];
const WAIT_COLUMN = ["Waiting", "wait_ns", duration];
const CAUSED_COLUMN = ["Waiting caused", "caused_wait_ns", duration];
const FINDING_LANE_LIMIT = 8;

// A part is [title, key, colour]. A rare one is left out if the run is known to have none of it.
const ifAny = (...parts) => parts.filter(([, key]) => report[key] !== undefined && report[key] !== 0);
const TIME_PARTS = [
  ["Compute", "compute_ns", "compute"],
  ["Transfer", "transfer_ns", "transfer"],
  ...ifAny(["I/O", "io_ns", "memory"], ["Unmatched", "unmatched_ns", "idle"]),
  ["Waiting", "wait_ns", "wait"],
];
// Time without a core lies within the other parts.
const ACCOUNT_PARTS = [...TIME_PARTS, ...ifAny(["Without a core", "starved_ns"])];
const ACCOUNT_COLUMNS = [...ACCOUNT_PARTS.map(([title, key]) => [title, key, duration]), CAUSED_COLUMN];
const EFFICIENCIES = [
  ["Parallel efficiency", "parallel"],
  ["Load balance", "load_balance"],
  ["Communication efficiency", "communication"],
  ["Serialisation efficiency", "serialisation"],
  ["Transfer efficiency", "transfer"],
  ["OpenMP efficiency", "openmp"],
];

function addHeader() {
  const names = [report.program, report.id].filter(Boolean).map(plain);
  const size = report.ranks.length < report.world_size ? `${grouped(report.ranks.length)} of ` : "";
  const clock = report.clock_error_ns;
  const facts = [
    ...names,
    size + counted(report.world_size, "rank"),
    report.end_ns == null ? null : `judged from ${stretch({ from_ns: judgedStart_ns, to_ns: judgedEnd_ns })}`,
    clock == null ? "clock error unknown" : clock ? `clocks agree within ${duration(clock)}` : null,
  ].filter(Boolean);
  document.title = ["rankweave report", ...names].join(" \u00b7 ");
  document.querySelector("main").append(element("header", "", element("strong", "", "rankweave report"),
    ...facts.flatMap((fact, index) => [index ? " \u00b7 " : null, element("bdi", "", fact)])));
}

function addVerdict() {
  const { verdict, efficiency, steps } = report;
  const total_ns = TIME_PARTS.reduce((sum, [, key]) => sum + (report[key] ?? 0), 0);
  const share = ([title, key]) => [title, percent(total_ns && report[key] != null ? report[key] / total_ns : null)];
  const times = [
    ["Elapsed", duration(report.elapsed_ns)],
    ...(report.paused_ns ? [["Paused, and left out", duration(report.paused_ns)]] : []),
    ...(steps ? [["Median step", duration(steps.median_ns)]] : []),
    ...ACCOUNT_PARTS.slice(1).map(share),
    ["Saving if mended", percent(verdict.saving)],
    ["Saving if rebalanced", percent(verdict.rebalanced_saving)],
  ];
  // The first sentence is the headline. A full stop between backticks ends none.
  const [, headline, reasons] = verdict.text.match(/^((?:[^`]|`[^`]*`)*?)\. ([A-Z].*)$/s) ?? [null, verdict.text];
  const tone = culprits.size ? "blames" : verdict.kind;
  addSection("verdict", tone, VERDICT_TITLES[verdict.kind] ?? "Verdict", null,
    element("h1", "", ...withCode(headline)),
    ...(reasons ? [element("p", "reasons", ...withCode(`${reasons}.`))] : []),
    figureList(times),
    figureList(EFFICIENCIES.map(([title, key]) => [title, percent(efficiency?.[key])])));
}

function addFindings() {
  if (!findings.length) return;
  const items = findings.map((finding) =>
    element("li", finding.culprit_ranks.length ? "blames" : "",
      element("p", "", ...withCode(finding.text)),
      figureList([
        ["Saving", percent(finding.saving)],
        ["When", stretch(finding)],
        ...[["Ranks", rankRuns(finding.culprit_ranks)], ["Region", finding.region], ["Function", finding.function]]
          .filter(([, text]) => text).map(([title, text]) => [title, plain(text)]),
      ])));
  addSection("findings", "", "Findings", "A saving is the share of the run that mending this alone would save.",
    element("ol", "", ...items));
}

function addPhases() {
  // A finding may reach a little way into the phase beside its own.
  const length = ({ from_ns, to_ns }) => to_ns - from_ns;
  const lieIn = (phase) => findings.filter((each) =>
    Math.min(each.to_ns, phase.to_ns) - Math.max(each.from_ns, phase.from_ns) > Math.min(length(each), length(phase)) / 10);
  addTable("phases", "", "Phases", "Times are those of the trace, as --from and --to take them.",
    phases.map((phase) => ({ ...phase, length_ns: length(phase),
      findings: lieIn(phase).map((finding) => finding.number).join(", ") })),
    [["From", "from_ns", momentOfRun], ["To", "to_ns", momentOfRun], ["Length", "length_ns", duration],
      ["Iterations", "iterations", grouped], ["Region", "region"], ["Findings", "findings"]]);
  addTable("what-if", "", "What if", "The run is replayed with each change by itself.", report.what_if,
    [["Change", "change"], ["Elapsed", "elapsed_ns", duration], ["Saving", "saving", percent]]);
}

function rowsNote(ranks) {
  const size = Math.ceil(ranks.length / ROW_LIMIT);
  return size > 1 ? ` Each row shows, of ${size} ranks, the one that caused the most waiting.` : "";
}

function addOverview() {
  const { ranks, heat } = report;
  const parts = TIME_PARTS.map(([title, key, colour]) =>
    [colour, title.replace(/^.(?=[a-z])/, (letter) => letter.toLowerCase()), (rank) => rank[key]]);
  const caused = [["blame", "waiting caused", (rank) => rank.caused_wait_ns]];
  const panels = [barPanel("Time by rank", 3, ranks, parts), barPanel("Caused", 1.4, ranks, caused)];
  const lanes = [];
  if (heat?.waiting.length) {
    panels.unshift(heatPanel(heat));
    lanes.push(...(phases.length ? [phaseLane()] : []), ...findings.slice(0, FINDING_LANE_LIMIT).map(findingLane));
  }
  addSection("overview", "", "Who waits, and for whom",
    `A rank that holds the others up waits little itself.${rowsNote(ranks)}`,
    rankChart("Waiting over time, and time by rank", ranks, panels, lanes),
    element("div", "legend", ramp("wait", "never waiting", "always"),
      ...[...parts, ...caused].map(([colour, title]) => swatch(colour, title))));
}

function addCauses() {
  addTable("causes", "half", "Root causes", "Knock-on is the part that spread through other ranks.",
    report.causes,
    [RANK_COLUMNS[0], ["Region", "region"], CAUSED_COLUMN, ["Knock-on", "knock_on_ns", duration]],
    "caused_wait_ns");
  const path = report.critical_path;
  addTable("critical-path", "half", "Critical path",
    `The chain of work that decides the run's length: ${duration(path?.length_ns)}.`, path?.regions,
    [["Region", "region"], ["On the path", "path_ns", duration], ["Imbalance", "imbalance_ns", duration]],
    "path_ns");
}

function addReasons() {
  const place = ({ file, line }) => (file ? file.split("/").pop() + (line ? `:${line}` : "") : null);
  addTable("samples", "", "Where the culprit's samples differ",
    "CPU time outside communication for each rank, with callees. Self is the function's own code.",
    report.samples?.functions.map((row) => ({ ...row, place: place(row) })),
    [["Function", "name"], ["Source", "place"], ["Extra", "extra_ns", duration],
      ["Culprit", "culprit_ns", duration], ["Peers", "peer_ns", duration],
      ["Culprit, self", "culprit_self_ns", duration], ["Peers, self", "peer_self_ns", duration]],
    "extra_ns");
  addTable("shared-cores", "", "Shared cores", "More ranks are confined to these cores than there are.",
    report.shared_cores.map((row) => ({ ...row, ranks: row.ranks.join(", ") })),
    [["Host", "host"], ["Ranks", "ranks"], ["CPUs", "cpus"], ["Cores", "cores", grouped]]);
}

function addCpuTime() {
  addTable("cpu", "", "On and off the CPU", "For the thread that began the job. Preempted is ready, but kept from running.",
    report.ranks.filter((rank) => rank.cpu).map(({ rank, label, cpu }) => ({ rank, label, ...cpu })),
    [...RANK_COLUMNS, ["CPUs", "affinity"], ["Running", "running_ns", duration],
      ["Preempted", "preempted_ns", duration], ["Blocked", "blocked_ns", duration]]);
}

function addRanks() {
  addTable("ranks", "", "Ranks", "Excess is busy time over the median of the rank's peers.", report.ranks,
    [...RANK_COLUMNS, ["Host", "host"], ...ACCOUNT_COLUMNS, ["Excess", "excess_ns", duration],
      ["On critical path", "critical_path_ns", duration]],
    "caused_wait_ns");
  addTable("groups", "", "Groups", "Totals over the ranks that share a coordinate.",
    report.groups?.map((group) => ({ ...group, name: `${group.axis.toUpperCase()} ${group.coordinate}` })),
    [["Group", "name"], ["Ranks", "ranks", grouped], ...ACCOUNT_COLUMNS], "caused_wait_ns");
}

function addCommunication() {
  if (report.matrix?.length) {
    addSection("matrix", "half", "Communication matrix", "Bytes in messages. Rows send, and columns receive.",
      ...matrixChart(report.matrix));
  }
  addTable("wait-states", "half", "Kinds of waiting", null,
    report.wait_states?.filter((row) => row.count).map((row) => ({ ...row, state: row.state.replaceAll("_", " ") })),
    [["State", "state"], ["Count", "count", grouped], WAIT_COLUMN], "wait_ns");
  addTable("message-sizes", "half", "Message sizes", null, report.message_sizes,
    [["At least", "from_bytes", byteSize], ["Messages", "messages", grouped], ["Bytes", "bytes", byteSize]]);
  addTable("steps", "half", "Steps", null, report.steps ? [report.steps] : [],
    [["Name", "name"], ["Count", "count", grouped], ["Shortest", "min_ns", duration],
      ["Median", "median_ns", duration], ["Longest", "max_ns", duration]]);
}

function addGpuTime() {
  const ranks = report.ranks.filter((rank) => rank.gpu);
  const parts = [
    ["compute", "compute only", ({ gpu }) => gpu.compute_ns - gpu.overlap_ns],
    ["overlap", "compute and communication", ({ gpu }) => gpu.overlap_ns],
    ["transfer", "communication only", ({ gpu }) => gpu.comm_ns - gpu.overlap_ns],
    ["memory", "memory only", ({ gpu }) => gpu.span_ns - gpu.idle_ns - gpu.compute_ns - gpu.comm_ns + gpu.overlap_ns],
    ["idle", "idle", ({ gpu }) => gpu.idle_ns],
  ];
  addSection("gpu", "", "GPU time",
    `Communication includes waiting, so a straggler has the least of it.${rowsNote(ranks)}`,
    rankChart("GPU time by rank", ranks, [barPanel("From first to last work", 1, ranks, parts)]),
    element("div", "legend", ...parts.map(([colour, title]) => swatch(colour, title))));
  addTable("gpu-ranks", "", "GPUs", null, ranks.map(({ rank, label, gpu }) => ({ rank, label, ...gpu })),
    [...RANK_COLUMNS, ["Span", "span_ns", duration], ["Idle", "idle_ns", duration],
      ["Compute", "compute_ns", duration], ["Communication", "comm_ns", duration],
      ["Overlap", "overlap_ns", duration], ["Memory", "memory_ns", duration],
      ["Last to arrive", "last_arrivals", grouped]]);
}

function addGpuKernels(gpu) {
  const unmatched = gpu.unmatched_kernels
    ? ` ${counted(gpu.unmatched_kernels, "communication kernel")} could not be matched: ${gpu.unmatched_reason}.`
    : "";
  const listed = gpu.collectives.length < gpu.matched_collectives
    ? ` These are the ${gpu.collectives.length} with the most waiting.`
    : "";
  const note = `${counted(gpu.matched_collectives, "collective")} matched across ranks.${listed}${unmatched}`;
  if (gpu.collectives.length) {
    addTable("gpu-collectives", "", "Collectives", note, gpu.collectives,
      [["Kernel", "name"], ["Start", "start_ns", (ns) => moment(ns, 1, judgedEnd_ns)], ["Ranks", "ranks", grouped],
        ["Last to arrive", "last_rank", String], ["Start spread", "start_spread_ns", duration],
        ["End spread", "end_spread_ns", duration], WAIT_COLUMN],
      "wait_ns");
  } else if (unmatched) {
    addSection("gpu-collectives", "", "Collectives", unmatched);
  }
  addTable("gpu-kernels", "", "Top kernels", "Summed over ranks.", gpu.kernels,
    [["Kernel", "name"], ["Class", "class"], ["Calls", "count", grouped], ["Total", "total_ns", duration],
      ["Longest", "max_ns", duration]],
    "total_ns");
  addTable("gpu-kernel-types", "half", "Busy time by what runs", "Summed over ranks.",
    gpu.kernel_types.map((type) => ({ ...type, classes: type.classes.join(" and ") })),
    [["Running", "classes"], ["Time", "time_ns", duration]], "time_ns");
}

addHeader();
addVerdict();
addFindings();
addWholeRun();
addOverview();
addPhases();
addCauses();
addSites();
addFiles();
addThreads();
addReasons();
if (report.gpu) {
  addGpuTime();
  addGpuKernels(report.gpu);
}
addCommunication();
addRanks();
addCpuTime();
drawCharts();
