"""Spans and decorators of the Python package."""

from pathlib import Path

from support.python import encloses, record, run_script


def test_spans_nest_and_carry_their_notes():
    events = record("""
        def work():
            with rw.span("outer", "io", n=1, x=0.5, ok=True, name="n", args={"category": "c"}) as s:
                with rw.span("inner", color=0x12AB, text="words"):
                    s.annotate(late=1)
                    rw.annotate(now=2)
            with rw.span():
                rw.begin("begun", category="net", text=7, k="v")
                rw.end()
        work()
        rw.end()
        with rw.span("many", args={f"k{i}": i for i in range(40)}): pass
    """)
    assert events.names() == ["outer", "inner", "work", "begun", "many"]
    assert [event["cat"] for event in events.of("X")] == ["io", "python", "python", "net", "python"]
    assert encloses(events.one("outer"), events.one("inner"))
    assert not encloses(events.one("outer"), events.one("work"))
    assert events.args("outer") == [dict(n=1, x=0.5, ok=True, name="n", category="c", late=1)]
    assert events.args("outer")[0]["ok"] is True
    assert events.args("inner") == [{"color": "#0012ab", "text": "words", "now": 2}]
    assert events.args("begun") == [{"text": "7", "k": "v"}]
    assert events.args("many") == [{f"k{i}": i for i in range(40)}]


def test_a_span_knows_its_place_in_the_source():
    events = record("""
        def work():
            with rw.span("same"): pass
            with rw.span("same"): pass
            rw.begin("same"); rw.end()
        @rw.traced
        def whole(): pass
        work(); whole()
    """)
    notes = [event["args"] for event in events.of("X")]
    places = [(each["function"], Path(each["file"]).name, each["line"]) for each in notes]
    assert places == [("work", "script.py", line) for line in (4, 5, 6)] + [
        ("whole", "script.py", 7)
    ]


def test_more_names_and_categories_than_the_cache_holds():
    events = record("""
        for _ in range(2):
            for i in range(9000):
                with rw.span(f"n{i // 2}", f"c{i % 2}"): pass
    """)
    expected = [(f"n{i // 2}", f"c{i % 2}") for i in range(9000)]
    assert [(event["name"], event["cat"]) for event in events.of("X")] == 2 * expected


def test_one_object_is_reentrant_reusable_and_shared_by_threads():
    events = record("""
        rw.disable()
        shared = rw.span("shared", k=1)
        with shared:
            rw.enable("t.json")
        together = threading.Barrier(3)
        def work():
            with shared, shared:
                together.wait()
        threads = [threading.Thread(target=work, name=f"worker {i}") for i in range(2)]
        for thread in threads: thread.start()
        work()
        for thread in threads: thread.join()
        with contextlib.ExitStack() as stack:
            for _ in range(100): stack.enter_context(rw.span("stacked"))
        def deep(n):
            with rw.span("deep"): n and deep(n - 1)
        deep(99)
    """)
    assert events.args("shared") == [{"k": 1}] * 6
    threads = sorted(events.label(event, "thread") for event in events.of("X", "shared"))
    assert threads == sorted(["main", "worker 0", "worker 1"] * 2)
    for name in ("stacked", "deep"):
        assert events.args(name) == [{}] * 100
        assert encloses(events.of("X", name)[-2], events.of("X", name)[-1])


def test_a_span_that_is_still_referred_to_is_never_recycled():
    events = record("""
        kept = [rw.span(f"kept {i}") for i in range(100)]
        methods = [(span.__enter__, span.__exit__) for span in map(rw.span, "abc")]
        rw.span("abandoned").__enter__().annotate(stale=1)
        rw.end()
        for _ in range(100):
            with rw.span("other"): pass
        for span in kept:
            with span: pass
        for enter, leave in methods:
            enter(); leave(None, None, None)
    """)
    kept = [f"kept {i}" for i in range(100)]
    assert events.names() == ["abandoned", *["other"] * 100, *kept, *"abc"]
    assert events.args("other") == [{}] * 100


def test_spans_close_on_exceptions():
    events = record("""
        class Mine(Exception): pass
        @rw.traced
        def fails(): raise Mine("why")
        try:
            with rw.span("block"): fails()
        except Mine as error:
            assert error.args == ("why",)
            assert error.__traceback__.tb_next.tb_frame.f_code.co_name == "fails"
        else:
            sys.exit(1)
        with rw.span("after"): pass
    """)
    assert events.args("block") == events.args("fails") == [{"exception": "Mine"}]
    assert not encloses(events.one("block"), events.one("after"))


def test_blocks_that_are_suspended_become_async_spans():
    events = record("""
        import asyncio
        shared = rw.span("shared")
        @contextlib.contextmanager
        def managed(name):
            with rw.span(name): yield
        async def task(number, go, done):
            with rw.span("busy"): pass
            with managed("managed busy"): pass
            with shared, managed("managed"), rw.span("waits", n=number, color=255) as s:
                try:
                    with contextlib.nullcontext(): await go.wait()
                finally:
                    s.annotate(woke=number)
            async with contextlib.AsyncExitStack() as stack:
                await stack.enter_async_context(rw.span("explicit"))
                done.set()
        async def main():
            a, b, c = (asyncio.Event() for _ in range(3))
            tasks = asyncio.gather(task(0, a, b), task(1, b, c))
            await asyncio.sleep(0)
            a.set()
            await tasks
        asyncio.run(main())

        def batches():
            with rw.span("epoch"):
                for i in range(2):
                    with rw.span("read"): pass
                    yield i
        source = batches()
        for _ in range(3):
            with rw.span("fetch"): next(source, None)
    """)
    assert events.names() == ["busy", "managed busy"] * 2 + ["fetch", "read"] * 2 + ["fetch"]
    for name in ("shared", "managed", "waits"):
        first, second = events.async_spans(name)
        assert first[0] < second[0] < first[1] < second[1]
    notes = [span[2] for span in events.async_spans("waits")]
    assert notes == [{"n": n, "woke": n, "color": "#0000ff"} for n in (0, 1)]
    assert len(events.async_spans("explicit")) == 2
    ((start, end, _),) = events.async_spans("epoch")
    assert start < events.of("X", "fetch")[1]["ts"] < events.of("X", "fetch")[2]["ts"] < end


def test_traced_records_chosen_arguments():
    events = record("""
        @rw.traced("a", "b", "c", "extra", name="named", category="io", color=1, text="t")
        def f(a, /, b=[2], *rest, c=3, **more):
            b.append(0)
            return a
        assert f(1, [5], 6, 7) == 1
        f("x", c=4, b=[], extra=None, a="not this one")
        f(0)
        for bad in ("missing", "rest"):
            try: rw.traced(bad)(lambda *rest: 0)
            except ValueError as error: assert repr(bad) in str(error)
            else: sys.exit(1)
    """)
    fixed = {"color": "#000001", "text": "t"}
    assert events.args("named") == [
        {**fixed, "a": 1, "b": "[5]", "c": 3},
        {**fixed, "a": "x", "b": "[]", "c": 4, "extra": "None"},
        {**fixed, "a": 0, "b": "[2]", "c": 3},
    ]
    assert {event["cat"] for event in events.of("X")} == {"io"}


def test_a_traced_function_passes_for_the_function():
    events = record("""
        import copy, functools, gc, inspect, pickle, typing, weakref
        from unittest import mock
        @rw.traced
        def f(a: int, b: str = "") -> int:
            "doc"
            return sys._getframe(1).f_code.co_name
        assert (f.__name__, f.__doc__, f.__module__) == ("f", "doc", "__main__")
        assert str(inspect.signature(f)) == "(a: int, b: str = '') -> int"
        assert typing.get_type_hints(f)["a"] is int and inspect.isfunction(f)
        assert pickle.loads(pickle.dumps(f)) is f is copy.deepcopy(f)
        assert f(1) == "<module>" and "def f" in inspect.getsource(f)
        mock.create_autospec(f)(1)
        assert rw.traced(len)("ab") == 2 and rw.traced(functools.partial(max, 1))(2) == 2
        class Base:
            @rw.traced
            def __init_subclass__(cls): cls.seen = True
            @rw.traced("x")
            def method(self, x): return self
            @rw.traced
            @staticmethod
            def static(): return 5
        class Child(Base): pass
        child = Child()
        bound = child.method
        assert Child.seen and child.method(1) is bound(x=2) is child and child.static() == 5
        def cycles():
            @rw.traced
            def again(): return again
            owner = Base()
            owner.span = rw.span("x", owner=owner)
            return weakref.ref(again), weakref.ref(owner)
        references = cycles()
        gc.collect()
        assert [reference() for reference in references] == [None, None]
    """)
    methods = ["__init_subclass__", "method", "method", "static"]
    assert events.names() == ["f", "len", "max"] + [f"Base.{name}" for name in methods]
    assert events.args("Base.method") == [{"x": 1}, {"x": 2}]


def test_traced_generators_and_coroutines():
    events = record("""
        import asyncio, inspect
        @rw.traced("n")
        def generator(n):
            try:
                assert (yield 1) == "sent"
                yield 2
            except KeyError:
                yield "caught"
            return "result"
        g = generator(7)
        assert next(g) == 1
        rw.instant("between")
        assert g.send("sent") == 2 and g.throw(KeyError()) == "caught"
        try: next(g)
        except StopIteration as stop: assert stop.value == "result"
        g = generator(8); next(g); g.close()

        @rw.traced("n")
        async def coroutine(n):
            await asyncio.sleep(0)
            return 1 // n
        closed = []
        @rw.traced
        async def stream():
            try:
                assert (yield 1) == "sent"
                yield 2
            except KeyError:
                yield "caught"
            finally:
                await asyncio.sleep(0)
                closed.append(True)
        async def main():
            results = await asyncio.gather(coroutine(1), coroutine(0), return_exceptions=True)
            assert results[0] == 1 and isinstance(results[1], ZeroDivisionError)
            s = stream()
            assert [await s.asend(None), await s.asend("sent")] == [1, 2]
            assert await s.athrow(KeyError()) == "caught"
            await s.aclose()
            assert closed
        asyncio.run(main())
        assert inspect.isgeneratorfunction(generator) and inspect.isasyncgenfunction(stream)
        assert inspect.iscoroutinefunction(coroutine)
    """)
    assert events.args("generator") == [{"n": 7}] * 4 + [{"n": 8}] * 2
    assert not any(encloses(run, events.one("between", "i")) for run in events.of("X"))
    first, second = events.async_spans("coroutine")
    assert second[0] < first[1]
    assert [first[2], second[2]] == [{"n": 1}, {"n": 0, "exception": "ZeroDivisionError"}]
    assert [span[2] for span in events.async_spans("stream")] == [{}] * 4


def test_whole_classes():
    events = record("""
        import functools
        @rw.traced_class(category="model")
        class A:
            class Inner: pass
            def __init__(self): self._hidden()
            def __call__(self): return len(self)
            def __len__(self): return 3
            def _hidden(self): pass
            @staticmethod
            def static(x): return x
            @classmethod
            def make(cls): return cls()
            @property
            def size(self): return 1
            @size.setter
            def size(self, value): pass
            @functools.cached_property
            def once(self): return 2
            @rw.traced(name="own", category="model")
            def already(self): pass
        a = A.make()
        a.size = a.size
        assert (a(), a.static(4), a.once, a.once, a.already()) == (3, 4, 2, 2, None)
        class B(metaclass=rw.TracedMeta):
            def run(self): pass
        class C(B):
            def run(self): super().run()
        C().run()
        @rw.traced_class(private=True)
        class D:
            def _hidden(self): pass
        @rw.traced
        class E(D):
            def run(self): self._hidden()
        E().run()
    """)
    of_a = [
        f"A.{name}" for name in ["make", "__init__", "size", "size", "__call__", "static", "once"]
    ]
    assert events.names() == [*of_a, "own", "C.run", "B.run", "E.run", "D._hidden"]
    assert [event["cat"] for event in events.of("X")] == ["model"] * 8 + ["python"] * 4


def test_recording_holds_on_to_nothing():
    run_script("""
        import gc, tracemalloc, types
        rw.enable("t.rwv")
        @rw.traced("x", color=1)
        def f(x): raise KeyError
        def suspended(x):
            with rw.span("g", x=x) as s:
                s.annotate(y=x)
                yield
        thing = object()
        def work():
            for x in (thing, "\\udc80\\0", 1 << 70, 2.5):
                with rw.span(x, x, text=x, x=x, args=types.MappingProxyType({x: x})) as s:
                    s.annotate(x=x); rw.annotate(args={x: x})
                with contextlib.suppress(KeyError), rw.span("fails"): f(x)
                list(suspended(x))
                rw.begin("b", x=x); rw.end(); rw.counters("c", a=x, b=1); rw.log(x, x)
                rw.async_begin("a", x, x=x); rw.async_end("a", x); rw.add_slice("t", "s", x, x)
        def blocks_after(rounds):
            for _ in range(rounds): work()
            gc.collect()
            return len(tracemalloc.take_snapshot().traces), sys.getrefcount(None)
        tracemalloc.start()
        before, after = blocks_after(50), blocks_after(200)
        assert all(abs(a - b) < 150 for a, b in zip(before, after)), (before, after)
    """)
