
const isWeak = report.assumed === "weak";
const runs = report.runs.map((run) => ({ ...run, label: counted(run.world_size, "rank") }));
const largestRun = runs[report.largest];
const SPEEDUP = isWeak ? "Scaled speed-up" : "Speed-up";

function addScaling() {
  const scales = largestRun?.ideal_speedup > 1;
  const efficiency = scales ? largestRun.efficiency.scaling : null;
  // POP takes an efficiency of 80% for good.
  addAnswer(!scales ? "unknown" : efficiency >= 0.8 ? "better" : "worse",
    isWeak ? "Weak scaling is assumed: the problem grows with the ranks"
      : "Strong scaling is assumed: all runs solve the same problem",
    [[SPEEDUP, factor(scales ? largestRun.speedup : null)], ["Scaling efficiency", percent(efficiency)],
      ["Global efficiency", percent(largestRun?.efficiency.global)]]);
}

// Both axes are logarithmic, so that the ideal is straight and doublings are evenly spaced.
function addSpeedups() {
  const points = runs.filter((run) => run.speedup);
  if (!(largestRun?.ideal_speedup > 1)) return;
  const [left, top, bottom] = [44, 10, 190];
  const speedups = points.flatMap((run) => [run.speedup, run.ideal_speedup]).map(Math.log2);
  const [low, high] = [Math.floor(Math.min(...speedups)), Math.ceil(Math.max(...speedups))];
  const yOf = (speedup) => bottom - ((Math.log2(speedup) - low) / (high - low)) * (bottom - top);
  const canvas = chart(`${SPEEDUP} by the number of ranks`, bottom + 24, (pen, width) => {
    const xOf = (run) => left + (Math.log(run.ideal_speedup) / Math.log(largestRun.ideal_speedup)) * (width - left - 36);
    for (let power = low; power <= high; power += Math.ceil((high - low) / 8)) {
      pen.box("line", left, yOf(2 ** power), width - left - 36, 1);
      pen.text("faint", grouped(2 ** power), left - 10, yOf(2 ** power), "right");
    }
    pen.line("faint", points.map((run) => [xOf(run), yOf(run.ideal_speedup)]));
    pen.line("compute", points.map((run) => [xOf(run), yOf(run.speedup)]));
    let free = -Infinity;
    for (const run of points) {
      pen.box("compute", xOf(run) - 4, yOf(run.speedup) - 4, 8, 8);
      if (xOf(run) - pen.measure(run.label) / 2 < free) continue;
      pen.text("faint", run.label, xOf(run), bottom + 16, "center");
      free = xOf(run) + pen.measure(run.label) / 2 + 8;
    }
    return (x) => {
      const near = points.filter((run) => Math.abs(xOf(run) - x) < 16);
      return near.length ? near.map((run) => `${run.label}: ${factor(run.speedup)} of ${factor(run.ideal_speedup)}`) : null;
    };
  });
  addSection("speedup", "half", SPEEDUP, `Against ${runs[report.base].label}.`, canvas,
    element("div", "legend", swatch("compute", "measured"), swatch("faint", "ideal")));
}

function addEfficiencies() {
  const rows = runs.map((run) => ({ ...run, ...run.efficiency }));
  const ifAny = (column) => (rows.some((row) => row[column[1]]) ? [column] : []);
  addTable("efficiencies", "", "Efficiencies",
    "Global is parallel times computation scalability. Parallel is load balance times serialisation times transfer.", rows,
    [["Ranks", "world_size", grouped], ["Elapsed", "elapsed_ns", duration], ...ifAny(["I/O", "io_ns", duration]),
      [SPEEDUP, "speedup", factor], ["Scaling", "scaling", percent], ["Global", "global", percent],
      ["Parallel", "parallel", percent], ["Load balance", "load_balance", percent],
      ["Serialisation", "serialisation", percent], ["Transfer", "transfer", percent],
      ["Computation scalability", "computation_scalability", percent], ...ifAny(["OpenMP", "openmp", percent])]);
}

function addRegions() {
  addTable("regions", "", "What stops scaling",
    `A rank's mean time at each size, and its excess over the ideal from ${runs[report.region_base]?.world_size} to ${largestRun?.label}. ` +
      "Work that is shared out unevenly loses only on the critical path.",
    report.regions?.map((region) => ({ ...region, ...region.times_ns })),
    [["Region or call", "name"], ...runs.map((run, index) => [run.label, index, duration]),
      ["Lost", "lost_ns", signed(duration)], ["Of the run", "lost_share", percent],
      ["Lost on the path", "lost_on_path_ns", signed(duration)]]);
}

addTitle("scaling", [...new Set(runs.map((run) => run.program).filter(Boolean)), counted(runs.length, "run")]);
addScaling();
addSpeedups();
addTimeBars("half", "Where the time goes", "The means of a rank.", runs);
addEfficiencies();
addRegions();
addVerdicts(runs);
drawCharts();
