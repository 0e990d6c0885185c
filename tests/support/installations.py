"""Uses an installed rankweave as its users do: not as root, and away from the checkout."""

import contextlib
import os
import shlex
import shutil
import tempfile
from pathlib import Path

from support.build import BUILD, LIBRARIES, MPICC, MPIEXEC, SOURCE, need_command
from support.faults import ring_output
from support.gpu_programs import FOLDER as GPU_PROGRAMS
from support.jobs import run
from support.python import interpreter
from support.traces import Trace

RING_JOB = SOURCE / "tests" / "programs" / "ring_job.c"


@contextlib.contextmanager
def public_folder():
    """Unlike pytest's folders, any user may write here. Its name has a space."""
    with tempfile.TemporaryDirectory(prefix="rankweave test ") as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def as_user(*command, env=None, **how):
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    settings = {"HOME": Path.cwd(), "PATH": "/usr/local/bin:/usr/bin:/bin", **(env or {})}
    return run([*(nobody if os.geteuid() == 0 else []), *command], settings, **how)


def install_and_move(build, prefix):
    first = prefix.with_name("first place")
    run(["cmake", "--install", build, "--prefix", first])
    return Path(shutil.move(first, prefix))


def flags_of(prefix, package):
    search = {"PKG_CONFIG_PATH": next(prefix.rglob("pkgconfig"))}
    words = run([need_command("pkg-config"), "--cflags", "--libs", package], search).stdout
    return shlex.split(words)


def assert_traces_ring(*command):
    Path("t.json").unlink(missing_ok=True)
    result = as_user(MPIEXEC, "-n", 2, *command, 5, env={"RANKWEAVE_OUTPUT": "t.json"})
    trace = Trace("t.json")
    assert result.stdout == ring_output(2, 5)
    assert trace.counts()["step"] == trace.counts()["MPI_Sendrecv"] == len(trace.arrows) == 10
    return trace


def assert_stands_alone(folder):
    """No program or library in it looks for another in the checkout or the build tree."""
    files = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    searched = [
        line for line in run(["objdump", "-p", *binaries]).stdout.splitlines() if "PATH" in line
    ]
    assert searched and not [line for line in searched if str(SOURCE) in line or str(BUILD) in line]


LOADER = """
import ctypes, os
ctypes.CDLL("librankweave.so.0").rankweave_frame(None)
for variable, entry in (
    ("NCCL_PROFILER_PLUGIN", "ncclProfiler_v5"),
    ("NVTX_INJECTION64_PATH", "InitializeInjectionNvtx2"),
):
    if variable in os.environ:
        getattr(ctypes.CDLL(os.environ[variable]), entry)
print(*{line.split(None, 5)[5] for line in open("/proc/self/maps") if "rankweave.so" in line
    or "librankweave-" in line}, sep="", end="")
"""


def names_of(libraries):
    return {Path(library).name.partition(".")[0] for library in libraries}


def assert_has_its_modules(command, folder):
    """All that the build under test has is in `folder`, and is loaded from there."""
    expected = names_of(LIBRARIES.glob("lib*.so*"))
    gpu = ["--gpu"] if any("nccl" in name for name in expected) else []
    options = ["-o", "m.json", "--sample", 100, "--io", "--openmp", *gpu]
    loaded = as_user(command, "run", *options, interpreter(), "-c", LOADER).stdout.splitlines()
    for_mpi = {name for name in expected if "-wrappers-" in name or "-commands-" in name}
    assert names_of(loaded) | {"librankweave-gather"} == expected - for_mpi
    assert all(folder in Path(path).parents for path in loaded)
    if (GPU_PROGRAMS / "nvtx_user").exists():
        shutil.copy(GPU_PROGRAMS / "nvtx_user", ".")
        as_user(command, "run", "-o", "m.json", "./nvtx_user", "kinds")
        assert "nvtx" in {span.category for span in Trace("m.json").slices}


def assert_does_the_main_job(prefix):
    command = prefix / "bin" / "rankweave"
    run([MPICC, RING_JOB, *flags_of(prefix, "rankweave"), "-o", "job"])
    assert_traces_ring(command, "run", "./job")
    report = [command, "report", "--json", "t.json"]
    assert "culprit_ranks" in as_user(*report).stdout
    assert "culprit_ranks" in as_user(MPIEXEC, "-n", 2, *report, "--parallel").stdout
    assert_has_its_modules(command, prefix)
    assert_stands_alone(prefix)
