"""Damaged archives, and the files that writing an archive must spare."""

import os
import random
import shutil
from pathlib import Path

import pytest

from support.build import HAS_OTF2, LIBRARIES, RANKWEAVE, SOURCE
from support.jobs import finish, messages_of, rankweave, run, start
from support.otf2_archives import meet_in_allreduce, stepping_job, with_otf2  # noqa: F401
from support.queries import table

TRACE = next((SOURCE / "tests" / "stored").glob("*/*.rwv"))


@pytest.fixture
def anchor(with_otf2):  # noqa: F811
    return stepping_job(meet_in_allreduce).write()


def refusal(*arguments, status=1):
    """All that it prints must be ours."""
    result = rankweave(*arguments, status=status)
    assert len(messages_of(result)) == len(result.stderr.splitlines()), result.stderr
    return result.stderr


def all_files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def halve(path):
    os.truncate(path, path.stat().st_size // 2)


def empty(path):
    os.truncate(path, 0)


@pytest.mark.parametrize("name", ["traces.def", "traces/99997.evt", "traces/99997.def"])
@pytest.mark.parametrize(
    ("damage", "cause"), [(Path.unlink, "is missing"), (halve, "is cut short"), (empty, "is empty")]
)
def test_an_incomplete_archive_is_refused_with_the_cause(anchor, name, damage, cause):
    damage(anchor.parent / name)
    said = refusal("merge", anchor, "-o", "out.json")
    assert f"archive/{name}" in said and cause in said
    assert not Path("out.json").exists()


def test_an_anchor_alone_or_damaged_is_refused(anchor):
    shutil.rmtree("archive/traces")
    assert ".evt, with events of rank" in refusal("report", anchor)
    os.truncate(anchor, 20)
    assert "the anchor file is damaged" in refusal("report", anchor)
    anchor.write_text("nothing")
    assert "not the anchor file of an OTF2 archive" in refusal("report", anchor)
    assert "No such file" in refusal("report", "absent.otf2")


def test_events_of_another_run_are_noticed(anchor):
    stepping_job(meet_in_allreduce, steps=5).write("shorter")
    shutil.copy("shorter/traces/99997.evt", "archive/traces")
    assert "99997.evt is damaged: the definitions count 124 events" in refusal("report", anchor)


@pytest.mark.parametrize("name", ["traces.def", "traces/99997.evt"])
def test_random_damage_never_crashes_the_command(anchor, name):
    path, dice = anchor.parent / name, random.Random(name)
    intact, refused = path.read_bytes(), 0
    for _ in range(15):
        damaged = bytearray(intact)
        for _ in range(3):
            damaged[dice.randrange(len(damaged) - 2)] = dice.randrange(256)
        path.write_bytes(damaged)
        result = rankweave("report", anchor, status=None)
        assert result.returncode in (0, 1) and "ended early" not in result.stderr
        assert len(messages_of(result)) == len(result.stderr.splitlines()), result.stderr
        refused += result.returncode
    assert refused


@pytest.mark.parametrize(
    "output", ["archive/traces.otf2", "archive/../archive/traces.otf2", "link.otf2"]
)
def test_an_input_archive_is_not_replaced(anchor, output):
    os.symlink(anchor, "link.otf2")
    before = all_files()
    for source in (anchor, "archive", TRACE):
        assert "would replace" in refusal("merge", source, "-o", output)
    assert all_files() == before


def test_our_own_archive_is_not_replaced_while_it_is_read(anchor):
    rankweave("merge", anchor, "-o", "own/job.otf2")
    before = all_files()
    for source in ("own", "own/job", "own/job.otf2"):
        assert "would replace the input" in refusal("merge", source, "-o", "own/job.otf2")
    assert all_files() == before


@pytest.mark.parametrize("name", ["traces.otf2", "traces.def", "traces/99997.evt"])
def test_a_page_replaces_no_part_of_an_archive(anchor, name):
    before = all_files()
    assert "would replace" in refusal("report", "archive", "--html", anchor.parent / name)
    assert all_files() == before


@pytest.mark.parametrize("name", ["out.otf2", "out.def", "out", "out/notes.txt", "out/0.evt"])
def test_unrelated_files_are_spared(anchor, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("mine")
    before = all_files()
    assert "not part of an archive" in refusal("merge", anchor, "-o", "out.otf2")
    assert all_files() == before


def test_an_earlier_archive_is_replaced_whole_unless_it_holds_more(anchor):
    rankweave("merge", anchor, "-o", "out.otf2")
    os.chmod("out", 0o750)
    rankweave("merge", stepping_job(meet_in_allreduce, size=3).write("less"), "-o", "out.otf2")
    assert sorted(os.listdir()) == ["archive", "less", "out", "out.def", "out.otf2"]
    assert len(os.listdir("out")) == 6 and os.stat("out").st_mode & 0o777 == 0o750
    Path("out/notes.txt").write_text("mine")
    assert "also holds notes.txt" in refusal("merge", anchor, "-o", "out.otf2")


def test_a_failure_to_write_leaves_the_earlier_archive(anchor):
    rankweave("merge", anchor, "-o", "out.otf2")
    rankweave("merge", stepping_job(meet_in_allreduce, steps=2000).write("long"), "-o", "long.rwv")
    before = all_files()
    limit = f"--fsize={2 * os.path.getsize('long.rwv')}"
    result = run(["prlimit", limit, RANKWEAVE, "merge", "long.rwv", "-o", "out.otf2"], status=1)
    assert result.stderr.startswith("rankweave: cannot write out.otf2: its files could not be")
    assert len(result.stderr.splitlines()) == 1 and all_files() == before
    assert table("count", "zones", "out.otf2", "--name", "solve") == [(80,)]


def test_the_draft_of_a_killed_writer_is_removed_by_the_next(anchor):
    rankweave("merge", stepping_job(meet_in_allreduce, steps=2000).write("long"), "-o", "long.rwv")
    drafts = []
    for _ in range(20):
        writer = start([RANKWEAVE, "merge", "long.rwv", "-o", "out.otf2"])
        while writer.poll() is None and not list(Path().glob(".rankweave-*")):
            continue
        writer.kill()
        finish(writer, status=None)
        if drafts := list(Path().glob(".rankweave-*")):
            break
    assert drafts
    rankweave("merge", anchor, "-o", "other.otf2")
    assert not list(Path().glob(".rankweave-*"))


def test_a_job_refuses_to_write_an_archive():
    for options, env in ((["-o", "x.otf2"], {}), ([], {"RANKWEAVE_OUTPUT": "x.otf2"})):
        result = rankweave("run", *options, "--", "touch", "started", env=env, status=None)
        assert result.returncode and "rankweave merge NAME.rwv -o NAME.otf2" in result.stderr
    assert os.listdir() == []


def test_no_library_needs_libotf2():
    libraries = list(LIBRARIES.glob("lib*.so*"))
    assert any("gather" in library.name for library in libraries)
    for library in libraries:
        symbols = run(["readelf", "-W", "--dynamic", "--dyn-syms", library]).stdout
        assert not any(name in symbols for name in ("OTF2_", "libotf2", "open-trace-format"))


@pytest.mark.skipif(HAS_OTF2, reason="this build has libotf2")
def test_a_build_without_libotf2_says_so():
    Path("in.otf2").write_bytes(b"\x03BOTF2\0")
    assert "this build of rankweave has no OTF2" in refusal("report", "in.otf2")
    assert "has no OTF2" in rankweave("merge", TRACE, "-o", "out.otf2", status=2).stderr
