
const bandwidth = orDash((bytes_per_s) => `${byteSize(bytes_per_s)}/s`);
const FILE_USE_COLUMNS = [
  ["Time", "total_ns", duration], ["Read", "read_bytes", byteSize], ["Written", "written_bytes", byteSize],
  ["Bandwidth", "bytes_per_s", bandwidth], ["Reads", "reads", grouped], ["Writes", "writes", grouped],
];

// The folder, with its slash, that all of several paths lie in.
function commonFolder(paths) {
  let folder = paths[0]?.replace(/[^/]*$/, "") ?? "";
  while (!paths.every((path) => path.startsWith(folder))) folder = folder.replace(/[^/]*\/$/, "");
  return folder.length > 1 ? folder : "";
}

function addFiles() {
  const { io } = report;
  if (io?.note) addSection("blocked", "", "What was not seen", `${io.note}.`);
  if (!io?.files.length) {
    if (io?.has_posix) addSection("files", "", "Files", "No rank used a file in this part of the run.");
    return;
  }
  const folder = commonFolder(io.files.map(({ file }) => file).filter(Boolean));
  const notes = [
    folder && `In ${plain(folder)}.`,
    io.file_count > io.files.length && `These are the ${io.files.length} that took longest.`,
    "Bandwidth is all bytes over the time of the slowest rank.",
    !io.has_posix && "Only MPI-IO was recorded; run --io adds POSIX and stdio calls.",
  ];
  addSection("files", "", "Files", notes.filter(Boolean).join(" "),
    figureList([["Files", grouped(io.file_count)], ...FILE_USE_COLUMNS.slice(0, 4).map(([title, key, format]) =>
      [title, format(io[key])])]),
    sortableTable(io.files.map((row) => ({ ...row, file: row.file?.slice(folder.length) ?? "(not opened, or not named)" })),
      [["File", "file"], ...FILE_USE_COLUMNS, ["Opens", "opens", grouped], ["Ranks", "ranks", grouped],
        ["Slowest rank", "slowest_rank", String]], "total_ns"));
  addTable("file-ranks", "", "I/O by rank", "Other time is that of opening, closing and syncing.", io.ranks,
    [...RANK_COLUMNS, ...FILE_USE_COLUMNS, ["Reading", "read_ns", duration], ["Writing", "write_ns", duration],
      ["Other", "other_ns", duration]], "total_ns");
}
