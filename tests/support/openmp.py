"""Builds the programs in tests/programs/openmp, each once."""

import functools
import json
import tempfile
from pathlib import Path

from support.build import lacking, need_command
from support.jobs import rankweave, run
from support.toolchain import PROGRAMS, compile_with

QUIET = {"OMP_WAIT_POLICY": "passive", "OMP_CANCELLATION": "true"}
_folder = tempfile.TemporaryDirectory()


def runtime_of(compiler, name):
    path = Path(run([need_command(compiler), f"-print-file-name={name}"]).stdout.strip())
    return path if path.is_absolute() else lacking(name)


@functools.cache
def built_with(compiler, source, *flags):
    if compiler.startswith("clang"):
        runtime_of("clang", "libomp.so.5")
    output = Path(tempfile.mkdtemp(dir=_folder.name), Path(source).stem)
    options = ("-g", "-O2", "-fopenmp", *flags)
    return compile_with(need_command(compiler), f"openmp/{source}", *options, output=output)


def line_of(source, text):
    lines = (PROGRAMS / "openmp" / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def report_of(*arguments):
    return json.loads(rankweave("report", *arguments, "--json").stdout)
