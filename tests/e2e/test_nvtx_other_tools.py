"""`run` records NVTX unasked, so it must leave the ranges to a tool that the program brings."""

import re
from pathlib import Path

import pytest

from support.build import BUILD, CC
from support.gpu_programs import gpu_program
from support.jobs import TRACE, run, under_rankweave
from support.traces import Trace

PROGRAM = """
#include <nvtx3/nvToolsExt.h>
int main(void) { nvtxRangePushA("range"); nvtxRangePop(); return 0; }
"""
TOOL = """
#include <stdio.h>
static int start(void *get_table) { return puts("started") >= 0; }
#ifdef LINKED_IN
int (*InitializeInjectionNvtx2_fnptr)(void *) = start;
#else
int InitializeInjectionNvtx2Preinject(void *get_table) { return start(get_table); }
#endif
"""


@pytest.mark.parametrize("tool", [None, "linked in", "preloaded"])
def test_another_tool_keeps_nvtx(tool):
    gpu_program("nvtx_user")
    headers = re.search(r"NVTX_INCLUDE_DIR:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    Path("program.c").write_text(PROGRAM)
    Path("tool.c").write_text(TOOL)
    linked = ["-DLINKED_IN", "tool.c"] if tool == "linked in" else []
    run([CC, f"-I{headers}", "program.c", *linked, "-ldl", "-o", "program"])
    run([CC, "-shared", "-fPIC", "tool.c", "-o", "tool.so"])
    preload = [Path("tool.so").resolve()] if tool == "preloaded" else []
    assert run(under_rankweave("./program", preload=preload)).stdout == (
        "started\n" if tool else ""
    )
    assert not Path(TRACE).exists() if tool else Trace(TRACE).counts() == {"range": 1}
