"""The MPIs that one build is tested with: Debian's two, and some of conda-forge's."""

import functools
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from support.build import LIBRARIES, TOOLS, lacking
from support.jobs import run
from support.toolchain import compile_with


class Mpi(NamedTuple):
    interface: str
    folder: Path
    suffix: str = ""  # of its commands

    def command(self, name):
        suffix = "_abi" if self.interface == "standard" and name == "mpicc" else self.suffix
        path = self.folder / "bin" / f"{name}{suffix}"
        return path if path.exists() else lacking(path)

    def compile(self, source, *flags, compiler="mpicc", output=None):
        # conda-forge's libraries are not in the dynamic linker's own search.
        search = [] if self.suffix else [f"-Wl,-rpath,{self.folder}/lib"]
        return compile_with(self.command(compiler), source, *flags, *search, output=output)

    def run(self, ranks, *command, **how):
        return run([self.command("mpiexec"), "-n", ranks, *command], **how)

    @functools.cache  # noqa: B019
    def library(self):
        linked = run(["ldd", self.compile("linking/greeting.c", output="probe")]).stdout
        Path("probe").unlink()
        return Path(re.search(r"libmpi(?:ch|_abi)?\.so\S* => (\S+)", linked)[1])

    def python(self):
        """Words that start a Python whose mpi4py is on this MPI."""
        if not self.suffix:
            return [self.command("python")]
        # As from a wheel: built with the newest release, and asking an older one what it has.
        newest = MPIS[f"{self.interface}5"]
        (original,) = newest.python()
        (package,) = newest.folder.glob("lib/python3.1?/site-packages/mpi4py")
        folder = Path("wheel").resolve()
        shutil.copytree(package, folder / "mpi4py")
        # That Python looks for libraries beside itself before anywhere else.
        for part in ("bin", "lib"):
            (folder / part).mkdir()
        (folder / "lib" / newest.library().name).symlink_to(self.library())
        python = shutil.copy(original, folder / "bin")
        return ["env", f"PYTHONHOME={newest.folder}", f"PYTHONPATH={folder}", python]


MPIS = {
    "openmpi4": Mpi("openmpi", Path("/usr"), ".openmpi"),
    "mpich4": Mpi("mpich", Path("/usr"), ".mpich"),
    "openmpi5": Mpi("openmpi", TOOLS / "openmpi5"),
    "mpich5": Mpi("mpich", TOOLS / "mpich5"),
    "standard": Mpi("standard", TOOLS / "mpich5"),
}


def served(name):
    """That MPI, if this build has wrappers for it."""
    mpi = MPIS[name]
    if not any(LIBRARIES.glob(f"librankweave-wrappers-{mpi.interface}.so*")):
        lacking(f"a build for the interface {mpi.interface}")
    return mpi


def on_mpis(*names):
    return pytest.mark.parametrize("mpi", names or MPIS, indirect=True)
