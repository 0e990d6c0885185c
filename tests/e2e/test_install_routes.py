"""The ways from source to an installation. All start from the source archive, so it is complete.

Builds are slow, so they are few and not optimised. scripts/test-builds tries more of them."""

import shutil
import sys
import tarfile
from pathlib import Path

import pytest

from support.build import BUILD, CC, HAS_MPI, MPICC, SANITIZE, SOURCE, VERSION, lacking
from support.installations import (
    RING_JOB,
    as_user,
    assert_does_the_main_job,
    assert_has_its_modules,
    assert_stands_alone,
    assert_traces_ring,
    flags_of,
    install_and_move,
    public_folder,
)
from support.jobs import messages_of, run, under_rankweave
from support.python import Events, interpreter

pytestmark = [
    pytest.mark.skipif(bool(SANITIZE), reason="these make builds of their own"),
    pytest.mark.skipif(not HAS_MPI, reason="this build has no MPI"),
    pytest.mark.usefixtures("in_public_folder"),
]

QUICK = ["-DCMAKE_BUILD_TYPE=None", "-DRANKWEAVE_WERROR=ON", f"-DMPI_C_COMPILER={MPICC}"]
QUICK += ["-DRANKWEAVE_FIND_MPIS=OFF"]
GENERATOR = {"CMAKE_GENERATOR": "Ninja"} if shutil.which("ninja") else {}
OPTIONAL = ["MPI", "ISAL", "LIBDW", "OTF2", "CUDA", "NVTX", "NCCL"]

SCRIPT = """
import sys, rankweave
if not rankweave.is_enabled():
    rankweave.enable()
with rankweave.span("work", n=1):
    mappings = [line for line in open("/proc/self/maps") if "librankweave.so" in line]
    print(*{line.split(None, 5)[5] for line in mappings})
"""


def files_in(archive):
    with tarfile.open(archive) as contents:
        return {entry.name.partition("/")[2] for entry in contents if not entry.isdir()}


@pytest.fixture(scope="module")
def archive():
    with public_folder() as folder:
        run(["cpack", "--config", BUILD / "CPackSourceConfig.cmake", "-B", folder])
        yield folder / f"rankweave-{VERSION}.tar.gz"


@pytest.fixture(scope="module")
def url(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    run(["tar", "-xf", archive, "-C", folder, "--strip-components=1", "--no-same-owner"])
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in ("init -b main", "add -A", "commit --no-gpg-sign --no-verify -m test"):
        run([*git, *words.split()])
    return folder.as_uri()


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """With ccache, builds of a source in "a clone" share their objects."""
    cache = tmp_path_factory.mktemp("cache")

    def build(source, *options, target="rankweave-product"):
        settings = {**GENERATOR, "CCACHE_DIR": cache, "CCACHE_BASEDIR": Path.cwd()}
        settings["CCACHE_DEPEND"] = 1  # or each miss would run the preprocessor twice
        settings["CMAKE_C_COMPILER_LAUNCHER"] = shutil.which("ccache") or ""
        run(["cmake", "-S", source, "-B", "build tree", *QUICK, *options], settings)
        run(
            ["cmake", "--build", "build tree", "--parallel", "4", "--target", target],
            settings,
            timeout=600,
        )
        return "build tree"

    return build


def test_the_source_archives_hold_the_sources_and_nothing_built(archive):
    make_sdist = "import build_backend; print(build_backend.build_sdist('.'), end='')"
    sdist = run([sys.executable, "-B", "-c", make_sdist], {"PYTHONPATH": SOURCE / "tools/python"})
    files = files_in(archive)
    assert not [name for name in files if name.startswith((".git/", "build")) or ".pyc" in name]
    folders = {"bench", "cmake", "docs", "examples", "mpi", "runtime", "scripts", "tests", "tools"}
    wanted = {name for name in files if name.split("/")[0] in folders}
    assert files_in(sdist.stdout) >= wanted | {"CMakeLists.txt", "pyproject.toml", "PKG-INFO"}
    if (SOURCE / ".git").exists():
        tracked = run(["git", "-C", SOURCE, "ls-files"]).stdout.splitlines()
        assert files >= {name for name in tracked if (SOURCE / name).exists()}


def test_a_clone_with_all_dependencies_and_with_none(url, build):
    run(["git", "clone", url, "a clone"])
    options = ["-DRANKWEAVE_BUILD_TESTS=OFF", "-DRANKWEAVE_PYTHON=OFF"]
    full = install_and_move(build("a clone", *options), Path("full prefix").resolve())
    without = [f"-DRANKWEAVE_WITH_{name}=OFF" for name in OPTIONAL]
    least = install_and_move(build("a clone", *without), Path("least prefix").resolve())
    shutil.rmtree("a clone")
    shutil.rmtree("build tree")
    assert_does_the_main_job(full)

    command = least / "bin" / "rankweave"
    assert "zlib" in as_user(command, "--version").stdout
    as_user(command, "merge", "t.json", "-o", "t.json.gz")
    assert "MPI_Sendrecv" in as_user(command, "query", "zones", "t.json.gz").stdout
    run([CC, RING_JOB.with_name("no_mpi.c"), *flags_of(least, "rankweave"), "-o", "alone"])
    as_user(command, "run", "-o", "alone.json", "./alone", status=5)
    assert Events("alone.json").names()
    for job, message in (["./job", 1], "no MPI call of job"), (["true"], "nothing was recorded"):
        said = messages_of(as_user(command, "run", *job))[-1]
        assert said.startswith(message) and said.endswith("built without MPI")
    assert "without MPI" in as_user(command, "collect", "a", "-o", "b", status=1).stderr


def test_fetch_content(url, build):
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(consumer C)
        include(FetchContent)
        FetchContent_Declare(rankweave GIT_REPOSITORY "{url}" GIT_TAG main
            SOURCE_DIR "${{PROJECT_SOURCE_DIR}}/a clone")
        FetchContent_MakeAvailable(rankweave)
        find_package(MPI REQUIRED)
        add_executable(job "{RING_JOB}")
        target_link_libraries(job PRIVATE rankweave::mpi MPI::MPI_C)
        set_target_properties(job PROPERTIES INSTALL_RPATH "$ORIGIN/../${{CMAKE_INSTALL_LIBDIR}}")
        install(TARGETS job)
    """)
    tree = build(".", target="all")
    assert_traces_ring(f"{tree}/job")
    assert not list(Path(tree).rglob("*_test")) and not list(Path(tree).glob("CPack*"))
    prefix = install_and_move(tree, Path("moved prefix").resolve())
    shutil.rmtree("a clone")
    shutil.rmtree(tree)
    assert_traces_ring(prefix / "bin" / "job")
    assert_does_the_main_job(prefix)


def test_pip(url):
    if run([interpreter(), "-m", "pip", "--version"], status=None).returncode:
        lacking("pip")
    venv = Path("a venv").resolve()
    run([interpreter(), "-m", "venv", "--without-pip", venv])
    python, command = venv / "bin" / "python", venv / "bin" / "rankweave"
    install = ["--python", python, "install", "--no-index", "--no-cache-dir", f"git+{url}"]
    settings = {"CMAKE_ARGS": " ".join(QUICK), "CMAKE_C_COMPILER_LAUNCHER": "", **GENERATOR}
    run([interpreter(), "-m", "pip", *install], settings, timeout=600)
    (package,) = venv.glob("lib/*/site-packages/rankweave")
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
    assert (venv / "share/man/man1/rankweave.1").exists()
    assert_stands_alone(package)

    Path("app.py").write_text(SCRIPT)
    assert as_user(python, "app.py").stdout.startswith(str(venv))
    assert Events("app.trace.json").args("work") == [{"n": 1}]
    recorder = package / "lib" / "librankweave.so.0"
    run([MPICC, RING_JOB, f"-I{SOURCE}/runtime/include", recorder, "-o", "job"])
    assert_traces_ring(command, "run", "./job")
    assert_has_its_modules(command, package)

    # Under another installation's command, there is still one recorder: that one's.
    libraries = run(under_rankweave(python, "app.py", options=["-o", "run.json"])).stdout
    assert libraries.count("librankweave") == 1 and str(venv) not in libraries
    assert Events("run.json").names() == ["work"]
