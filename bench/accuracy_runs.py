"""Plays jobs, and keeps each in a folder with its trace and its real times."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from accuracy_job import Job
from accuracy_judge import Outcome, abstains
from harness import RANKWEAVE, Word, program, run

DESCRIPTION, TRACE, TIMES = "job.json", "trace.rwv", "seconds.json"
# Waiting ranks must leave the cores to the others, and probing for networks would take most time.
OPEN_MPI = {
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "sm",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    """Each ends by itself if we are killed."""
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(10**6))"
    processes = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def real_seconds(job: Job, output: str) -> float:
    """From the last exit from MPI_Init to the judged replica's last entry into MPI_Finalize."""
    times = {int(r): (float(s), float(e)) for r, s, e in map(str.split, output.splitlines())}
    start = max(times[rank][0] for rank in range(job.ranks))
    return max(times[rank][1] for rank in job.judged_ranks) - start


def play(job: Job, trace: Path) -> float:
    Path("job.txt").write_text(job.as_program_input())
    launcher: list[Word] = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", job.ranks]
    traced: list[Word] = [RANKWEAVE, "run", "-o", trace, "--", program("play_job"), "job.txt"]
    result = run(launcher + traced, **OPEN_MPI)
    trace.with_suffix(".txt").write_text(result.stderr)
    return real_seconds(job, result.stdout)


def verdict_on(trace: Path) -> dict[str, Any]:
    return dict(json.loads(run([RANKWEAVE, "report", trace, "--json"]).stdout)["verdict"])


def closes_as_reported(folder: Path) -> bool:
    """Whether the job's last words have the whole text of the report's verdict."""
    lines = (folder / TRACE).with_suffix(".txt").read_text().splitlines()
    said = " ".join(line.removeprefix("rankweave:").strip() for line in lines)
    return f"verdict: {verdict_on(folder / TRACE)['text']}." in said


def record(job: Job, folder: Path, is_busy: bool) -> None:
    """The mended job is traced too, so that the causes are all that differs. Beside busy
    processes, where jobs are slow, it is played only if the report gives an answer."""
    folder.mkdir(parents=True)
    (folder / DESCRIPTION).write_text(job.as_json())
    times = {"planted": play(job, folder / TRACE)}
    if job.causes and not (is_busy and abstains(verdict_on(folder / TRACE))):
        times["mended"] = play(job.mended(), Path("mended.rwv"))
    (folder / TIMES).write_text(json.dumps(times) + "\n")


def outcomes_in(folder: Path) -> dict[str, Outcome]:
    """Asks the report anew about each job that was played to its end, by its folder's name."""
    outcomes = {}
    for path in sorted(folder.glob(f"*/{TIMES}")):
        job = Job.from_json(path.with_name(DESCRIPTION).read_text())
        times, verdict = json.loads(path.read_text()), verdict_on(path.with_name(TRACE))
        outcomes[path.parent.name] = Outcome(job, times["planted"], times.get("mended"), verdict)
    return outcomes
