"""Ranks communicate only if all are traced. Otherwise the job is unharmed, and leaves spools."""

import shlex
import shutil
from pathlib import Path

import pytest

from support.build import (
    CC,
    IS_OPEN_MPI,
    MPIEXEC,
    SOURCE,
    lacking,
    need_command,
    need_system_mpi,
    program,
)
from support.jobs import (
    TRACE,
    messages_of,
    need_namespaces,
    on_cluster,
    preloading,
    rankweave,
    run,
    under_rankweave,
)
from support.toolchain import compile_with, mpi_has
from support.traces import Trace

JOB = program("eager_start")
# What each letter of a plan makes of its rank.
WAYS = {
    "-": None,
    "t": [],
    "n": ["--no-gather"],
    "a": ["--all-traced"],
    "l": [],  # and late
    "o": [
        "--resync=off",
        "--clock=monotonic",
        "--gather-limit=1K",
        "--no-verdict",
        "--keep-last=1M",
        "--array",
    ],
}
ASYNC_MODEX = ["--mca", "pmix_base_async_modex", 1, "--mca", "pmix_base_collect_data", 0]


def by_plan(plan, prefix=()):
    """Words that start each rank as its letter says. No launcher can see through a script."""
    lines = ["case ${PMIX_RANK:-$PMI_RANK} in"]
    for rank, letter in enumerate(plan):
        words = (
            [*preloading(), JOB] if letter == "-" else under_rankweave(JOB, options=WAYS[letter])
        )
        delay = "sleep 1; " if letter == "l" else ""
        lines.append(f"{rank}) {delay}exec {shlex.join(map(str, [*prefix, *words]))};;")
    script = Path(f"start-{plan}").resolve()
    script.write_text("\n".join([*lines, "esac\n"]))
    return ["sh", script]


def assert_gathered(result, plan):
    assert result.stdout == f"{len(plan)} ranks, 0 wrong\n"
    assert "rankweave merge" not in result.stderr
    trace = Trace(TRACE)
    trace.assert_complete()
    assert len(trace.arrows) == len(plan) and not list(Path().glob("*.spool"))


def assert_spools_were_left(result, plan, reason="not traced"):
    assert result.stdout == f"{len(plan)} ranks, 0 wrong\n"
    (message,) = messages_of(result)
    assert reason in message and not Path(TRACE).exists()
    rankweave(*shlex.split(message.split("To get the trace: rankweave ")[1]))
    trace = Trace(TRACE)
    untraced = [rank for rank, letter in enumerate(plan) if letter == "-"]
    assert trace.description.get("missing_ranks", []) == untraced
    for rank in set(range(len(plan))) - set(untraced):
        assert trace.counts(rank)["MPI_Bcast"] == 1


def assert_outcome(result, plan):
    if set(plan) & set("-n"):
        assert_spools_were_left(result, plan, "--no-gather")
    else:
        assert_gathered(result, plan)


@pytest.mark.parametrize("plan", ["t-", "-t", "tt-t", "nt", "tn", "an", "a-", "at", "to", "tl"])
def test_on_one_host(plan):
    assert_outcome(run([MPIEXEC, "-n", len(plan), *by_plan(plan)], timeout=40), plan)


@pytest.mark.parametrize("plan", ["tttttt", "-ttttt", "t-tttt", "ttttt-"])
def test_a_large_job_decides_through_a_tree(plan):
    narrow = ["env", "RANKWEAVE_PRIVATE_ROLL_WIDTH=2"]
    assert_outcome(run([MPIEXEC, "-n", len(plan), *by_plan(plan, narrow)], timeout=40), plan)


def test_a_job_of_several_programs_is_gathered():
    rank = ["-n", 1, *under_rankweave(JOB)]
    assert_gathered(run([MPIEXEC, *rank, ":", *rank], timeout=40), "tt")


@pytest.mark.parametrize("plan", ["tttl", "ttt-", "--t-"])
@pytest.mark.parametrize("options", [[], ASYNC_MODEX] if IS_OPEN_MPI else [[]])
def test_on_two_hosts(plan, options):
    command = on_cluster(2, 2, *options, *by_plan(plan))
    result = run(command, status=None, timeout=40)
    # With no fence before it, Open MPI's MPI_Init on rare occasions misses a peer's address.
    if options and "PML add procs failed" in result.stderr:
        for spool in Path().glob("*.spool"):
            shutil.rmtree(spool)
        result = run(command, status=None, timeout=40)
    assert result.returncode == 0, result.stderr
    assert_outcome(result, plan)


def test_an_earlier_program_of_the_launch_does_not_count():
    if not IS_OPEN_MPI or not mpi_has("MPI_Session_init"):
        pytest.skip("only Open MPI 5's launcher serves several programs in turn")
    first = shlex.join(map(str, under_rankweave(JOB, options=["-o", "first.json"])))
    script = f'{first} >/dev/null 2>&1 && exec "$@"'
    result = run([MPIEXEC, "-n", 2, "sh", "-c", script, "sh", *by_plan("t-")], timeout=40)
    assert_spools_were_left(result, "t-")
    Trace("first.json").assert_complete()


@pytest.mark.parametrize("plan", ["tt", "aa"])
def test_a_launcher_that_cannot_be_asked_needs_a_promise(plan):
    if IS_OPEN_MPI:
        pytest.skip("Open MPI's launcher can always be asked")
    lines = by_plan(plan)[1].read_text().replace("$PMI_RANK", "$PMI_ID")
    result = run([MPIEXEC, "-pmi-port", "-n", 2, "sh", "-c", lines], timeout=40)
    if plan == "aa":
        assert_gathered(result, plan)
    else:
        assert_spools_were_left(result, plan, "--all-traced is not set")


def srun(interface, ranks, *command):
    need_namespaces()
    for name in ("slurmctld", "slurmd", "srun"):
        need_command(name)
    slurm = SOURCE / "tests" / "support" / "test-slurm"
    return run([slurm, "srun", f"--mpi={interface}", "-n", ranks, *command], timeout=90)


@pytest.mark.parametrize("plan", ["ttl", "t-t"])
def test_under_slurm(plan):
    if IS_OPEN_MPI:
        need_system_mpi()
    assert_outcome(srun("pmix" if IS_OPEN_MPI else "pmi2", len(plan), *by_plan(plan)), plan)


@pytest.mark.parametrize(
    ("absent", "answers"), [("none", ["all"] * 3), (2, ["unknown", "some", "some"])]
)
def test_the_roll_speaks_the_second_version_of_pmi(absent, answers):
    """Under --mpi=pmi2, the distribution's MPICH still speaks the first."""
    need_system_mpi()
    if not Path("/usr/include/slurm/pmi2.h").exists():
        lacking("Slurm's library for PMI-2")
    sources = [
        SOURCE / name
        for name in ("mpi/roll/pmi_roll.c", "mpi/roll/roll.c", "runtime/base/own_thread.c")
    ]
    flags = ["-D_GNU_SOURCE", '-DRANKWEAVE_VERSION="0"', f"-I{SOURCE}", f"-I{SOURCE}/runtime"]
    client = compile_with(CC, "linking/pmi2_client.c", *sources, *flags, "-pthread", "-lpmi2")
    lines = sorted(srun("pmi2", 3, client, absent).stdout.splitlines())
    assert lines == [f"card-{rank} {answer}" for rank, answer in enumerate(answers)]
