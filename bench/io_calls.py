"""What `run --io` adds to a call on a file. Each is timed in turns with libc's own, in one run."""

import json
from pathlib import Path
from statistics import median

from harness import RANKWEAVE, TRACE, clear_folder, program, run, under_rankweave
from table import Row, at_most

CALLS, ROUNDS = 2000, 51
NAMES = {
    "pwrite": "`pwrite` of 16 bytes",
    "pread": "`pread` of 16 bytes",
    "fwrite": "`fwrite` of 16 bytes",
    "fputc": "`fputc`",
    "fprintf": "`fprintf` of a number",
    "fscanf": "`fscanf` of a number",
    "unfolded": "`pread` that a span keeps from folding",
}


def costs(repeats: int, *options: str) -> dict[str, tuple[float, float]]:
    """By kind of call: its own time, and what is added, in ns."""
    lines = []
    for _ in range(repeats):
        clear_folder()
        job = under_rankweave(program("io_calls"), CALLS, ROUNDS, options=options)
        lines += [line.split() for line in run(job).stdout.splitlines()]
    return {
        kind: (
            median(float(line[1]) for line in lines if line[0] == kind),
            median(float(line[2]) for line in lines if line[0] == kind),
        )
        for kind, _, _ in lines
    }


def check_counts() -> None:
    rows = json.loads(run([RANKWEAVE, "query", "io", TRACE, "--json"]).stdout)
    calls = {Path(row["file"]).name: row["reads"] + row["writes"] for row in rows}
    if (calls["blocks"], calls["text"]) != (3 * CALLS * ROUNDS, 4 * CALLS * ROUNDS):
        raise SystemExit(f"calls are missing: {rows}")


def io_calls(repeats: int) -> list[Row]:
    off = costs(repeats)
    on = costs(repeats, "--io")
    check_counts()
    added = {kind: f"{more:.0f} ns, to {own:.0f}" for kind, (own, more) in on.items()}
    most_off = max(off[kind][1] for kind in NAMES)
    return [
        *(
            Row(f"`--io` adds to {name}", added[kind], at_most(on[kind][1], 100))
            for kind, name in NAMES.items()
        ),
        Row("`--io` adds to `open` and `close` together", added["open"]),
        Row("The most added to a read or a write without `--io`", f"{most_off:.0f} ns"),
    ]
