"""Runs commands and MPI jobs."""

import contextlib
import functools
import os
import signal
import subprocess

from support.build import (
    CC,
    MPIEXEC,
    NEEDS_MPI,
    RANKWEAVE,
    SANITIZE,
    SOURCE,
    lacking,
    need_mpi,
)
from support.traces import Trace

TRACE = "out.json.gz"
CLUSTER = SOURCE / "tests" / "support" / "test-cluster"


def environment(extra=None):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("RANKWEAVE_")}
    return {
        **inherited,
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_hwloc_base_binding_policy": "none",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_odls_base_sigkill_timeout": "0",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        # Probing for network hardware is most of a small job's time.
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "^smcuda,uct,ofi,openib",
        # The MPI libraries leak by design.
        "ASAN_OPTIONS": "detect_leaks=0",
        **{key: str(value) for key, value in (extra or {}).items()},
    }


def start(command, env=None):
    if any(NEEDS_MPI in str(word) for word in command):
        need_mpi()
    return subprocess.Popen(
        [str(word) for word in command],
        env=environment(env),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        start_new_session=True,
    )


def finish(process, status=0, timeout=120):
    """Waits for the end. `status` is the exit status to insist on, or None for any."""
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(timeout=10)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        stdout, stderr = process.communicate(timeout=30)
        raise AssertionError(f"{process.args} hung:\n{stdout}\n{stderr}") from None
    assert status is None or process.returncode == status, f"{process.args}\n{stdout}\n{stderr}"
    assert "Sanitizer" not in stderr and "runtime error:" not in stderr, stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run(command, env=None, status=0, timeout=120):
    return finish(start(command, env), status, timeout)


def rankweave(*arguments, **how):
    return run([RANKWEAVE, *arguments], **how)


def mpirun(ranks, *command, **how):
    return run([MPIEXEC, "-n", ranks, *command], **how)


@functools.cache
def sanitizer_runtime():
    """A sanitized build's wrappers need their runtime loaded first in an unsanitized program."""
    if "address" not in SANITIZE:
        return []
    return [run([CC, "-print-file-name=libasan.so"]).stdout.strip()]


def preloading(*libraries):
    """Words that run the command after them with these libraries preloaded."""
    return ["env", "LD_PRELOAD=" + ":".join(map(str, [*sanitizer_runtime(), *libraries]))]


def under_rankweave(*command, options=(), preload=()):
    return [*preloading(*preload), RANKWEAVE, "run", "-o", TRACE, *options, "--", *command]


def traced(ranks, *command, options=(), preload=(), **how):
    """Runs a job that must write a well-formed trace. Returns its result and the trace."""
    result = mpirun(ranks, *under_rankweave(*command, options=options, preload=preload), **how)
    return result, Trace(TRACE)


def messages_of(result):
    """What rankweave said on stderr."""
    prefix = "rankweave: "
    return [line[len(prefix) :] for line in result.stderr.splitlines() if line.startswith(prefix)]


def need_namespaces():
    """Only root may make them, and not in every container."""
    if run(["unshare", "--net", "--mount", "--time", "--fork", "true"], status=None).returncode:
        lacking("the right to make namespaces")


def on_cluster(hosts, ranks_per_host, *command):
    """Words that run a job on test hosts, each with its own clock and its own /var/tmp."""
    need_mpi()
    need_namespaces()
    return ["env", f"MPIEXEC={MPIEXEC}", CLUSTER, hosts, ranks_per_host, *command]
