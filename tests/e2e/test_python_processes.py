"""The Python package with multiprocessing, under `rankweave run` and with mpi4py."""

import os

import pytest

from support.build import lacking, need_system_mpi
from support.jobs import preloading, run, traced, under_rankweave
from support.python import ENVIRONMENT, Events, interpreter, run_script, script_command

FAMILY = """
    import multiprocessing, subprocess, time
    from concurrent.futures import ProcessPoolExecutor

    rw.enable("t.json")

    @rw.traced("x")
    def job(x):
        with rw.span("left out", "debug"): pass
        assert rw.is_enabled() and not rw.is_controllable() and not rw.can_enable()
        for control in (rw.disable, rw.enable):
            with contextlib.suppress(rw.TracingError):
                control()
                raise AssertionError(control)
        return os.getpid()

    def after_main_thread():
        threading.main_thread().join()
        job("late thread")

    def child():
        job("child")
        grandchild = multiprocessing.Process(target=job, args=["grandchild"], name="grandchild")
        grandchild.start(); grandchild.join()
        threading.Thread(target=after_main_thread).start()

    def victim(pipe):
        with rw.span("killed"):
            pipe.send(job("victim"))
            time.sleep(100)

    if __name__ == "__main__":
        multiprocessing.set_start_method(sys.argv[1])
        rw.set_categories("-debug")
        with rw.span("before"): pass
        with rw.span("parent"):
            process = multiprocessing.Process(target=child, name="first child")
            process.start()
            here, there = multiprocessing.Pipe()
            doomed = multiprocessing.Process(target=victim, args=[there], name="doomed")
            doomed.start(); there.close(); here.recv(); doomed.kill(); doomed.join()
            with multiprocessing.Pool(1) as pool: pool.map(job, ["pool"] * 2)
            with ProcessPoolExecutor(1) as executor: executor.submit(job, "executor").result()
            process.join()
            assert process.exitcode == 0
        if sys.argv[2:] != ["run"]:
            stranger = "import rankweave as rw; assert rw.can_enable() and not rw.is_enabled()"
            subprocess.run([sys.executable, "-c", stranger], check=True)
"""


def assert_shows_family(events):
    jobs = {event["args"]["x"]: event for event in events.of("X", "job")}
    assert sorted(events.names()) == ["before", *["job"] * 7, "killed", "parent"]
    assert len({event["pid"] for event in events.of("X")}) == 6
    assert jobs["late thread"]["pid"] == jobs["child"]["pid"]
    names = dict(child="first child", grandchild="grandchild", victim="doomed", pool="PoolWorker")
    for job, name in names.items():
        assert name in events.label(jobs[job], "process")
    assert events.args("killed") == [{"unfinished": True}]
    parent = events.one("parent")
    assert all(0 < job["ts"] - parent["ts"] < parent["dur"] for job in jobs.values())


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_children_land_in_the_parents_trace(method):
    run_script(FAMILY, method)
    assert_shows_family(Events("t.json"))
    assert sorted(os.listdir()) == ["script.py", "t.json"]


@pytest.mark.parametrize("method", ["forkserver", "spawn"])
def test_children_under_run(method):
    command = under_rankweave(*script_command(FAMILY), method, "run", options=["-o", "run.json"])
    assert "Traceback" not in run(command, ENVIRONMENT).stderr
    assert_shows_family(Events("run.json"))


@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_the_child_of_an_untraced_parent_writes_a_trace_of_its_own(method):
    source = """
        import multiprocessing, sys
        def child():
            import rankweave as rw
            rw.enable("child.json")
            with rw.span("own"): pass
        if __name__ == "__main__":
            if sys.argv[1] == "forkserver": import rankweave
            process = multiprocessing.get_context(sys.argv[1]).Process(target=child, name="kid")
            process.start(); process.join()
    """
    run_script(source, method, prelude="")
    events = Events("child.json")
    assert "kid" in events.label(events.one("own"), "process")


def test_the_command_passes_on_the_signals_and_environment_that_it_got():
    report = ["sh", "-c", "grep SigIgn /proc/self/status; echo ${LC_CTYPE-unset}"]
    plain = [*preloading(), "env", "-u", "LC_ALL", "-u", "LC_CTYPE", "LANG=C"]
    through = [*plain, interpreter(), "-m", "rankweave", "run", *report]
    assert run(through, ENVIRONMENT).stdout == run([*plain, *report]).stdout


def test_spans_share_the_timeline_with_mpi4py():
    need_system_mpi()
    if run([interpreter(), "-c", "import mpi4py"], status=None).returncode:
        lacking("mpi4py")
    command = script_command("""
        from mpi4py import MPI
        @rw.traced("rank")
        def step(rank):
            with rw.span("exchange"):
                MPI.COMM_WORLD.Sendrecv_replace(bytearray(8), 1 - rank, source=1 - rank)
        assert rw.is_enabled()
        step(MPI.COMM_WORLD.rank)
    """)
    _, trace = traced(2, *command, env=ENVIRONMENT)
    trace.assert_complete()
    for rank in (0, 1):
        (call,) = trace.named("MPI_Sendrecv_replace", rank)
        assert (call.parent.name, call.parent.parent.name) == ("exchange", "step")
        assert call.parent.parent.args["rank"] == rank
    assert len(trace.arrows) == 2
