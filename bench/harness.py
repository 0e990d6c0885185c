"""What all benchmarks share: running jobs, and reading traces back."""

import json
import os
import shutil
import subprocess
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("RANKWEAVE_BENCH_BUILD", SOURCE / "build")).resolve()
RANKWEAVE = BUILD / "bin" / "rankweave"
LONG_JOB = BUILD / "tests" / "programs" / "long_job"
TRACE = "out.json.gz"
ALLOW_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}

Word = str | int | float | Path

EZTRACE: list[Word] = ["eztrace", "-t", "openmpi"]


def program(name: str) -> Path:
    return BUILD / "bench" / name


def run(command: Sequence[Word], **variables: str) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **ALLOW_ROOT, **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise SystemExit(f"{result.args} failed:\n{result.stdout}{result.stderr}")
    return result


def mpirun(ranks: int, *command: Word) -> subprocess.CompletedProcess[str]:
    return run(["mpirun", "--oversubscribe", "-n", ranks, *command])


def under_rankweave(*command: Word, options: Sequence[Word] = ()) -> list[Word]:
    return [RANKWEAVE, "run", "-o", TRACE, *options, "--", *command]


@contextmanager
def scratch_folder() -> Iterator[None]:
    """Works in an empty folder on the build's disk, since /tmp may be in memory."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(BUILD)


def clear_folder() -> None:
    for path in Path().iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def trace_text(path: Word) -> Iterator[bytes]:
    """The trace in pieces of whole lines. Fails unless it is one intact gzip member."""
    member, rest = zlib.decompressobj(wbits=31), b""
    with open(str(path), "rb") as file:
        while packed := file.read(1 << 20):
            lines, _, rest = (rest + member.decompress(packed)).rpartition(b"\n")
            yield lines + b"\n"
    if not member.eof or member.unused_data:
        raise SystemExit(f"{path} is not one whole gzip member")


def read_back(path: Word, expected: dict[str, int]) -> dict[str, Any]:
    """Counts the slices of these names in the file itself, and fails if any is missing or the
    trace reports a loss. Returns its description, with the length of its text as `text_bytes`."""
    counts, tail, size = dict.fromkeys(expected, 0), b"", 0
    for text in trace_text(path):
        size += len(text)
        for name in counts:
            counts[name] += text.count(b'"ph":"X","name":"%s"' % name.encode())
        start = 0 if tail else text.find(b'"metadata":{"rankweave"')
        if start >= 0:
            tail += text[start:]
    description: dict[str, Any] = json.loads(b"{" + tail)["metadata"]["rankweave"]
    losses = [description[key] for key in ("dropped", "unmatched_messages", "unordered_messages")]
    if counts != expected or any(losses):
        raise SystemExit(f"{path}: expected {expected}, found {counts}; losses {losses}")
    return {**description, "text_bytes": size}
