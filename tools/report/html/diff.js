
const TIME_TITLES = {
  elapsed: "Elapsed",
  compute: "Compute",
  waiting: "Waiting",
  transfer: "Transfer",
  io: "I/O",
  unmatched: "Unmatched",
  busy: "Busy",
  step: "Median step",
};
const relative = (change) => percent(change / 100).replace("<0.1%", "0.0%");
const CHANGE_COLUMNS = [["A", "a_ns", duration], ["B", "b_ns", duration], ["Change", "change_ns", signed(duration)],
  ["Relative", "change_percent", signed(relative)]];
const sides = [{ ...report.a, label: "A" }, { ...report.b, label: "B" }];
const withSide = (rows) => rows?.map((row) => ({ ...row, only_in: row.only_in?.toUpperCase() }));

function addDifference() {
  const deciding = report.times.find((time) => time.name === report.decided_by);
  const change = deciding?.change_percent;
  const [tone, title] = !deciding ? ["unknown", "No answer"]
    : Math.abs(change) < 0.5 ? ["unknown", "Hardly a change"]
    : change > 0 ? ["worse", "B is slower"] : ["better", "B is quicker"];
  const gate = report.breaches ? [["Limits", report.breaches.length ? "not kept" : "kept"]] : [];
  addAnswer(tone, title,
    [...sides.map((side) => [`Elapsed in ${side.label}`, duration(side.elapsed_ns)]),
      ...sides.map((side) => [`Parallel efficiency of ${side.label}`, percent(side.efficiency?.parallel)]), ...gate],
    report.breaches ?? []);
}

function addTimes() {
  const isShown = ({ name, a_ns, b_ns, over_limit }) =>
    over_limit || (name === "busy" ? name === report.decided_by : a_ns || b_ns || !["io", "unmatched", "step"].includes(name));
  const note = "The parts are the means of a rank.";
  addTable("times", "half", "Times", note,
    report.times.filter(isShown).map((time) => ({ ...time, name: TIME_TITLES[time.name] })),
    [["Time", "name"], ...CHANGE_COLUMNS]);
  addTimeBars("half", "Where the time goes", note, sides);
}

function addPlaces() {
  addTable("regions", "", "Regions",
    "A rank's mean time in each, with its waiting. Work that is shared out better shrinks only on the critical path.",
    withSide(report.regions),
    [["Region", "name"], ...CHANGE_COLUMNS, ["On A's path", "a_path_ns", duration],
      ["On B's path", "b_path_ns", duration], ["Only in", "only_in"]]);
  addTable("functions", "", "Sampled functions", "A rank's mean CPU time in each function's own code, outside communication.",
    withSide(report.functions),
    [["Function", "name"], ["File", "file"], ...CHANGE_COLUMNS, ["A with callees", "a_total_ns", duration],
      ["B with callees", "b_total_ns", duration], ["Only in", "only_in"]]);
  const listed = report.zones.length < report.zone_count
    ? ` These are the ${grouped(report.zones.length)} of ${grouped(report.zone_count)} that changed most.`
    : "";
  addTable("zones", "", "Zones", `The ${report.measure} time of spans, calls and kernels, over the ranks together.${listed}`,
    withSide(report.zones),
    [["Rank", "rank", String], ["Host", "host"], ...["tp", "cp", "dp", "pp", "ep"].map((axis) => [axis, axis, String]),
      ["Thread", "thread"], ["Frame", "frame", String], ["Zone", "name"], ["Shapes", "shapes"], ["Category", "category"],
      ["Count in A", "a_count", grouped], ["Count in B", "b_count", grouped], ...CHANGE_COLUMNS, ["Only in", "only_in"]]);
}

addTitle("diff", sides.map(({ label, input, selection, world_size }) =>
  `${label}: ${input}, ${selection ? `${selection} of ` : ""}${counted(world_size, "rank")}`));
addDifference();
addTimes();
addPlaces();
addVerdicts(sides);
drawCharts();
