"""Traces the benchmarks' programs on test hosts, whose clocks may drift and wander."""

from pathlib import Path

import pytest

from support.build import CC, IS_OPEN_MPI, SOURCE, built
from support.jobs import on_cluster, run, under_rankweave

needs_cluster = pytest.mark.skipif(not IS_OPEN_MPI, reason="the test cluster needs Open MPI")

# Each host has its own /var/tmp, which vanishes with the job.
LOCAL_SPOOL = "--spool=/var/tmp/spool"


def bench_program(name):
    return built(f"bench/{name}")


def _skew_library():
    library = Path("libskew-clock.so").resolve()
    source = SOURCE / "tests" / "support" / "skew-clock.c"
    run([CC, "-O2", "-shared", "-fPIC", source, "-o", library, "-ldl", "-lm"])
    return library


def run_on_hosts(hosts, ranks_per_host, *command, options, ppm=0, wander_us=0, period_s=20, **how):
    traced = under_rankweave(
        *command, options=["--clock=monotonic", *options], preload=[_skew_library()]
    )
    skew = [f"SKEW_PPM={ppm}", f"SKEW_WANDER_US={wander_us}", f"SKEW_PERIOD_S={period_s}"]
    return run(on_cluster(hosts, ranks_per_host, "env", *skew, *traced), timeout=300, **how)
