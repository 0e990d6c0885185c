"""We depend on neither the program's stack, nor its stderr, nor its loader."""

import fcntl
import os
import resource
import shlex
import subprocess
import time
from pathlib import Path

import pytest

from support.build import RANKWEAVE, SANITIZE, program
from support.faults import fault_library
from support.jobs import TRACE, environment, finish, rankweave, run, start, under_rankweave
from support.scripted import answers, files, script
from support.spools import eventually, merged
from support.traces import Trace

needs_plain_stacks = pytest.mark.skipif(bool(SANITIZE), reason="sanitizers need larger stacks")
EVERYTHING = "span=a log=b many=20000 names=3 slice=0:5 { span=child } wait"


@needs_plain_stacks
@pytest.mark.parametrize(
    "options",
    [[], ["--stacks=all"], ["--keep-last=128K"], ["--spool-limit=128K"], ["--spool=/proc/none"]],
)
def test_a_tiny_stack_may_record_and_exit(options):
    command = under_rankweave(*script(f"stack=20 {EVERYTHING} state"), options=options)
    assert run(command, {"TMPDIR": Path.cwd()}).stdout == "111\n"
    assert Trace(TRACE).counts()["many"] > 1000


@needs_plain_stacks
@pytest.mark.parametrize("enable", ["enable=t.json.gz", "enable=t.pftrace", "append=t.json"])
def test_a_tiny_stack_may_control_tracing(enable):
    words = f"stack=20 {enable} {EVERYTHING} flush drain=taken add=taken disable {enable} span=c"
    assert answers(words.replace("many=20000", "many=100")) == ["ok"] * 5


@needs_plain_stacks
def test_a_small_limit_on_stacks_holds_for_none_of_our_threads():
    job = under_rankweave(*script("span=a sleep=100000"), options=["--sample=1000"])
    run(["prlimit", "--stack=131072", *job])
    assert Trace(TRACE).counts()["a"] == 1


def outcome(stderr, words="span=a state", **how):
    result = subprocess.run(
        list(map(str, under_rankweave(*script(words)))),
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=stderr,
        timeout=30,
        **how,
    )
    assert Trace(TRACE).counts() == {"a": 1}
    return result.returncode, result.stdout


def test_a_message_to_a_broken_pipe_raises_no_signal():
    reader, writer = os.pipe()
    os.close(reader)
    assert outcome(writer) == (0, b"111\n")


def test_a_message_does_not_wait_for_a_pipe_that_nobody_reads():
    _reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    assert outcome(writer) == (0, b"111\n")


def test_a_message_to_a_log_at_its_size_limit_raises_no_signal():
    size = 1 << 20
    Path("log").write_bytes(bytes(size))
    with open("log", "ab") as log:
        result = outcome(
            log, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        )
    assert result == (0, b"111\n")


def test_no_message_lands_in_a_file_that_got_a_closed_stderr():
    assert outcome(None, "write=1:data span=a", preexec_fn=lambda: os.close(2)) == (0, b"ok\n")
    assert Path("data").read_bytes() == bytes(1024)


@pytest.mark.parametrize(
    "words", ["span=a close_stderr write=1:data", "close_stderr write=1:data span=a"]
)
def test_no_message_lands_in_a_file_that_replaces_stderr(words):
    run(under_rankweave(*script(words)))
    assert Path("data").read_bytes() == bytes(1024)


def follow_note(path):
    """Runs the command that the note gives, and returns the counts of the trace that it makes."""
    (line,) = Path(path).read_text().splitlines()
    assert "the spools are kept" in line
    rankweave(*shlex.split(line.partition("To get the trace: rankweave ")[2]))
    return Trace(TRACE).counts()


def test_without_its_stderr_a_program_leaves_a_note_on_its_spools():
    result = run(
        under_rankweave(*script("span=a close_stderr write=1:data"), options=["--no-gather"])
    )
    assert not result.stderr and Path("data").read_bytes() == bytes(1024)
    assert follow_note(f"{TRACE}.not-written.txt") == {"a": 1}


def test_a_note_whose_folder_is_unwritable_lies_where_the_run_started():
    command = [RANKWEAVE, "run", "-o", "/proc/none/t.json", "--spool=kept"]
    run([*command, *script("span=a close_stderr cd=/")])
    assert f"rankweave merge {Path.cwd()}/kept/" in Path("t.json.not-written.txt").read_text()


def test_there_is_no_note_if_the_user_has_heard_or_has_the_trace():
    run(under_rankweave(*script("span=a"), options=["--no-gather"]))
    run(under_rankweave(*script("span=a close_stderr")))
    assert Path(TRACE).exists() and not list(Path().rglob("*.txt"))


def test_messages_reach_a_stderr_that_is_still_open_as_stdout():
    status, printed = outcome(subprocess.STDOUT, "span=a close_stderr")
    assert status == 0 and b"rankweave: wrote" in printed


def test_a_program_that_closes_its_stderr_ends_the_pipe():
    process = start(under_rankweave(*script("span=a close_stderr await=go")))
    assert process.stderr.read() == ""
    Path("go").touch()
    finish(process)


@needs_plain_stacks
def test_a_coroutine_whose_stack_is_a_local_array_may_control_tracing():
    words = "coroutine=20 enable=t.json.gz many=100 flush disable"
    assert answers(words) == ["ok"] * 3


def test_a_daemon_that_closes_its_stderr_ends_the_pipe():
    process = start(under_rankweave(*script("span=a { close_stderr await=go }")))
    assert "wrote" in process.stderr.read()
    Path("go").touch()
    finish(process)


def test_a_child_does_not_wait_for_a_loader_that_the_fork_left_locked():
    run(under_rankweave(program("forks_in_loader"), options=["--stacks=spans"]), timeout=30)
    has_stack = {piece.name: "stack" in piece.args for piece in Trace(TRACE).slices}
    assert has_stack == {"parent": True, "locked out": False, "let in": True}


def test_without_locks_a_live_child_keeps_its_spool():
    words = (
        f"span=parent {{ span=early touch=ready await={TRACE} sleep=200000 span=late }} await=ready"
    )
    run(under_rankweave(*script(words), preload=[fault_library("no_locks")]))
    assert Trace(TRACE).counts() == {"parent": 1, "early": 1, "late": 1}
    assert files() == ["libno_locks.so", TRACE, "ready"]


def on_network(words, **variables):
    job = under_rankweave(
        *script(words), options=["--spool=nfs"], preload=[fault_library("simulated_nfs")]
    )
    return start(job, {"TMPDIR": Path.cwd(), **variables})


def test_a_slow_network_holds_up_only_our_own_thread():
    finish(on_network("span=a await=stalled many=50000 touch=go", STALL_UNTIL="go"), timeout=30)
    assert Trace(TRACE).counts() == {"a": 1, "many": 50000}


def test_the_rings_of_idle_threads_are_not_written_again():
    process = on_network("span=a idle_threads=30 touch=ready await=go", STALL_UNTIL="ready")

    def is_copied():
        for rings in Path().glob("*.rings"):
            rings.unlink()  # as seen from another host
        assert Path("nfs").exists() and merged("nfs")[1].description["events"] == 31

    eventually(is_copied)
    before, started = Path("writes").stat().st_size if Path("writes").exists() else 0, time.time()
    time.sleep(2.5)
    assert 1 <= Path("writes").stat().st_size - before <= time.time() - started + 2
    Path("go").touch()
    finish(process)


def test_a_file_system_that_we_do_not_know_is_not_mapped():
    finish(on_network("span=a", NFS_TYPE="0xda05ad10"))
    assert Trace(TRACE).counts() == {"a": 1}
