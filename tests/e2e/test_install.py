"""The build under test, installed and packaged. test_install_routes.py makes builds of its own."""

import re
import shutil
from pathlib import Path

import pytest

from support.build import (
    BUILD,
    HAS_MPI,
    LIBRARIES,
    MPICC,
    RANKWEAVE,
    SANITIZE,
    VERSION,
    need_command,
    need_system_mpi,
    program,
)
from support.gpu_programs import NO_GPU
from support.installations import (
    RING_JOB,
    assert_does_the_main_job,
    assert_traces_ring,
    flags_of,
    install_and_move,
    public_folder,
)
from support.jobs import messages_of, run
from support.python import ENVIRONMENT, script_command
from support.traces import Trace

pytestmark = [
    pytest.mark.skipif(bool(SANITIZE), reason="a sanitized build is not for installing"),
    pytest.mark.skipif(not HAS_MPI, reason="this build has no MPI"),
    pytest.mark.usefixtures("in_public_folder"),
]


@pytest.fixture(scope="module")
def prefix():
    with public_folder() as folder:
        yield install_and_move(BUILD, folder / "moved prefix")


def as_another_release(library):
    """Renames the private version node. The dynamic linker compares its hash, then its name."""
    node = f"RANKWEAVE_PRIVATE_{VERSION}".encode()
    library.write_bytes(library.read_bytes().replace(node, node[:-1] + b"X"))


def test_a_moved_prefix(prefix):
    assert_does_the_main_job(prefix)
    for name in (
        "man/man1/rankweave.1",
        "bash-completion/completions/rankweave",
        "zsh/site-functions/_rankweave",
        "fish/vendor_completions.d/rankweave.fish",
        "doc/rankweave/docs/install.md",
    ):
        assert (prefix / "share" / name).stat().st_size


def test_run_brings_its_own_recorder(prefix):
    loaded = run([prefix / "bin" / "rankweave", "run", "ldd", program("ring_job")]).stdout
    assert str(LIBRARIES) not in loaded and "moved prefix" in loaded
    run([MPICC, RING_JOB, *flags_of(prefix, "rankweave"), "-o", "job"])
    assert "moved prefix" not in run([RANKWEAVE, "run", "ldd", "./job"]).stdout


def test_a_job_survives_the_run_of_another_release(prefix):
    other = Path(shutil.copytree(prefix, "other", symlinks=True)).resolve()
    for path in other.rglob("lib*.so*"):
        if not path.is_symlink():
            as_another_release(path)
    command = [other / "bin" / "rankweave", "run", "-o", "t.json"]
    script = script_command("""
        with rw.span("a"), rw.tracing("b.json"):
            print(rw.is_enabled())
    """)
    result = run([*command, *script], ENVIRONMENT)
    assert result.stdout == "False\n" and "of another release" in messages_of(result)[0]
    if list(prefix.rglob("rankweave-cuda.pc")):
        source = '#include <rankweave_cuda.h>\nint main(void) { RANKWEAVE_CUDA_SPAN("a", 0); }\n'
        Path("a.c").write_text(source)
        run([MPICC, "a.c", *flags_of(prefix, "rankweave-cuda")])
        run([*command, "./a.out"], NO_GPU)
        assert Trace("t.json").counts()["a"] == 1


def test_linking_the_wrappers_by_pkg_config(prefix):
    run([MPICC, "-Wl,--as-needed", RING_JOB, *flags_of(prefix, "rankweave-mpi"), "-o", "job"])
    assert_traces_ring("./job")


def test_find_package(prefix):
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(consumer C)
        find_package(rankweave 0.1 REQUIRED)
        find_package(MPI REQUIRED)
        add_executable(job "{RING_JOB}")
        target_link_options(job PRIVATE LINKER:--as-needed)
        target_link_libraries(job PRIVATE rankweave::mpi MPI::MPI_C)
    """)
    run(["cmake", "-B", "b", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DMPI_C_COMPILER={MPICC}"])
    run(["cmake", "--build", "b"])
    assert_traces_ring("b/job")


def test_the_debian_package():
    need_system_mpi()
    need_command("dpkg-shlibdeps")
    run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", Path.cwd()], timeout=600)
    (package,) = Path().glob(f"rankweave_{VERSION}_*.deb")
    depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout
    names = {re.match(r"[a-z]+", name.strip())[0] for name in depends.split(",")}
    assert names - {"libisal", "libopen"} == {"libc", "libjansson", "zlib"}
    assert "mpi" not in depends
    for line in run(["dpkg-deb", "--contents", package]).stdout.splitlines():
        assert re.match(r"(drwxr-xr-x|-rw-r--r--|-rwxr-xr-x|lrwxrwxrwx) root/root .* \./usr/", line)
    run(["dpkg-deb", "--extract", package, "root"])
    assert Path("root/usr/share/zsh/vendor-completions/_rankweave").exists()
    assert_does_the_main_job(Path("root/usr").resolve())
