
const SLOW_LANE_LIMIT = 4;

// Its axis starts with the run, of which the trace has only the end.
function historyPanel({ from_ns, elapsed_ns, slow_periods }, historyOf) {
  return {
    title: "Computing over the whole run",
    weight: 6,
    from_ns: 0,
    extent_ns: elapsed_ns,
    draw(pen, rank, x, y, width, height) {
      const { computing } = historyOf(rank);
      const step = width / computing.length;
      pen.box("empty", x, y, width, height);
      computing.forEach((share, column) => pen.box("compute", x + column * step, y, step, height, share / 1000));
      for (const period of slow_periods.filter((each) => each.rank === rank.rank)) {
        const [left, length] = placeOnAxis(this, sinceStart(period, from_ns), x, width);
        pen.box("blame", left, y + height - Math.min(height, 3), length, Math.min(height, 3));
      }
    },
    lines(rank, fraction) {
      const { computing } = historyOf(rank);
      const column = Math.floor(fraction * computing.length);
      const step_ns = elapsed_ns / computing.length;
      const [from, to] = [column, column + 1].map((edge) => moment(edge * step_ns, step_ns, elapsed_ns));
      return [`computes ${percent(computing[column] / 1000)} of ${from} to ${to}`];
    },
  };
}

const sinceStart = (period, start_ns) => ({ from_ns: period.from_ns - start_ns, to_ns: period.to_ns - start_ns });

function slowLane(period, { from_ns, elapsed_ns }) {
  const times = sinceStart(period, from_ns);
  const [from, to] = [times.from_ns, times.to_ns].map((ns) => moment(ns, elapsed_ns / 100, elapsed_ns));
  const subject = `rank ${period.rank}`;
  const lines = [`${subject} is slow from ${from} to ${to}`,
    `it computes longer than the median rank, by ${percent(period.lead)} of that time`];
  return { name: "slow", bars: [{ ...times, colour: "blame", ink: "card", labels: [lines[0], subject], lines }] };
}

function addWholeRun() {
  const whole = report.whole_run;
  if (!whole) return;
  const histories = new Map(whole.ranks.map((history) => [history.rank, history]));
  const historyOf = (rank) => histories.get(rank.rank);
  const parts = [["compute", "compute", (rank) => historyOf(rank).compute_ns],
    ["wait", "MPI", (rank) => historyOf(rank).mpi_ns]];
  const keptFrom = moment(Math.max(judgedStart_ns - whole.from_ns, 0), whole.elapsed_ns / 1000, whole.elapsed_ns);
  addSection("whole-run", "", "The whole run",
    `It lasted ${duration(whole.elapsed_ns)}. All other sections show only the kept events, from ${keptFrom} on.`,
    rankChart("Computing over the whole run, and time by rank", report.ranks,
      [historyPanel(whole, historyOf), barPanel("Time by rank", 3, report.ranks, parts)],
      whole.slow_periods.slice(0, SLOW_LANE_LIMIT).map((period) => slowLane(period, whole))),
    element("div", "legend", ramp("compute", "never computing", "always"), swatch("wait", "MPI"),
      swatch("blame", "slow")));
}
