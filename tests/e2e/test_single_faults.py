"""The allocations and writes of a small job fail in turn. The job never notices, and what it
leaves is whole, or else says that it is not."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.build import MPIEXEC, SANITIZE, program
from support.faults import fault_library, on_rank
from support.jobs import messages_of, rankweave, run, under_rankweave
from support.scripted import script
from support.traces import Trace

pytestmark = pytest.mark.skipif(bool(SANITIZE), reason="the sanitizer has its own allocator")

LONE_JOB = "span=a instant=b slice=0:5 async_begin=1 { span=c } wait async_end=1 state"
JOBS_AT_ONCE = 8  # a small job spends most of its time asleep
STRIDE = int(os.environ.get("RANKWEAVE_TEST_FAULT_STRIDE", "11"))  # 1 tries every operation


def contents(trace):
    return trace.counts(), len(trace.arrows)


def names_of_code(trace):
    keys = "function", "file", "line", "stack"
    return {(s.rank, s.name, *map(s.args.get, keys)) for s in trace.slices}


def try_each(kind, job, output, options=()):
    """`job` makes the command from the words that start the process in which the fault is."""
    library = fault_library("single_fault")

    def attempt(number):
        folder = Path(f"{number}").resolve()
        (folder / "tmp").mkdir(parents=True)
        fault = [f"FAULT_KIND={kind}", f"FAULT_NUMBER={number}"]
        how = {"options": ["-o", output, *options], "preload": [library]}
        command = job(fault, lambda *c: under_rankweave(*c, **how))
        return folder, run(["env", "-C", folder, *command], {"TMPDIR": folder / "tmp"}, timeout=60)

    folder, untroubled = attempt(0)
    expected = contents(Trace(folder / output))
    names = names_of_code(Trace(folder / output))
    total = max(map(int, re.findall(r"operations: (\d+)", untroubled.stderr)))
    assert total > 5
    gives_verdict = "verdict" in untroubled.stderr

    def check(number):
        folder, result = attempt(number)
        assert result.stdout == untroubled.stdout, number
        said, path = "\n".join(messages_of(result)), folder / output
        assert not list(folder.rglob("*.part")), number
        if not path.exists():
            assert said.count("rankweave merge") == 1 or "records nothing" in said, (number, said)
            if "rankweave merge" not in said:
                return
            rankweave("merge", f"{path}.spool", "-o", path)
        elif gives_verdict and kind == "allocation":  # the write that fails may be the verdict's
            assert "verdict" in said, (number, said)
        trace = Trace(path)
        admits_loss = any(trace.description["losses"].values()) or "records nothing" in said
        assert contents(trace) == expected or admits_loss, (number, said)
        explains_names = admits_loss or "cannot name" in said or "stops recording" in said
        assert names_of_code(trace) == names or explains_names, (number, said)

    numbers = range(1, total + 1, STRIDE if total > 100 else 1)
    with ThreadPoolExecutor(JOBS_AT_ONCE) as pool:
        checks = [pool.submit(check, number) for number in numbers]
    failures = [str(done.exception())[:1500] for done in checks if done.exception()]
    assert not failures, "\n\n".join(failures)


@pytest.mark.parametrize("kind", ["allocation", "write"])
@pytest.mark.parametrize("rank", [0, 1])
def test_an_mpi_job(kind, rank):
    def job(fault, traced):
        return [MPIEXEC, "-n", 2, *on_rank(rank, *fault), *traced(program("eager_start"))]

    try_each(kind, job, "out.json.gz")


@pytest.mark.parametrize("kind", ["allocation", "write"])
def test_a_lone_process_with_a_child(kind):
    try_each(kind, lambda fault, traced: [*fault, *traced(*script(LONE_JOB))], "out.json")


def test_a_lone_process_with_stacks():
    def job(fault, traced):
        return [*fault, *traced(*script("span=a span=b state"))]

    try_each("allocation", job, "out.json", ["--stacks=spans"])
