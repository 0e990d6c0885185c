"""Traces are shared, and so is $TMPDIR."""

import os
import stat
from pathlib import Path

import pytest

from support.jobs import TRACE, need_namespaces, run, under_rankweave
from support.scripted import script
from support.spools import SPOOL
from support.traces import Trace

# The program takes what comes after "}" for a child's, and ignores it.
SECRETS = ["span=a", "}", "--hf-token=SECRET", "--password", "SECRET", "pg://me:SECRET@db/x", "-n"]
PRIVATE = f"rankweave-{os.geteuid()}.spool"


def run_with(*arguments, options=(), env=None):
    options = ["--keep-spool", *options]
    run(under_rankweave(*script(""), *arguments, options=options), env)
    return Trace(TRACE).ranks[0].get("command_line")


def spooled(folder=SPOOL):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*.rwspool"))


def test_secrets_reach_neither_spool_nor_trace():
    line = run_with(*SECRETS)
    assert line.endswith("'--hf-token=***' --password '***' 'pg://me:***@db/x' -n")
    assert b"api_script" in spooled() and b"SECRET" not in spooled()


@pytest.mark.parametrize("filler", [4000, 16300])
def test_no_part_of_a_secret_shows_where_a_long_line_is_cut(filler):
    run_with("span=a", "}", "--key=" + "x" * filler, "x" * 50, "pg://me:" + "SECRET" * 4000 + "@db")
    assert b"SECRET" not in spooled()


def test_the_command_line_can_be_left_out():
    assert run_with(*SECRETS, options=["--no-command-line"]) is None
    assert b"hf-token" not in spooled()


def mode(path):
    return stat.S_IMODE(Path(path).lstat().st_mode)


def test_the_spool_of_a_private_trace_is_private():
    Path(TRACE).touch(0o600)
    run_with("span=a")
    assert [mode(path) for path in Path(SPOOL).rglob("*.rwspool")] == [0o600]


def fall_back():
    run_with(
        "span=a",
        "{",
        "span=b",
        "}",
        "wait",
        options=["--spool=/proc/none"],
        env={"TMPDIR": Path.cwd()},
    )
    assert Trace(TRACE).counts() == {"a": 1, "b": 1}
    spools = list(Path().glob("rankweave-*/*/*.rwspool"))
    assert [mode(spool) for spool in spools] == [0o600] * 2
    (folder,) = {spool.parents[1] for spool in spools}
    assert mode(folder) == 0o700
    return folder.name


def test_the_fallback_folder_is_private():
    assert fall_back() == PRIVATE


def test_one_that_an_earlier_release_left_open_is_closed():
    Path(PRIVATE).mkdir(0o755)
    assert fall_back() == PRIVATE


@pytest.mark.parametrize("planted", ["foreign", "link", "open to all"])
def test_a_fallback_folder_that_is_not_ours_alone_is_passed_over(planted):
    Path("theirs").mkdir(0o700)
    if planted == "link":
        Path(PRIVATE).symlink_to("theirs")
    else:
        Path("theirs").rename(PRIVATE)
    if planted == "foreign":
        need_namespaces()  # which shows that we are root
        os.chown(PRIVATE, 60002, 60002)
    if planted == "open to all":
        Path(PRIVATE).chmod(0o777)
    assert fall_back() == PRIVATE.replace(".", "-2.")


def test_the_spool_of_a_descriptor_is_private():
    run(script("enable_fd=0:t.json span=a quit"), {"TMPDIR": Path.cwd()})
    assert mode(PRIVATE) == 0o700 and spooled(PRIVATE)
