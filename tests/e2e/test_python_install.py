"""Installs the package with pip, offline and as if there were no MPI, and uses it elsewhere."""

import sys
import tarfile
from pathlib import Path

import pytest

from support.build import SANITIZE, SOURCE, lacking
from support.jobs import run, under_rankweave
from support.python import Events, interpreter

pytestmark = pytest.mark.skipif(bool(SANITIZE), reason="pip makes a build of its own")

SCRIPT = """
import sys, rankweave
if not rankweave.is_enabled():
    rankweave.enable()
with rankweave.span("work", n=1):
    mappings = [line for line in open("/proc/self/maps") if "librankweave.so" in line]
    print(*{line.split(None, 5)[5] for line in mappings})
"""


def test_pip_install():
    if run([interpreter(), "-m", "pip", "--version"], status=None).returncode:
        lacking("pip")
    # From the source archive, which shows that it is complete as well.
    make_archive = "import build_backend; print(build_backend.build_sdist('.'), end='')"
    backend = {"PYTHONPATH": SOURCE / "tools" / "python"}
    archive = run([sys.executable, "-B", "-c", make_archive], backend).stdout
    with tarfile.open(archive) as contents:
        assert not [name for name in contents.getnames() if "/build/" in name]
    venv = Path("a venv").resolve()
    run([interpreter(), "-m", "venv", "--without-pip", venv])
    python = venv / "bin" / "python"
    quick = "-DCMAKE_BUILD_TYPE=None -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"
    install = ["--python", python, "install", "--no-index", "--no-cache-dir", archive]
    run([interpreter(), "-m", "pip", *install], {"CMAKE_ARGS": quick}, timeout=600)

    Path("app.py").write_text(SCRIPT)
    assert run([python, "app.py"]).stdout.startswith(str(venv))
    assert Events("app.trace.json").args("work") == [{"n": 1}]
    assert (
        '"events"' in run([venv / "bin" / "rankweave", "info", "--json", "app.trace.json"]).stdout
    )
    (package,) = venv.glob("lib/*/site-packages/rankweave")
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()

    # Under another installation's command, there is still one recorder: that one's.
    libraries = run(under_rankweave(python, "app.py", options=["-o", "run.json"])).stdout
    assert libraries.count("librankweave") == 1 and str(venv) not in libraries
    assert Events("run.json").names() == ["work"]
