"""The source tree is what docs/architecture.md says it is."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

from support.build import SOURCE

ROOTS = ("runtime", "mpi", "tools")
SOURCES = [path.relative_to(SOURCE) for root in ROOTS for path in (SOURCE / root).rglob("*.[ch]")]


def documented_folders():
    """In the table's order. A bare name stands beside the folder before it."""
    folders = []
    table = (SOURCE / "docs" / "architecture.md").read_text()
    for cell in re.findall(r"^\| (`[^|]+/`) \|", table, re.MULTILINE):
        first, *others = map(Path, re.findall(r"`(.+?)`", cell))
        folders += [first, *(first.parent / name for name in others)]
    return folders


FOLDERS = documented_folders()


def folder_of(path):
    """The Python package is one part, whatever folders it has."""
    package = Path("tools", "python")
    return package if package in path.parents else path.parent


def included_by(path):
    for name in re.findall(r'^#include "(.+\.h)"', (SOURCE / path).read_text(), re.MULTILINE):
        candidates = (Path(root, name) for root in (path.parent, ".", *ROOTS, "tools/python"))
        yield next(header for header in candidates if (SOURCE / header).exists())


def test_the_table_has_every_folder_once():
    assert sorted(FOLDERS) == sorted({folder_of(path) for path in SOURCES})


def test_dependencies_point_one_way():
    place = {folder: index for index, folder in enumerate(FOLDERS)}
    backwards = [
        f"{path} includes {header}"
        for path in SOURCES
        for header in included_by(path)
        if place[folder_of(header)] > place[folder_of(path)]
    ]
    assert backwards == []


def test_few_folders_include_mpi():
    users = {path.parent for path in SOURCES if "#include <mpi.h>" in (SOURCE / path).read_text()}
    assert users == {Path("mpi/library"), Path("mpi/job"), Path("tools/mpi_commands")}


def test_the_recorder_has_no_circle_of_files():
    """A source and its header count as one file."""
    needs = {}
    for path in SOURCES:
        if Path("runtime", "record") in path.parents:
            stems = {header.with_suffix("") for header in included_by(path)}
            needs.setdefault(path.with_suffix(""), set()).update(stems - {path.with_suffix("")})
    assert len(needs) > 20
    TopologicalSorter(needs).prepare()
