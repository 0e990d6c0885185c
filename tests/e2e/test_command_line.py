"""Help, the manual page, completion, suggestions and terminals."""

import functools
import os
import re
import shlex
from pathlib import Path

import pytest

from support.build import (
    BUILD,
    LIBRARIES,
    RANKWEAVE,
    SOURCE,
    VERSION,
    lacking,
    need_command,
    program,
)
from support.jobs import messages_of, mpirun, preloading, rankweave, run, under_rankweave
from support.terminal import on_terminal

COMMANDS = [
    "run",
    "merge",
    "report",
    "status",
    "info",
    "query",
    "diff",
    "scaling",
    "collect",
    "help",
]
COMPLETIONS = SOURCE / "tools" / "cli" / "completions"
ON_PATH = {"PATH": f"{RANKWEAVE.parent}:{os.environ['PATH']}"}


@functools.cache
def help_of(*command):
    return rankweave(*command, "--help").stdout


def section(text, title):
    return text.split(f"\n{title}:\n")[1].split("\n\n")[0]


def options_of(command):
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", section(help_of(command), "Options"), re.M)


def examples_of(command):
    lines = section(help_of(command), "Examples").splitlines()
    return [line.strip() for line in lines if not line.startswith("  #")]


def terms(text):
    return re.findall(r"^  (\w\S*)", text, re.M)


def candidates(*words):
    lines = rankweave("private-complete", *words).stdout.splitlines()
    return [line.split("\t")[0] for line in lines[1:]]


def test_the_overview_and_the_version():
    assert terms(section(help_of(), "Commands")) == COMMANDS == candidates("")
    assert rankweave("help").stdout == rankweave("-h").stdout == help_of()
    assert rankweave("--version").stdout.split()[:2] == ["rankweave", VERSION]
    full = run(["sh", "-c", '"$0" --version >/dev/full', RANKWEAVE], status=1)
    assert "cannot write to stdout" in full.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_a_terminal_and_its_examples_are_accepted(command):
    assert rankweave("help", command).stdout == help_of(command)
    assert max(map(len, help_of(command).split("\nExamples:")[0].splitlines())) <= 80
    assert candidates(command, "-") == options_of(command)
    assert examples_of(command)
    for example in examples_of(command):
        words = shlex.split(example.partition("rankweave ")[2])
        # Their programs and files are not here, which is a failure, but no misuse.
        if words[0] != "collect":
            assert rankweave(*words, env={"PATH": "."}, status=None).returncode in (0, 1, 127)


def test_the_manual_page_has_all_that_help_has():
    page = BUILD / "tools" / "cli" / "rankweave.1"
    lint = run([need_command("mandoc"), "-Tlint", "-Wwarning", page], status=None).stdout
    assert [line for line in lint.splitlines() if "missing date" not in line] == []
    text = re.sub(".\b", "", run(["mandoc", "-Tascii", "-Owidth=200", page]).stdout)
    parts = re.split(r"^   rankweave (\w+)$", text, flags=re.M)
    assert parts[1::2] == COMMANDS
    for command, part in zip(COMMANDS, parts[2::2], strict=True):
        for wanted in options_of(command)[:-1] + examples_of(command):
            assert wanted in part
    topics = terms(section(help_of("query"), "Topics"))
    assert "zones" in topics and topics == candidates("query", "")
    assert all(topic in text for topic in topics) and "RANKWEAVE_SPOOL_LIMIT" in text


@pytest.mark.parametrize(
    "words, message",
    [
        ("rnu", "'rnu' is not a command; did you mean 'run'?"),
        ("help Report", "'Report' is not a command; did you mean 'report'?"),
        ("version", "'version' is not a command; did you mean '--version'?"),
        ("frobnicate", "'frobnicate' is not a command; see 'rankweave --help'"),
        ("x" * 100, f"'{'x' * 100}' is not a command; see 'rankweave --help'"),
        ("run --lay tp=2 true", "'--lay' is not an option of run; did you mean '--layout'?"),
        ("run --no_gather true", "'--no_gather' is not an option of run; did you mean '--no-g"),
        ("merge a --ouptut=b", "'--ouptut=b' is not an option of merge; did you mean '--output'?"),
        ("merge a -output b", "'-output' is not an option of merge; did you mean '--output'?"),
        ("info a -x", "'-x' is not an option of info; see 'rankweave info --help'"),
        ("info a --=", "'--=' is not an option of info; see 'rankweave info --help'"),
        ("info a --json=1", "--json takes no value"),
        ("merge a -o", "--output needs a value"),
        ("query zoens a", "'zoens' is not a topic; did you mean 'zones'?"),
    ],
)
def test_a_mistake_is_named(words, message):
    result = rankweave(*words.split(), status=2)
    (said,) = messages_of(result)
    assert said.startswith(message) and result.stdout == ""


def write_trace(name):
    Path(name).write_text('[{"ph":"X","name":"a","pid":1,"tid":1,"ts":1,"dur":1}]')


def test_every_way_to_write_an_option():
    write_trace("-in.json")
    for words in ("-o a.rwv", "-ob.rwv", "--output c.rwv", "--output=d.rwv"):
        rankweave("merge", *words.split(), "--", "-in.json")
    rankweave("merge", "./-in.json", "-o", "--e.rwv", env={"POSIXLY_CORRECT": 1})
    assert sorted(path.stem for path in Path().glob("*.rwv")) == ["--e", "a", "b", "c", "d"]


@pytest.mark.parametrize("with_run", [True, False])
def test_a_mistyped_variable_gets_one_warning_for_the_job(with_run):
    job = program("ring_job"), 1
    wrappers = preloading(LIBRARIES / "librankweave-mpi.so")
    others = [
        "ROOT",
        "DIR",
        "HOME",
        "VERSION",
        "PRIVATE_X",
        "TEST_SEEDS",
        "BENCH_BUILD",
        "KEEP_SPOOL",
    ]
    names = ["LAYUOT", "SPOOL_DIR", "clock", *others]
    result = mpirun(
        2,
        *(under_rankweave(*job) if with_run else [*wrappers, *job]),
        env={f"RANKWEAVE_{name}": 1 for name in names},
    )
    assert sorted(said for said in messages_of(result) if "ignoring" in said) == [
        "ignoring RANKWEAVE_LAYUOT; did you mean RANKWEAVE_LAYOUT?",
        "ignoring RANKWEAVE_SPOOL_DIR; did you mean RANKWEAVE_SPOOL?",
        "ignoring RANKWEAVE_clock; did you mean RANKWEAVE_CLOCK?",
    ]


def test_escapes_go_only_to_a_terminal_that_wants_them():
    run(under_rankweave(program("no_mpi"), options=["--keep-spool"]), status=5)
    for words in (
        ["merge", "out.json.gz", "-o", "t.rwv"],
        ["status", "--watch", "out.json.gz.spool"],
    ):
        assert "\x1b[" in on_terminal([RANKWEAVE, *words])
        for env in ({"NO_COLOR": "1"}, {"TERM": "dumb"}, {"TERM": ""}):
            assert "\x1b" not in on_terminal([RANKWEAVE, *words], env)
        piped = rankweave(*words, env={"TERM": "xterm"})
        assert "\x1b" not in piped.stdout + piped.stderr


# What is typed after "rankweave", and what a tab makes of its last word.
COMPLETED = {
    "mer": "merge",
    "--vers": "--version",
    "help sta": "status",
    "run --spool-l": "--spool-limit",
    "run --clock mo": "monotonic",
    "run --clock=mo": "--clock=monotonic",
    "run --spool tr": "tree/",
    "run --layout megatron:tp=2 -o tra": "trace.json",
    "run --layout tp=2 -- rankweave dif": "diff",
    "query --limit 3 occ": "occurrences",
    "query zones tra": "trace.json",
    "report --html=tra": "--html=trace.json",
    "merge --layout tra": "tra",
}


@pytest.fixture
def things_to_complete():
    Path("trace.json").touch()
    Path("tree").mkdir()


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completion_at_a_real_prompt(shell, things_to_complete):
    Path("_rankweave").symlink_to(COMPLETIONS / "rankweave.zsh")
    helpers = "/usr/share/bash-completion/bash_completion"
    if shell == "bash" and not Path(helpers).exists():
        lacking("bash-completion")
    Path(".bashrc").write_text(f". {helpers}; . {shlex.quote(str(COMPLETIONS))}/rankweave.bash")
    Path(".zshrc").write_text("bindkey -e; fpath+=(~); autoload compinit; compinit -uD")
    # After the tab, Control-A goes back to put an echo in front.
    keys = "".join(f"rankweave {typed}\t\x01echo >>lines \n" for typed in COMPLETED) + "exit\n"
    on_terminal([need_command(shell), "-i"], {**ON_PATH, "HOME": Path.cwd()}, keys)
    words = [line.split()[-1].rstrip("/") for line in Path("lines").read_text().splitlines()]
    assert words == [word.rstrip("/") for word in COMPLETED.values()]


def test_completion_in_fish(things_to_complete):
    script = "source $argv[1]; for line in $argv[2..]; echo (complete -C $line | cut -f1); end"
    lines = [f"rankweave {typed}" for typed in COMPLETED]
    fish = [need_command("fish"), "--no-config", "-c", script, COMPLETIONS / "rankweave.fish"]
    offered = run([*fish, *lines], {**ON_PATH, "HOME": Path.cwd()}).stdout.splitlines()
    assert offered == [*list(COMPLETED.values())[:-1], ""]
