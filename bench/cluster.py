"""Jobs on test hosts, each of which has its own clock. They need root and Open MPI."""

from pathlib import Path

from harness import SOURCE, Word, run

SUPPORT = SOURCE / "tests" / "support"


def on_cluster(hosts: int, ranks_per_host: int, *command: Word) -> list[Word]:
    return [SUPPORT / "test-cluster", hosts, ranks_per_host, *command]


def with_skewed_clock(ppm: float, wander_us: float) -> list[Word]:
    """Words that run the command after them on a clock that drifts and wanders."""
    library = Path("libskew-clock.so").resolve()
    run(["cc", "-O2", "-shared", "-fPIC", SUPPORT / "skew-clock.c", "-o", library, "-ldl", "-lm"])
    return ["env", f"LD_PRELOAD={library}", f"SKEW_PPM={ppm}", f"SKEW_WANDER_US={wander_us}"]
