"""Compares a trace with the expectations that tests/programs/expect.h writes."""

from collections import defaultdict
from pathlib import Path


def _expected(rank):
    for line in Path(f"expected.{rank}").read_text().splitlines():
        number, call, listed = line.split("@")
        pairs = (word.split("=") for word in listed.split())
        yield number, call.split("(")[0].strip(), {k: v for k, v in pairs if v[0] != "-"}


def _shown(piece, files):
    """A communicator goes by its name, if it has one, and any file by "file"."""
    args = {key: str(value) for key, value in piece.args.items()}
    if "comm_name" in args:
        args["comm"] = args.pop("comm_name")
    elif args.get("comm") in files:
        args["comm"] = "file"
    for key in ("estimated", "collective", "function", "file", "line", "path"):
        args.pop(key, None)
    return piece.name, args


def assert_calls_are_as_expected(trace):
    """Each span named "expected" must hold just the one call. Returns the functions' names."""
    inside = defaultdict(list)
    files = {c["id"] for c in trace.description["communicators"] if c.get("kind") == "file"}
    for piece in trace.slices:
        if piece.category == "mpi":
            inside[id(piece.parent)].append(_shown(piece, files))
    names, faults = set(), []
    for rank in trace.ranks:
        spans = trace.named("expected", rank)
        for span, (line, name, args) in zip(spans, _expected(rank), strict=True):
            names.add(name)
            if inside[id(span)] != [(name, args)]:
                faults.append(f"rank {rank}, line {line}: {inside[id(span)]}, not {name} {args}")
    assert not faults, "\n".join(faults)
    return names
