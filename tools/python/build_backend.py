"""Builds the wheel with CMake and the standard library alone, so that pip downloads nothing.

CMAKE_ARGS in the environment is passed on to CMake.
"""

from __future__ import annotations

import base64
import hashlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
SOURCE_FILES = ["CMakeLists.txt", "LICENSE", "README.md", "pyproject.toml"]
SOURCE_FOLDERS = [
    "bench",
    "cmake",
    "docs",
    "examples",
    "mpi",
    "runtime",
    "scripts",
    "tests",
    "tools",
]


def _project(field: str) -> str:
    project = (SOURCE / "CMakeLists.txt").read_text("utf-8").partition("project(")[2]
    return shlex.split(project.partition(field)[2].partition(")")[0])[0]


def _full_name() -> str:
    return f"rankweave-{_project('VERSION')}"


def _metadata() -> bytes:
    return (
        "Metadata-Version: 2.1\nName: rankweave\n"
        f"Version: {_project('VERSION')}\nSummary: {_project('DESCRIPTION')}\n"
        "Requires-Python: >=3.9\nDescription-Content-Type: text/markdown\n\n"
    ).encode() + (SOURCE / "README.md").read_bytes()


def _tag() -> str:
    version = sysconfig.get_config_var("py_version_nodot")
    return f"cp{version}-cp{version}{sys.abiflags}-" + re.sub(r"\W", "_", sysconfig.get_platform())


def _build(folder: Path) -> None:
    if not shutil.which("cmake"):
        raise SystemExit("rankweave is built with CMake, which is not on the PATH")
    options = shlex.split(os.environ.get("CMAKE_ARGS", ""))
    configure = [
        *("cmake", "-S", str(SOURCE), "-B", str(folder), "-DRANKWEAVE_BUILD_TESTS=OFF"),
        *("-DCMAKE_BUILD_WITH_INSTALL_RPATH=ON", "-DCMAKE_INSTALL_LIBDIR=lib"),
        f"-DRANKWEAVE_PYTHON={sys.executable}",
        *options,
    ]
    status = subprocess.call(configure)
    if status and not any("RANKWEAVE_WITH_MPI" in option for option in options):
        print("Trying again without the MPI wrappers", flush=True)
        status = subprocess.call([*configure, "-DRANKWEAVE_WITH_MPI=OFF"])
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    if status or subprocess.call(["cmake", "--build", str(folder), "--parallel", jobs]):
        raise SystemExit("rankweave could not be built; CMake gives the cause above")


def _package_files(build: Path) -> Iterator[tuple[str, Path]]:
    for path in sorted((build / "python" / "rankweave").iterdir()):
        if path.is_file():
            yield path.name, path
    yield "bin/rankweave", build / "bin" / "rankweave"
    # A wheel has no links, so a library goes in once, under the name that it is loaded by.
    libraries = sorted(path for path in (build / "lib").rglob("*") if path.is_file())
    linked = {path.resolve() for path in libraries if path.is_symlink()}
    for path in libraries:
        is_soname = path.is_symlink() and path.suffix != ".so"
        if is_soname or path.resolve() not in linked:
            yield str(path.relative_to(build)), path


def _shared_files(build: Path) -> Iterator[tuple[str, Path]]:
    """The manual page and completion, for share/ of the environment."""
    completions = SOURCE / "tools" / "cli" / "completions"
    yield "man/man1/rankweave.1", build / "tools" / "cli" / "rankweave.1"
    yield "bash-completion/completions/rankweave", completions / "rankweave.bash"
    yield "zsh/site-functions/_rankweave", completions / "rankweave.zsh"
    yield "fish/vendor_completions.d/rankweave.fish", completions / "rankweave.fish"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    about, name = f"{_full_name()}.dist-info", f"{_full_name()}-{_tag()}.whl"
    with tempfile.TemporaryDirectory() as folder:
        _build(Path(folder))
        files = {
            f"rankweave/{inner}": (path.read_bytes(), os.access(path, os.X_OK))
            for inner, path in _package_files(Path(folder))
        }
        for inner, path in _shared_files(Path(folder)):
            files[f"{_full_name()}.data/data/share/{inner}"] = path.read_bytes(), False
    wheel = f"Wheel-Version: 1.0\nGenerator: rankweave\nRoot-Is-Purelib: false\nTag: {_tag()}\n"
    for inner, data in (
        ("METADATA", _metadata()),
        ("LICENSE", (SOURCE / "LICENSE").read_bytes()),
        ("WHEEL", wheel.encode()),
        ("entry_points.txt", b"[console_scripts]\nrankweave = rankweave.__main__:main\n"),
    ):
        files[f"{about}/{inner}"] = data, False
    record = ""
    for inner, (data, _) in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record += f"{inner},sha256={digest},{len(data)}\n"
    files[f"{about}/RECORD"] = f"{record}{about}/RECORD,,\n".encode(), False
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as archive:
        for inner, (data, is_executable) in files.items():
            entry = zipfile.ZipInfo(inner)
            entry.external_attr = (0o100755 if is_executable else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    def without_caches(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if entry.name.endswith(("__pycache__", "_cache")) else entry

    name, metadata = f"{_full_name()}.tar.gz", _metadata()
    with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
        for inner in SOURCE_FILES + SOURCE_FOLDERS:
            archive.add(SOURCE / inner, f"{_full_name()}/{inner}", filter=without_caches)
        entry = tarfile.TarInfo(f"{_full_name()}/PKG-INFO")
        entry.size = len(metadata)
        archive.addfile(entry, io.BytesIO(metadata))
    return name
