"""How the cost of wildcard receives that complete out of order grows with their number."""

import json
import resource
from statistics import median

from harness import RANKWEAVE, TRACE, Word, clear_folder, mpirun, program, run, under_rankweave
from table import Row, at_most

FEW, MANY = 5_000, 50_000
OTHER_PATTERNS = ("one-tag", "any-tag", "shuffled", "sliding", "never", "one-old")
STEPS = ("the gather", "`merge`", "`status`")
SPOOL = f"{TRACE}.spool"


def cpu_seconds(*arguments: Word) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run([RANKWEAVE, *arguments])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def check_arrows(count: int) -> None:
    """The program numbers its messages by their sizes, which arrows must put in order again."""
    messages = json.loads(run([RANKWEAVE, "query", "messages", TRACE, "--json"]).stdout)
    sizes = [message["bytes"] for message in sorted(messages, key=lambda m: m["sent_ns"])]
    stride = (sizes[1] - sizes[0]) % 100
    if len(sizes) < count or any(
        (later - size) % 100 != stride for size, later in zip(sizes, sizes[1:], strict=False)
    ):
        raise SystemExit("arrows are missing or wrong")


def costs(pattern: str, count: int, repeats: int) -> list[float]:
    """CPU seconds for each of the steps."""
    runs = []
    for _ in range(repeats):
        clear_folder()
        job = under_rankweave(program("wildcards"), count, pattern, options=["--keep-spool"])
        gather = float(mpirun(1, *job).stdout)
        merge = cpu_seconds("merge", SPOOL, "-o", "merged.json.gz")
        runs.append((gather, merge, cpu_seconds("status", SPOOL)))
    check_arrows(count)
    return [median(step) for step in zip(*runs, strict=True)]


def growth(pattern: str, repeats: int) -> list[tuple[float, str]]:
    pairs = zip(costs(pattern, FEW, repeats), costs(pattern, MANY, repeats), strict=True)
    return [(many / few, f"{many * 1e3:.0f} ms over {few * 1e3:.1f}") for few, many in pairs]


def wildcards(repeats: int) -> list[Row]:
    rows = [
        Row(
            f"{MANY:,} reversed wildcard receives over {FEW:,}, in {step}",
            f"{ratio:.1f} times; {times}",
            at_most(ratio, 15),
        )
        for step, (ratio, times) in zip(STEPS, growth("reversed", repeats), strict=True)
    ]
    worst, pattern = max((max(growth(pattern, repeats))[0], pattern) for pattern in OTHER_PATTERNS)
    name = f"The same, for the worst step of {len(OTHER_PATTERNS)} other patterns"
    return [*rows, Row(name, f"{worst:.1f} times; {pattern}", goal=at_most(worst, 15))]
