"""No output replaces an input, nor a file that was meant as one."""

import os
import shutil
from pathlib import Path

import pytest

from support.build import RANKWEAVE, SOURCE
from support.foreign import kineto_trace, write
from support.jobs import rankweave, run
from support.scripted import answers, script

each_command = pytest.mark.parametrize("command", ["merge -o", "report --html"])


def shell(line, **how):
    return run(["sh", "-c", f'"$0" {line}', RANKWEAVE], **how)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(line):
    before = contents()
    result = shell(line, status=None)
    assert result.returncode and ("would replace" in result.stderr or "needs" in result.stderr)
    assert contents() == before


def write_ranks(count, folder="."):
    for rank in range(count):
        write(f"{folder}/rank{rank}.json", kineto_trace(rank, count))


@each_command
def test_an_input_under_any_name(command):
    write_ranks(1)
    rankweave("merge", "rank0.json", "-o", "ours.json")
    Path("soft.json").symlink_to("ours.json")
    os.link("ours.json", "hard.json")
    for output in ("ours.json", "./soft.json", "hard.json"):
        assert_refused(f"{command} {output} ours.json")
        assert_refused(f"{command} ours.json {output}")
    Path("stdout.json").symlink_to("/proc/self/fd/1")
    assert_refused(f"{command} stdout.json ours.json >>ours.json")


@each_command
def test_the_files_of_a_folder(command):
    write_ranks(2, "in")
    write("in/config.json", {"layers": 4})
    write("in/rank2.json", "cut sho")
    answers("enable=in/own.json span=a")
    for name in ("rank0", "config", "rank2", "own"):
        assert_refused(f"{command} in/{name}.json in")
        assert_refused(f"{command} in/{name}.json in --capture rank1")


@each_command
def test_a_spool(command):
    run(script("enable=t.json span=a die"), status=-9)
    Path("link.json").symlink_to(next(Path().rglob("*.rwspool")))
    assert_refused(f"{command} link.json t.json.spool")


@each_command
@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_forgotten_name(command, count):
    write_ranks(count)
    assert_refused(f"{command} rank*.json")
    write("other/x.json", kineto_trace())
    assert_refused(f"{command} rank*.json other")
    write("config.json", {"layers": 4})
    assert_refused(f"{command} *.json")
    write("rank0.json", "")
    assert_refused(f"{command} rank*.json")


@each_command
@pytest.mark.parametrize("ending", [".json", ".json.gz", ".pftrace", ".rwv"])
def test_a_forgotten_name_before_our_own_traces(command, ending):
    for name in ("baseline", "tuned"):
        answers(f"enable={name}{ending} span=a")
    assert_refused(f"{command} *{ending}")
    for piece in (1, 2):
        rankweave("merge", f"tuned{ending}", "-o", f"piece{piece}{ending}")
    assert_refused(f"{command} piece*{ending}")


@pytest.mark.parametrize("ending", [".json", ".json.gz", ".pftrace", ".rwv"])
@pytest.mark.parametrize("sources", ["old/*", "old/second.json rank0.json"])
def test_a_forgotten_name_before_a_merge_of_other_files(ending, sources):
    write_ranks(2)
    write("old/first.json", kineto_trace(0, 2))
    write("old/second.json", kineto_trace(1, 2))
    shell(f"merge {sources} -o all{ending}")
    shell(f"merge rank0.json rank1.json -o later{ending}")
    assert_refused(f"merge -o all{ending} later{ending}")
    if ending == ".json":
        Path("later.json").unlink()
        assert_refused("merge -o *.json")


@each_command
def test_a_forgotten_name_before_a_file_that_is_no_trace(command):
    write_ranks(2)
    write("log.json", "step 1: loss 0.5")
    assert_refused(f"{command} *.json")
    write("log.json", "")
    shell(f"{command} *.json")
    assert Path("log.json").stat().st_size


@pytest.mark.parametrize("ending", [".json", ".json.gz", ".pftrace", ".rwv"])
def test_a_command_may_replace_what_it_wrote_before(ending):
    write_ranks(2, "in")
    answers(f"enable=job1{ending} span=a")
    run(script("enable=t.json span=a die"), status=-9)
    for line in [
        f"merge in -o out{ending}",
        f"merge in -o in/out{ending}",
        f"merge -o all{ending} in/rank*.json",
        f"merge -o again{ending} out{ending} --ranks 1",
        f"merge -o cut{ending} job1{ending} --to 1s",
        f"merge job1{ending} -o job2{ending}",
        f"merge t.json.spool -o job1{ending}",
        "report --html a.html in/rank*.json",
        "report in --html in/r.html",
    ]:
        shell(line)
        shell(line)


@pytest.mark.parametrize("ending", [".json", ".rwv"])
@pytest.mark.parametrize("cut", ["--to 1ms", "--category none"])
def test_a_piece_does_not_replace_the_trace_that_it_was_cut_from(ending, cut):
    answers(f"enable=job{ending} span=a sleep=5000 many=20")
    shell(f"merge job{ending} {cut} -o job_piece{ending}")
    assert_refused(f"merge -o job{ending} job_piece{ending}")


@pytest.mark.parametrize(
    "line", ["cat config.json", "cat --config=./config.json", "cat <config.json", "./link"]
)
def test_a_trace_does_not_replace_what_the_program_is_given(line):
    write("config.json", {"layers": 4})
    Path("link").symlink_to("config.json")
    assert_refused(f"run -o config.json {line}")


@pytest.mark.parametrize("ending", [".json.gz", ".pftrace", ".rwv"])
def test_a_trace_of_an_earlier_release_is_ours_to_replace(ending):
    stored = SOURCE / "tests" / "stored" / "0.1.0" / f"transfers{ending}"
    output = Path(shutil.copyfile(stored, f"out{ending}"))
    rankweave("merge", write("in.json", kineto_trace()), "-o", output)
    assert output.read_bytes() != stored.read_bytes()
