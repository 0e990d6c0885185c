"""Your own events, on one timeline with every rank's MPI calls.

    with rankweave.tracing("step.json"), rankweave.span("step", number=3):
        ...

Events are recorded after enable(), and under `rankweave run`. Otherwise they do nothing.
"""

import sys as _sys
from importlib import import_module as _import_module

__all__ = [
    "Format",
    "LogHandler",
    "TracedLock",
    "TracedMeta",
    "TracingError",
    "add_events",
    "add_slice",
    "allocated",
    "annotate",
    "async_begin",
    "async_end",
    "begin",
    "can_enable",
    "clock_snapshot",
    "clock_sync",
    "clock_sync_issued",
    "counter",
    "counters",
    "cuda_span",
    "disable",
    "drain",
    "enable",
    "end",
    "flow_begin",
    "flow_end",
    "flow_step",
    "flush",
    "frame",
    "freed",
    "instant",
    "is_controllable",
    "is_enabled",
    "lock_gave_up",
    "lock_obtained",
    "lock_released",
    "lock_wait",
    "log",
    "now_ns",
    "open",
    "set_benchmark",
    "set_categories",
    "set_coordinate",
    "set_metadata",
    "set_process_name",
    "set_thread_name",
    "span",
    "traced",
    "traced_class",
    "tracing",
]

try:
    from . import _children, _control, _native
    from ._control import (
        Format,
        TracingError,
        add_events,
        disable,
        drain,
        enable,
        flush,
        set_benchmark,
        set_categories,
        set_coordinate,
        tracing,
    )
    from ._decorators import TracedMeta, traced, traced_class
    from ._locks import TracedLock
    from ._logging import LogHandler
    from ._native import (
        add_slice,
        allocated,
        annotate,
        async_begin,
        async_end,
        begin,
        can_enable,
        clock_snapshot,
        clock_sync,
        clock_sync_issued,
        counter,
        counters,
        cuda_span,
        end,
        flow_begin,
        flow_end,
        flow_step,
        frame,
        freed,
        instant,
        is_controllable,
        is_enabled,
        lock_gave_up,
        lock_obtained,
        lock_released,
        lock_wait,
        log,
        now_ns,
        set_metadata,
        set_process_name,
        set_thread_name,
        span,
    )
    from .analysis import open
except ImportError as _error:
    # `rankweave run` of another release has preloaded its recorder. The job must go on.
    if "RANKWEAVE_PRIVATE_" not in str(_error):
        raise
    _sys.stderr.write(
        f"rankweave: Python's events are not recorded: the package in {__path__[0]} is of another "
        "release than the recorder. Use the `rankweave` command that came with the package\n"
    )
    _stand_in = _import_module("._stand_in", __name__)
    globals().update({name: getattr(_stand_in, name) for name in __all__}, __version__="unknown")
else:
    __version__ = _native.version

    _control.name_program()
    _children.follow_multiprocessing()
