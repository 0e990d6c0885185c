"""The Python package's other events, its control functions and the optional module."""

import gzip
import json
import shutil
import signal
from pathlib import Path

from support.jobs import rankweave
from support.python import OPTIONAL, Events, encloses, record, run_script

RAISES = """
        @contextlib.contextmanager
        def raises(kind, words=""):
            try: yield
            except kind as error: assert words in str(error), error
            else: raise AssertionError(f"no {kind}")
"""


def test_every_kind_of_event():
    events = record("""
        import logging
        start = rw.now_ns()
        rw.set_process_name("trainer"); rw.set_thread_name("loop")
        rw.set_metadata(model="tiny", args={"lr": 0.5})
        rw.set_benchmark("bench", description="d", story="s", tags=["a", "b"], run_index=0)
        rw.set_benchmark(label="l")
        rw.set_coordinate("tp", 3)
        rw.add_slice("gpu", "kernel", start, start + 5000, "cuda", grid=4)
        rw.async_begin("request", "r1", url="u"); rw.async_end("request", "r1", status=200)
        rw.instant("mark", "io", n=1)
        rw.log("plain"); rw.log("bad", logging.CRITICAL); rw.log("fine", level=logging.DEBUG)
        logging.getLogger().addHandler(rw.LogHandler())
        logging.warning("%d left", 3)
        rw.counter("loss", 0.25); rw.counters("memory", used=3, args={"free": 1.5})
        rw.frame(); rw.frame(); rw.frame("epoch")
        for part in (rw.flow_begin, rw.flow_step, rw.flow_end):
            with rw.span(part.__name__): part("item", "key")
        buffer = object()
        rw.allocated(buffer, 100, "pool"); rw.allocated(64, 20, pool="pool")
        rw.freed(buffer, "pool")
        rw.clock_sync("one"); rw.clock_sync_issued("two", start); rw.clock_snapshot("ptp", 12)
        def named():
            rw.set_thread_name("chosen")
            rw.instant("elsewhere")
        thread = threading.Thread(target=named); thread.start(); thread.join()
    """)
    kernel, mark = events.one("kernel"), events.one("mark", "i")
    assert (events.label(kernel, "thread"), kernel["cat"]) == ("gpu", "cuda")
    assert abs(kernel["dur"] - 5) < 0.1 and events.args("kernel") == [{"grid": 4}]
    assert [span[2] for span in events.async_spans("request")] == [{"url": "u", "status": 200}]
    assert (mark["cat"], events.args("mark", "i")) == ("io", [{"n": 1}])
    assert events.label(mark, "thread") == "loop"
    assert events.label(events.one("elsewhere", "i"), "thread") == "chosen"
    assert "trainer" in events.label(mark, "process") and "TP03" in events.label(mark, "process")
    assert [(e["name"], e["args"]["text"]) for e in events.of("i") if e["cat"] == "log"] == [
        ("info", "plain"),
        ("error", "bad"),
        ("debug", "fine"),
        ("warning", "3 left"),
    ]
    assert events.args("loss", "C") == [{"value": 0.25}]
    assert events.args("memory", "C") == [{"used": 3, "free": 1.5}]
    assert (len(events.of("X", "frame")), len(events.of("X", "epoch"))) == (2, 1)
    for phase, part in zip("stf", ("begin", "step", "end"), strict=True):
        assert encloses(events.one(f"flow_{part}"), events.one("item", phase))
    assert len({event["id"] for event in events.of("stf")}) == 1
    assert [args["bytes"] for args in events.args("pool", "C")] == [100, 120, 20]
    one, two = events.args("clock_sync", "ic")
    assert one == {"sync_id": "one"} and two["sync_id"] == "two" and len(two) == 2
    assert events.args("clock_snapshot", "i") == [{"clock": "ptp", "time_ns": 12}]
    (rank,) = events.description["ranks"]
    benchmark = dict(name="bench", description="d", story="s", tags="a,b", run_index=0, label="l")
    assert rank["metadata"] == {"model": "tiny", "lr": 0.5} | {
        f"benchmark_{key}": value for key, value in benchmark.items()
    }


def test_locks():
    events = record("""
        plain = rw.TracedLock("plain")
        with plain:
            assert plain.locked() and not plain.acquire(timeout=0.001)
        for name, kind in (("reentrant", threading.RLock), ("simple", threading.Lock)):
            lock = rw.TracedLock(name, kind())
            condition = threading.Condition(lock)
            with condition, lock if name == "reentrant" else contextlib.nullcontext():
                condition.wait(0.001)
                condition.notify()
            assert not lock._is_owned()
        with rw.TracedLock("slots", threading.Semaphore(2), shared=True): pass
    """)
    waits = [(e["name"], e["args"].get("gave_up", False)) for e in events.of("X")]
    again = [("reentrant", False)] * 2 + [("simple", False)] * 2
    assert waits == [("plain", False), ("plain", True), *again, ("slots", False)]
    holds = ["plain", "reentrant", "reentrant", "simple", "simple", "slots"]
    assert events.names("b") == events.names("e") == holds
    assert not any("unfinished" in event["args"] for event in events.of("e"))
    assert [event["args"]["shared"] for event in events.of("e")] == [False] * 5 + [True]


def test_odd_values_never_raise():
    events = record("""
        import enum, fractions, numbers
        class Broken:
            def __repr__(self): raise RuntimeError
            __str__ = __index__ = __float__ = __bool__ = __repr__
        class Recursive:
            @rw.traced("self")
            def name(self): return "me"
            def __repr__(self): return self.name() + self.name()
        class Tensor:
            def __float__(self): return 2.0
            def __repr__(self): return "tensor"
        # These behave as numpy's do.
        class int32:
            def __index__(self): return 7
        numbers.Integral.register(int32)
        bool_ = type("bool_", (), {"__module__": "numpy", "__float__": lambda self: 1.0})
        class Word(str): pass
        odd = dict(
            surrogate="a\\udc80", nul="a\\0b", big=1 << 64, least=-1 << 63, none=None,
            broken=Broken(), recursive=Recursive(), tensor=Tensor(), int32=int32(), bool=bool_(),
            fraction=fractions.Fraction(1, 4), enum=enum.IntEnum("E", "A").A, word=Word("w"),
            bytes=b"\\xff", nan=float("nan"), infinite=float("inf"), huge=10**5000,
            long="é" * 10**5,
        )
        rw.instant("values", args=odd)
        rw.counters("series", args=odd)
        for v in odd.values():
            with rw.span(v, v, color=v, text=v, args=v) as s: s.annotate(args={v: v})
            rw.begin(v, v); rw.annotate(color=v); rw.end()
            rw.add_slice(v, v, v, v, v); rw.async_begin(v, v, v); rw.async_end(v, v, v)
            rw.instant(v, v, args={v: v}); rw.log(v, v); rw.counter(v, v); rw.frame(v)
            rw.flow_begin(v, v); rw.flow_step(v, v); rw.flow_end(v, v)
            rw.allocated(v, v, v); rw.freed(v, v)
            rw.lock_wait(v, v, v); rw.lock_gave_up(v, v); rw.lock_obtained(v, v, v)
            rw.lock_released(v, v); rw.clock_sync(v); rw.clock_sync_issued(v, v)
            rw.clock_snapshot(v, v); rw.set_process_name(v); rw.set_thread_name(v)
            rw.set_metadata(args={v: v})
            rw.set_benchmark(v, run_index=v, tags=[v]); rw.set_benchmark(tags=v)
        class Interrupted:
            def __repr__(self): sys.exit(3)
        try:
            rw.instant("interrupted", x=Interrupted())
            for _ in range(10): pass
        except SystemExit as request:
            rw.instant("delivered", code=request.code)
    """)
    (values,) = events.args("values", "i")
    expected = dict(
        surrogate="a\\udc80",
        nul="a\\x00b",
        big=str(1 << 64),
        least=-1 << 63,
        none="None",
        broken="<Broken>",
        recursive="meme",
        tensor="tensor",
        int32=7,
        bool=True,
        fraction=0.25,
        enum=1,
        word="w",
        bytes="b'\\xff'",
    )
    assert {key: values[key] for key in expected} == expected and len(values) == len(expected) + 4
    (series,) = events.args("series", "C")
    assert series["tensor"] == 2 and "none" not in series
    assert {"a\\udc80", "a\\x00b", "<Broken>", "w"} <= set(events.names())
    assert events.args("delivered", "i") == [{"code": 3}]


def test_control():
    run_script(
        RAISES
        + """
        import io, pathlib
        def work(name):
            with rw.span(name): pass
        work("too early"); rw.flush(); rw.disable()
        assert (rw.is_enabled(), rw.can_enable(), rw.is_controllable()) == (False, True, True)
        assert rw.drain() == [] and os.listdir() == ["script.py"]
        with raises(ValueError, "'t.txt'"): rw.enable("t.txt")
        with raises(ValueError, "json-array"): rw.enable("t.json", "xml")
        with raises(ValueError, "null"): rw.enable("t.json\\0x")
        with raises(OSError, "script.py/t.json"): rw.enable("script.py/t.json")
        with raises(OSError, "descriptor"): rw.enable(987)
        with raises(TypeError, "float"): rw.enable(1.5)
        with raises(io.UnsupportedOperation): rw.enable(io.BytesIO())
        with raises(ValueError, "xx=1"): rw.set_coordinate("xx", 1)
        with raises(ValueError, "tp="): rw.set_coordinate("tp", 1 << 40)
        with raises(TypeError, "missing"): rw.counter("x")
        with raises(TypeError, "at most 2"): rw.span("a", "b", "c")
        with raises(TypeError, "multiple"): rw.span("a", "b", category="c")
        with raises(TypeError, "unexpected"): rw.frame(nome="x")
        with raises(TypeError): rw.span.__enter__(5)

        rw.enable()
        assert (rw.is_enabled(), rw.can_enable()) == (True, False)
        with raises(rw.TracingError, "already"): rw.enable("other.json")
        work("default"); rw.flush()
        assert '"default"' in pathlib.Path("script.trace.json").read_text()
        rw.disable(); work("between")
        with raises(KeyError), rw.tracing(pathlib.Path("path.json")):
            work("path")
            raise KeyError
        with open("file.json", "w") as file, rw.tracing(file): work("file")
        with open("fd.gz", "wb") as file: rw.enable(file.fileno(), "json.gz")
        work("fd"); rw.disable()
        for name in ("first", "second"):
            with rw.tracing(b"array", format="json-array"): work(name)
        with rw.tracing("native", "rwv"): work("native")
        with rw.tracing("filter.json"):
            for categories in (["io", "net*"], "-io", None):
                rw.set_categories(categories)
                for category in ("io", "network", "python"):
                    with rw.span(category, category): pass
        """
    )
    for path, name in (("script.trace", "default"), ("path", "path"), ("file", "file")):
        assert Events(f"{path}.json").names() == [name]
    Path("fd.json").write_bytes(gzip.decompress(Path("fd.gz").read_bytes()))
    assert Events("fd.json").names() == ["fd"]
    array = json.loads(Path("array").read_text().rstrip("],\n") + "]")
    assert [event["name"] for event in array if event["ph"] == "X"] == ["first", "second"]
    rankweave("merge", Path("native").rename("native.rwv"), "-o", "native.json")
    assert Events("native.json").names() == ["native"]
    assert Events("filter.json").names() == [
        "io",
        "network",
        "network",
        "python",
        "io",
        "network",
        "python",
    ]


def test_drain_and_add_events():
    events = record(
        RAISES
        + """
        with rw.span("taken", k=1): pass
        (taken,) = [event for event in rw.drain() if event["ph"] == "X"]
        assert (taken["name"], taken["args"]["k"]) == ("taken", 1)
        with rw.span("kept"): pass
        rw.add_events(iter([{**taken, "name": "as dict"}]))
        rw.add_events(json.dumps([{**taken, "name": "as text", "tid": 5}]))
        with raises(ValueError, "JSON array"): rw.add_events("nonsense")
        """
    )
    assert sorted(events.names()) == ["as dict", "as text", "kept"]


def test_the_trace_is_written_after_ctrl_c():
    source = """
        rw.enable("t.json")
        with rw.span("work"): raise KeyboardInterrupt
    """
    run_script(source, status=-signal.SIGINT)
    assert Events("t.json").args("work") == [{"exception": "KeyboardInterrupt"}]


def test_the_optional_module_has_the_same_names_and_signatures():
    shutil.copy(OPTIONAL, ".")
    run_script("""
        import importlib, inspect, pathlib
        import rankweave_optional as real
        assert all(getattr(real, name) is getattr(rw, name) for name in rw.__all__)
        sys.modules["rankweave"] = None
        del sys.modules["rankweave_optional"]
        import rankweave_optional as idle
        stubs = {"__name__": "stubs"}
        text = pathlib.Path(rw.__file__).with_name("_native.pyi").read_text()
        text = text.replace("from typing_extensions", "# ").replace(" | None\\n", "\\n")
        exec("from __future__ import annotations\\n" + text, stubs)

        def shape(function):
            parameters = inspect.signature(function).parameters.values()
            return [(p.name, p.kind, p.default) for p in parameters if p.name != "self"]
        own = {k for k, v in vars(idle).items() if getattr(v, "__module__", 0) == idle.__name__}
        assert {name for name in own if name[0] != "_"} | {"Format"} == set(rw.__all__)
        assert idle.Format == rw.Format
        for name in set(rw.__all__) - {"Format", "TracingError", "TracedMeta"}:
            assert shape(getattr(idle, name)) == shape(getattr(rw, name)), name
            if getattr(rw._native, name, None) is getattr(rw, name):
                assert shape(stubs[name]) == shape(getattr(rw, name)), name
        for name in set(vars(rw.span)) - {"__new__", "__doc__"}:
            for other in (idle.span, stubs["span"]):
                assert shape(getattr(other, name)) == shape(getattr(rw.span, name)), name

        # What the extension shows of its parameters is what it accepts.
        for name in set(rw.__all__) & set(vars(rw._native)) - {"set_benchmark", "set_coordinate"}:
            function = getattr(rw, name)
            if function is getattr(rw._native, name):
                parameters = inspect.signature(function).parameters.values()
                by_place = [1 for p in parameters if p.kind is p.POSITIONAL_ONLY]
                named = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
                function(*by_place, **dict.fromkeys(named, 1))
                function(*by_place, *[1 for _ in named])
    """)


def test_the_optional_module_does_nothing_without_the_package():
    shutil.copy(OPTIONAL, ".")
    source = """
        import asyncio, logging, os, threading
        import rankweave_optional as rw
        def f(x): pass
        class C(metaclass=rw.TracedMeta): pass
        assert rw.traced(f) is rw.traced("x", name="n")(f) is rw.traced()(f) is f
        assert rw.traced_class(C) is rw.traced_class(private=True)(C) is C
        async def main():
            async with rw.span("a") as s: s.annotate(x=1)
        with rw.tracing("t.json"), rw.span("s", x=1), threading.Condition(rw.TracedLock("l")):
            asyncio.run(main())
            logging.getLogger().addHandler(rw.LogHandler()); logging.error("x")
            assert not (rw.is_enabled() or rw.can_enable() or rw.drain())
        assert sorted(os.listdir()) == ["rankweave_optional.py", "script.py"]
    """
    assert run_script(source, prelude="", env={"PYTHONPATH": ""}).stderr == ""
