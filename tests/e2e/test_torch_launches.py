"""How PyTorch jobs get their one trace, however they are started, and that we are a good guest."""

import json
import sys
from pathlib import Path

import pytest

from support.build import RANKWEAVE
from support.cluster import LOCAL_SPOOL, needs_cluster, run_on_hosts
from support.gpu_runs import report
from support.jobs import TRACE, finish, messages_of, preloading, run, start
from support.torch_jobs import (
    OLDER_PYTORCH,
    PROGRAMS,
    PYTORCH,
    QUIET,
    command_of,
    run_traced,
    traces_written,
)
from support.traces import Trace

SCENES = PROGRAMS / "scenes.py"
BOTH_VERSIONS = pytest.mark.parametrize("version", [PYTORCH, OLDER_PYTORCH], ids=lambda p: p.name)
FORWARD = "import torch; torch.nn.ReLU()(torch.ones(1))"


def assert_last_rank_is_slow(trace):
    ranks = trace.description["ranks"]
    assert all(rank["finished"] for rank in ranks)
    assert sum((s.name, s.category) == ("all_reduce", "torch") for s in trace.slices) == 20 * len(
        ranks
    )
    assert [len(ranks) - 1] in [
        finding["culprit_ranks"] for finding in report(trace.path)["findings"]
    ]


@needs_cluster
@pytest.mark.parametrize("launcher", ["torchrun", "python"])
def test_hosts_with_skewed_clocks_and_local_disks_write_one_trace(launcher):
    """torchrun's store outlives the ranks. Without it, the store ends with the default group."""
    script = {
        "torchrun": f"{command_of(PYTORCH, 'torchrun')} --nnodes 2"
        " --node-rank $OMPI_COMM_WORLD_RANK --master-addr node0 --nproc-per-node 1",
        "python": "env RANK=$OMPI_COMM_WORLD_RANK WORLD_SIZE=2 MASTER_ADDR=node0 MASTER_PORT=29500"
        f" {command_of(OLDER_PYTORCH)}",
    }[launcher]
    Path("job.sh").write_text(
        f"{script} {SCENES} slow_rank && find /var/tmp -type f | sed s/^/left:/\n"
    )
    result = run_on_hosts(
        *(2, 1, "bash", "job.sh"),
        options=[LOCAL_SPOOL],
        ppm=100,
        env={**QUIET, "GLOO_SOCKET_IFNAME": "eth0"},
    )
    trace = Trace(TRACE)
    assert [rank["host"] for rank in trace.ranks.values()] == ["node0", "node1"]
    assert_last_rank_is_slow(trace)
    clock = trace.ranks[1]["clock"]
    assert clock["method"].startswith("sync") and len(clock["markers"]) == 2
    # The second host's clock is 1,000 s ahead.
    assert clock["offset_ns"] < -999e9 and 0 < trace.description["clock_error_ns"] < 20e6
    assert "left:" not in result.stdout and "verdict: " in result.stderr, result.stderr


def test_ranks_that_each_have_their_own_run_write_one_trace():
    command = [
        *preloading(),
        RANKWEAVE,
        "run",
        "-o",
        TRACE,
        command_of(PYTORCH),
        SCENES,
        "slow_rank",
    ]
    place = {**QUIET, "WORLD_SIZE": 2, "MEETING_FILE": Path("store").resolve()}
    for rank in [start(command, {**place, "RANK": rank}) for rank in range(2)]:
        finish(rank)
    assert_last_rank_is_slow(Trace(TRACE))
    assert {path.name for path in Path().iterdir()} <= {TRACE, "store"}


def test_spawned_workers_are_ranks_and_their_loaders_and_parent_are_not():
    options = ["-o", TRACE, "--scheduling"]
    run_traced(
        command_of(OLDER_PYTORCH), SCENES, "loader", options=options, env={"START_METHOD": "spawn"}
    )
    trace = Trace(TRACE)
    assert [len(rank["subprocesses"]) for rank in trace.ranks.values()] == [2, 1, 1]
    assert [s.rank for s in trace.slices if s.name == "load batch"] == [0] * 4 + [1] * 4 + [2] * 4
    assert list(Path().iterdir()) == [Path(TRACE)]


def test_a_helper_with_a_group_of_its_own_is_a_child_of_its_rank():
    result = run_traced(command_of(PYTORCH), SCENES, "with_helpers", options=["-o", TRACE])
    assert [len(rank["subprocesses"]) for rank in Trace(TRACE).ranks.values()] == [0, 1, 0]
    assert list(Path().iterdir()) == [Path(TRACE)], result.stderr


def test_two_jobs_at_once_get_a_trace_each():
    job = f"{command_of(OLDER_PYTORCH)} {SCENES} loader"
    result = run_traced("bash", "-c", f"{job} & {job}; wait")
    for trace in map(Trace, traces_written(result)):
        assert [len(rank["subprocesses"]) for rank in trace.ranks.values()] == [1, 1, 1]
    assert len(traces_written(result)) == len(list(Path().iterdir())) == 2


def test_a_rank_that_starts_the_other_and_ends_first_has_a_trace():
    Path("job.py").write_text(
        "import os, time, torch, torch.distributed as dist\n"
        "rank = int(os.fork() == 0)\n"
        "dist.init_process_group('gloo', f'file://{os.getcwd()}/store', None, 2, rank)\n"
        "dist.barrier()\n"
        "time.sleep(rank / 2)\n"
    )
    run_traced(command_of(PYTORCH), "job.py", options=["-o", TRACE])
    assert [rank["finished"] for rank in Trace(TRACE).ranks.values()] == [True, True]


@BOTH_VERSIONS
def test_the_compiler_the_profiler_and_sitecustomize_work_as_before(version):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("MARK = 'theirs'\n")
    command, env = [command_of(version), "-X", "dev", PROGRAMS / "guest.py"], {"PYTHONPATH": "site"}
    untraced = start(command, {**QUIET, **env})
    traced = run_traced(*command, options=["-o", TRACE], env=env)
    facts = json.loads(traced.stdout)
    assert facts == json.loads(finish(untraced).stdout) and facts["site"] == "theirs"
    names = [s.name for s in Trace(TRACE).slices]
    assert {"forward", "backward", "block"} <= set(names)
    # A range that outlives the one around it goes on in a second slice.
    assert (names.count("outer"), names.count("inner")) == (1, 2)


def test_a_python_that_never_imports_torch_loads_nothing_more():
    command = [sys.executable, "-c", "import sys; print(sorted(sys.modules), sys.meta_path[0])"]
    modules = [
        result.stdout.partition(" at ")[0] for result in (run(command), run_traced(*command))
    ]
    assert modules[0] == modules[1]


def test_no_torch_leaves_it_alone():
    script = f"{FORWARD}; import sys; assert not [m for m in sys.modules if 'rankweave' in m]"
    result = run_traced(command_of(PYTORCH), "-c", script, options=["--no-torch"])
    (message,) = messages_of(result)
    assert "nothing was recorded" in message and "MPI" not in message


def test_a_pytorch_with_other_internals_is_left_alone_and_that_is_said_once():
    """The class that has PyTorch's name for a reducer loses a method while torch is imported."""
    Path("sitecustomize.py").write_text(
        "import sys\n"
        "def spoil(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'torch.nn.parallel.distributed':\n"
        "        del sys.modules['torch._C._distributed_c10d'].Reducer._rebuild_buckets\n"
        "sys.addaudithook(spoil)\n"
    )
    script = f"{FORWARD}; assert not hasattr(torch.nn.Module._call_impl, '__wrapped__')"
    result = run_traced(command_of(PYTORCH), "-c", script, env={"PYTHONPATH": "."})
    assert sum("is left alone" in message for message in messages_of(result)) == 1
