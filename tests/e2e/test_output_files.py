"""How outputs are written: through links and streams, with their modes, and with no leftovers."""

import json
import os
import signal
import socket
import stat
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.build import RANKWEAVE, lacking
from support.faults import RING_JOB, fault_library, ring_output
from support.foreign import kineto_trace, write
from support.jobs import environment, finish, mpirun, preloading, rankweave, run, start
from support.scripted import answers, files, names, open_array, script
from support.traces import Trace

ENDINGS = [".json", ".json.gz", ".pftrace", ".rwv"]
WRITERS = {
    "merge": [RANKWEAVE, "merge", "in.json", "-o", "t.json"],
    "page": [RANKWEAVE, "report", "in.json", "--html", "t.json"],
    "run": [RANKWEAVE, "run", "-o", "t.json", "--", *script("span=a")],
    "enable": script("enable=t.json span=a flush"),
    "append": script("append=t.json span=a flush span=b"),
}
DISKS = ["", "nameless", "nameless,links,locks"]
each_writer = pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)


@pytest.fixture(autouse=True)
def source(in_empty_folder):
    write("in.json", kineto_trace())


@pytest.fixture(scope="module")
def on_disk(tmp_path_factory):
    """Words that run a command on the simulated disk."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("disk"))
        return preloading(fault_library("simulated_disk"))


def need_root():
    if os.geteuid():
        lacking("root")


def events_in(path):
    return json.loads(rankweave("merge", path, "-o", "check.rwv", "--json").stdout)["events"]


def parts():
    return list(Path().glob(".*.part"))


@contextmanager
def stopped_in_output(command, env):
    process = start(command, env | {"STOP_IN_OUTPUT": 1})
    try:
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        yield process
    finally:
        process.kill()
        process.communicate()


@each_writer
@pytest.mark.parametrize("dangles", [False, True])
def test_links_are_followed(command, dangles):
    Path("far").mkdir()
    Path("t.json").symlink_to("far/second")
    Path("far/second").symlink_to("real")
    if not dangles:
        Path("far/real").touch()
    run(command)
    assert Path("t.json").is_symlink() and Path("far/second").is_symlink()
    assert Path("far/real").stat().st_size > 100
    assert files() == ["far", "far/real", "far/second", "in.json", "t.json"]


def test_a_circle_of_links_is_an_error():
    Path("t.json").symlink_to("t.json")
    assert "symbolic links" in run(WRITERS["merge"], status=1).stderr


@each_writer
def test_a_device_stays_one(command):
    need_root()
    os.mknod("t.json", stat.S_IFCHR | 0o666, os.makedev(1, 3))
    assert "cannot" not in run(command).stderr
    assert Path("t.json").is_char_device() and files() == ["in.json", "t.json"]


@each_writer
def test_a_pipe_gets_one_whole_output(command):
    os.mkfifo("t.json")
    writer = start(command)
    text = Path("t.json").read_text()
    finish(writer)
    assert Path("t.json").is_fifo() and files() == ["in.json", "t.json"]
    if command is WRITERS["append"]:
        assert names(json.loads(text + "]")) == {"a": 1, "b": 1}
    else:
        assert text.endswith("</html>\n") or json.loads(text)["traceEvents"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_job_writes_each_format_to_a_pipe(ending):
    os.mkfifo(pipe := "pipe" + ending)
    reader = start(["sh", "-c", f"cat {pipe} >copy{ending}"])
    mpirun(2, RANKWEAVE, "run", "-o", pipe, "--", RING_JOB, 300)
    finish(reader)
    assert events_in("copy" + ending) > 600 and not Path(pipe + ".spool").exists()


def test_a_pipe_that_is_not_read_neither_ends_nor_hangs_a_job():
    def job(pipe):
        os.mkfifo(pipe)
        return start([RANKWEAVE, "run", "-o", pipe, "--", *script("many=20000")])

    jobs = {pipe: job(pipe) for pipe in ("absent.json", "idle.json", "gone.json")}
    with Path("idle.json").open("rb"):
        with Path("gone.json").open("rb") as gone:
            gone.read(1)
        said = {pipe: finish(process).stderr for pipe, process in jobs.items()}
    assert "Broken pipe" in said.pop("gone.json")
    assert all("timed out" in text and "rankweave merge" in text for text in said.values())
    assert all(events_in(pipe + ".spool") == 20000 for pipe in jobs)


@pytest.mark.parametrize("name", ["stdout", *("stdout" + ending for ending in ENDINGS)])
def test_the_standard_output_gets_the_trace_alone(name):
    Path(name).symlink_to("/proc/self/fd/1")
    result = run(["sh", "-c", f'"$0" merge in.json -o {name} | cat >copy', RANKWEAVE])
    assert f"wrote {name}" in result.stderr and b"wrote" not in Path("copy").read_bytes()
    assert events_in("copy") == events_in("in.json") and Path(name).is_symlink()


def test_a_descriptor_is_written_where_it_stands():
    Path("stdout").symlink_to("/proc/self/fd/1")
    page = [RANKWEAVE, "report", "in.json", "--html", "stdout"]
    run(["sh", "-c", '{ echo before; "$@"; echo after; } >log', "sh", *page])
    text = Path("log").read_text()
    assert text.startswith("before\n<!") and text.endswith("</html>\nafter\n")
    ours, theirs = socket.socketpair()
    with ours, subprocess.Popen(page, stdout=theirs, env=environment()):
        theirs.close()
        assert ours.makefile().read() == text.removeprefix("before\n").removesuffix("after\n")


@each_writer
def test_a_replaced_file_keeps_its_mode_and_owner(command):
    Path("t.json").touch()
    Path("t.json").chmod(0o620)
    if not os.geteuid():
        os.chown("t.json", 60001, 60002)
    before = Path("t.json").stat()
    run(command)
    after = Path("t.json").stat()
    assert after.st_size and after.st_mode == before.st_mode
    assert (after.st_uid, after.st_gid) == (before.st_uid, before.st_gid)


def test_a_group_that_cannot_be_kept_hands_on_no_rights():
    need_root()
    Path("t.json").touch()
    os.chown("t.json", 0, 60002)
    Path("t.json").chmod(0o660)
    run(["setpriv", "--bounding-set=-chown", *WRITERS["merge"]])
    assert stat.S_IMODE(Path("t.json").stat().st_mode) == 0o600


def test_a_replaced_file_keeps_its_access_list():
    entries = [(1, 6, -1), (2, 4, 60001), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    one_reader = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    Path("t.json").touch()
    try:
        os.setxattr("t.json", "system.posix_acl_access", one_reader)
    except OSError:
        lacking("access lists")
    run(WRITERS["merge"])
    assert os.getxattr("t.json", "system.posix_acl_access") == one_reader


@pytest.mark.parametrize("lacks", DISKS)
def test_a_killed_writer_leaves_nothing_for_long(on_disk, lacks):
    Path("t.json").write_text("old")
    Path("t.json").chmod(0o600)
    env, other = {"DISK_LACKS": lacks}, [*on_disk, RANKWEAVE, "merge", "in.json", "-o", "u.json"]
    with stopped_in_output([*on_disk, *WRITERS["enable"]], env):
        run(other, env)
        assert [stat.S_IMODE(part.stat().st_mode) for part in parts()] == [0o600] * bool(lacks)
    assert len(parts()) == bool(lacks) and Path("t.json").read_text() == "old"
    run(other, env)
    assert not parts()


def test_another_hosts_part_stays_while_it_may_be_in_use(on_disk):
    fresh, stale = Path(".rankweave-1-1-0.part"), Path(".rankweave-1-2-0.part")
    fresh.write_text("{")
    stale.write_text("{")
    os.utime(stale, (0, 0))
    run([*on_disk, *WRITERS["merge"]], {"DISK_LACKS": "nameless"})
    assert parts() == [fresh]


@pytest.mark.parametrize("lacks", DISKS)
def test_a_default_name_replaces_nothing_even_in_a_race(on_disk, lacks):
    env, merge = {"DISK_LACKS": lacks}, [*on_disk, RANKWEAVE, "merge", "in.json"]
    Path("merged-in-2.trace.json.gz").symlink_to("nowhere")
    with stopped_in_output([*merge, "--json"], env) as slow:
        assert "wrote merged-in.trace.json.gz" in run(merge, env).stdout
        first = Path("merged-in.trace.json.gz").stat()
        slow.send_signal(signal.SIGCONT)
        assert json.loads(finish(slow).stdout)["merged_file"] == "merged-in-3.trace.json.gz"
    assert "wrote merged-in-4.trace.json.gz" in run(merge, env).stdout
    assert Path("merged-in.trace.json.gz").stat().st_ino == first.st_ino and len(files()) == 5


@pytest.mark.parametrize("words", ["enable=t.json", "append=t.json", "enable_fd=0:t.json"])
def test_the_trace_is_on_the_disk_before_its_spool_goes(on_disk, words):
    command, env = [*on_disk, *script(f"{words} span=a")], {"TMPDIR": Path.cwd()}
    steps = run(command, env | {"SHOW_SYNCS": 1}).stderr.splitlines()
    assert steps[-1] == "spool removed" and "file synced" in steps
    assert "folder synced" in steps or "fd" in words
    assert "Input/output error" in run(command, env | {"FAIL_SYNC": 1}).stderr
    assert len(list(Path().rglob("*.rwspool"))) == 1


def test_collect_leaves_spools_that_are_in_place():
    result = mpirun(2, RANKWEAVE, "run", "--no-gather", "--spool", "s", "--", RING_JOB, 3)
    before = {path: path.stat().st_ino for path in Path("s").rglob("*.rwspool")}
    assert result.stdout == ring_output(2, 3) and len(before) == 2
    for target in ("s", "copy"):
        assert "collected 2" in mpirun(2, RANKWEAVE, "collect", "s", "-o", target).stdout
    assert all(path.stat().st_ino == inode for path, inode in before.items())
    rankweave("merge", "copy", "-o", "t.json")
    assert len(Trace("t.json").arrows) == 6


def test_appending_goes_on_wherever_the_last_appender_was_killed():
    added = [{"ph": "i", "name": 'x"}\\', "ts": 1, "args": {"in": [{"a": {}}, {"b": "}"}]}}] * 2
    Path("added").write_text(json.dumps(added, indent=0))
    answers("append=whole.json add=added")
    whole = Path("whole.json").read_text()
    cuts = [size for size in range(len(whole)) if whole[size - 1] in '}]\\\n{,"'][::3]
    cuts += [size for size in range(len(whole)) if whole[size - 1] == "}"]
    for size in cuts:
        Path(f"{size}.json").write_text(whole[:size])
    answers(" ".join(f"append={size}.json span=a disable" for size in set(cuts)))
    for size in cuts:
        expected = {"a": 1, 'x"}\\': whole[:size].count("] } }")}
        assert names(open_array(f"{size}.json")) == {k: n for k, n in expected.items() if n}


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_appending_keeps_an_array_in_any_layout(indent):
    theirs = [{"ph": "i", "name": "theirs", "ts": 1, "args": {"in": [{"a": 1}, {"b": 2}]}}] * 99
    Path("t.json").write_text(json.dumps(theirs, indent=indent))
    answers("append=t.json span=ours")
    assert names(open_array("t.json")) == {"theirs": 99, "ours": 1}
