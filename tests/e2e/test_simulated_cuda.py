"""GPU tests, layer 2: CUDA spans on a simulated driver, whose true times are known."""

import json
from pathlib import Path

import pytest

from support import perfetto
from support.gpu_programs import gpu_program
from support.jobs import TRACE, messages_of, preloading, rankweave, run, traced, under_rankweave
from support.python import ENVIRONMENT, Events, script_command
from support.traces import Trace

TOLERANCE_NS = 5000
VIRTUAL_TIME = {"RANKWEAVE_CLOCK": "monotonic"}


def play(scenario, *options, status=0):
    command = under_rankweave(gpu_program("simulated_scenarios"), scenario, options=options)
    return run(command, VIRTUAL_TIME, status)


def on_gpu(trace):
    return [s for s in trace.slices if s.category == "gpu_span"]


def named_on_gpu(trace, stem):
    return [s for s in on_gpu(trace) if s.name.partition(".")[0] == stem]


def assert_true_times(result, trace):
    (origin,) = (round(e["ts"] * 1000) for e in trace.events if e.get("name") == "origin")
    slices = {s.name: s for s in on_gpu(trace)}
    assert result.stdout and "lost" not in slices
    errors = []
    for name, start, end in map(str.split, result.stdout.splitlines()):
        found, start, end = slices[name], origin + int(start), origin + int(end)
        errors += [(abs(found.start - start), name), (abs(found.end - end), name)]
        errors.append((abs(found.args["gpu_ns"] - (end - start)), name))
    assert max(errors)[0] <= TOLERANCE_NS, sorted(errors)[-5:]
    return max(errors)[0]


def warnings_of(result):
    return [message for message in messages_of(result) if message.startswith("CUDA spans")]


def test_spans_are_true_after_a_simulated_hour():
    result, trace = play("hour"), Trace(TRACE)
    print("largest error in ns:", assert_true_times(result, trace), "of", len(on_gpu(trace)))
    trace.assert_complete()
    assert named_on_gpu(trace, "all")[0].duration > 3600e9
    for stem, parent in ("kernel", "step"), ("empty", "step"), ("step", "all"):
        assert {s.parent.name.partition(".")[0] for s in named_on_gpu(trace, stem)} == {parent}
    assert len({s.tid for s in on_gpu(trace)}) == 3


def test_each_stream_has_a_track_and_each_device_its_properties():
    result, trace = play("streams"), Trace(TRACE)
    assert_true_times(result, trace)
    trace.assert_complete()
    events = [e for e in trace.events if e["name"] == "thread_name"]
    names = {e["tid"]: e["args"]["name"] for e in events}
    for found in on_gpu(trace):
        assert names[found.tid] == f"GPU {found.args['device']} stream {found.args['stream']}"
    tracks = {
        stem: {names[s.tid] for s in named_on_gpu(trace, stem)}
        for stem in ("null", "legacy", "unbound", "own", "moved", "inner", "named")
    }
    assert tracks["null"] == tracks["legacy"] == tracks["unbound"] and len(tracks["own"]) == 2
    assert tracks["inner"] == tracks["named"] and len(set().union(*tracks.values())) == 5
    assert {track[:5] for track in tracks["moved"] | tracks["inner"]} == {"GPU 1"}
    assert {s.category for s in trace.named("named")} == {"solver", "gpu_span"}
    assert {k: v for k, v in trace.ranks[0]["metadata"].items() if k.startswith("gpu1")} == {
        "gpu1_name": "Simulated GPU B",
        "gpu1_uuid": "GPU-01112131-4151-6171-8191-a1b1c1d1e1f1",
        "gpu1_pci_bus_id": "0000:11:00.0",
        "gpu1_compute_capability": "9.0",
        "gpu1_multiprocessors": 133,
        "gpu1_memory_bytes": 81 << 30,
        "gpu1_cuda_version": "12.4",
    }


def test_arrows_lead_from_each_span_to_its_slice_in_every_format():
    play("streams")
    rankweave("merge", TRACE, "-o", "t.rwv")
    rankweave("merge", "t.rwv", "-o", "t.pftrace")
    view = perfetto.assert_same_in_perfetto(TRACE, "t.pftrace")
    assert sorted(to.name for _, to, *_ in view.flows) == sorted(
        s.name for s in on_gpu(Trace(TRACE))
    )
    for source, target, *_ in view.flows:
        assert source.name == target.name and source.category != target.category == "gpu_span"


@pytest.mark.parametrize(
    ("scenario", "dropped", "causes"),
    [
        ("shared_queue", 0, []),
        ("saturated", 0, []),
        ("capture", 4, []),
        ("hang", 17000, ["too many spans", "the recording ended first"]),
        ("reset", 5, ["the context was destroyed"]),
        ("own_context", 4, ["the context was destroyed"]),
        ("green_contexts", 1, ["the context was destroyed"]),
        ("fault", 2, ["CUDA_ERROR_ILLEGAL_ADDRESS"]),
        ("fork", 1, ["forked"]),
        ("unloading", 2, ["the process was exiting", "the recording ended first"]),
    ],
)
def test_trouble_costs_only_the_spans_that_it_must(scenario, dropped, causes):
    result, trace = play(scenario), Trace(TRACE)
    assert_true_times(result, trace)
    assert trace.description["dropped"] == len(trace.named("lost")) == dropped
    assert len(warnings_of(result)) == len(causes)
    for warning, cause in zip(warnings_of(result), causes, strict=True):
        assert cause in warning


def test_a_killed_job_keeps_what_was_collected():
    result = play("killed", "--keep-last", "1M", status=-9)
    rankweave("merge", f"{TRACE}.spool", "-o", "t.json")
    assert_true_times(result, Trace("t.json"))


@pytest.mark.parametrize(("scenario", "streams"), [("threads", 4), ("poor_anchors", 1)])
def test_slices_nest_whatever_disturbs_the_anchors(scenario, streams):
    play(scenario)
    trace = Trace(TRACE)
    trace.assert_complete()
    assert [s.parent.name for s in named_on_gpu(trace, "inner")] == ["outer"] * 600
    assert len({s.tid for s in on_gpu(trace)}) == streams


def test_a_span_stays_in_the_session_in_which_it_began():
    program = gpu_program("simulated_scenarios")
    run([program, "sessions"], {**VIRTUAL_TIME, "RANKWEAVE_OUTPUT": "first.json"})
    first, second = Trace("first.json"), Trace("second.json")
    assert (first.description["dropped"], second.description["dropped"]) == (1, 0)
    assert [s.name for s in on_gpu(first) + on_gpu(second)] == ["second.0"]


def test_a_hidden_span_has_no_slice():
    play("streams", "--categories", "-span")
    assert [s.name for s in on_gpu(Trace(TRACE))] == ["named"]


def test_the_gather_waits_for_the_stream_and_the_commands_see_it():
    _, trace = traced(2, gpu_program("simulated_mpi_job"))
    trace.assert_complete()
    assert len({e["id"] for e in trace.events if e["ph"] == "f" and e["cat"] == "gpu_span"}) == 12
    assert all(s.args["gpu_ns"] > 19.99e6 for s in on_gpu(trace))

    def ask(*question):
        return json.loads(rankweave(*question, TRACE, "--json").stdout)

    assert {(row["name"], row["count"]) for row in ask("query", "gpu-zones")} == {
        ("step", 6),
        ("kernel", 6),
    }
    assert "gpu_span" not in {row["category"] for row in ask("query", "zones")}
    busy = [sum(s.duration for s in named_on_gpu(trace, "step") if s.rank == r) for r in (0, 1)]
    assert [row["busy_ns"] for row in ask("query", "gpu-contexts")] == busy
    assert [rank["gpu"]["compute_ns"] for rank in ask("report")["ranks"]] == busy


PYTHON_PROGRAM = """
    import ctypes, types
    cuda = ctypes.CDLL("libcuda.so.1")
    cuda.simulated_stream.restype = ctypes.c_void_p
    cuda.simulated_set_device(0)
    one, two, three = (cuda.simulated_stream(0) for _ in range(3))
    like = types.SimpleNamespace

    def work(name, stream, handle, **more):
        with rw.cuda_span(name, stream, **more):
            cuda.simulated_launch(ctypes.c_void_p(handle), ctypes.c_int64(3000000))

    rw.enable("t.json")
    work("handle", one, one, size=5)
    work("torch", like(cuda_stream=two), two)
    work("cupy", like(ptr=three, synchronize=None), three)
    work("protocol", like(__cuda_stream__=lambda: (0, one)), one)
    work("legacy", None, 0)
    sys.modules["cupy"] = like(cuda=like(get_current_stream=lambda: three))
    work("cupy's current", None, three)
    sys.modules["torch"] = like(cuda=like(is_initialized=lambda: True, current_stream=lambda: two))
    work("torch's current", None, two)

    def suspended(name, stream):
        with rw.cuda_span(name, stream):
            yield
    first, second = suspended("first", one), suspended("second", two)
    next(first); next(second); list(first); list(second)
    with contextlib.suppress(KeyError), rw.cuda_span("raising", one):
        raise KeyError
    rw.flush()
    os.rename("t.json", "flushed.json")
    work("drained", one, one)
    print(*(e["name"] for e in rw.drain() if e["ph"] == "X" and e["cat"] == "gpu_span"))
"""


def test_python_takes_the_streams_of_libraries():
    libraries = [gpu_program(f"simulated/lib{name}") for name in ("virtual_clock.so", "cuda.so.1")]
    command = [*preloading(*libraries), *script_command(PYTHON_PROGRAM)]
    assert "drained" in run(command, {**ENVIRONMENT, **VIRTUAL_TIME}).stdout.split()
    events = Events(Path("flushed.json"))
    gpu = {e["name"]: e for e in events.of("X") if e["cat"] == "gpu_span"}
    host = {e["name"]: e for e in events.of("X") if e["cat"] == "python"}
    tracks = {}
    for name, event in gpu.items():
        tracks.setdefault(event["tid"], set()).add(name)
    assert sorted(tracks.values(), key=len) == [
        {"legacy"},
        {"cupy", "cupy's current"},
        {"torch", "torch's current", "second"},
        {"handle", "protocol", "first", "raising"},
    ]
    assert 3000 <= gpu["handle"]["dur"] < 3200 and gpu.keys() == host.keys()
    assert host["handle"]["args"]["size"] == 5 and host["handle"]["args"]["function"] == "work"
    assert host["raising"]["args"]["exception"] == "KeyError"
    assert host["first"]["ts"] + host["first"]["dur"] < host["second"]["ts"]


def test_a_mig_instance_has_the_prefix_of_one():
    command = under_rankweave(gpu_program("simulated_scenarios"), "streams")
    run(command, {**VIRTUAL_TIME, "SIMULATED_MIG": 1})
    assert Trace(TRACE).ranks[0]["metadata"]["gpu1_uuid"].startswith("MIG-01112131-")
