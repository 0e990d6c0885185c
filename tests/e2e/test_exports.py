"""What our libraries export and need. The lists in cmake/exports are a promise to users."""

import re
from pathlib import Path

import pytest

from support.build import BUILD, CC, LIBRARIES, SANITIZE, SOURCE, VERSION
from support.jobs import run

pytestmark = pytest.mark.skipif(bool(SANITIZE), reason="sanitizers bring symbols and libraries")

FILES = {
    path.name.split(".")[0].removeprefix("lib").replace("_native", "rankweave-python"): path
    for path in [*LIBRARIES.glob("lib*.so*"), *BUILD.glob("python/rankweave/_native*.so")]
}


def promised(library):
    """Each name or pattern of the version script, as nm shows it."""
    library = re.sub(r"(wrappers|commands)-.*", r"\1", library)
    script = (SOURCE / "cmake" / "exports" / f"{library}.map").read_text()
    script = re.sub(r"/\*.*?\*/", "", script, flags=re.S).replace("@PROJECT_VERSION@", VERSION)
    return {
        f"{name}@@{node}" if node else name
        for node, names in re.findall(r"([\w.]*)\s*{\s*global:(.*?)(?:local:|})", script, re.S)
        for name in re.findall(r"[\w*]+", names)
    }


def exported(library):
    lines = run(["nm", "--dynamic", "--defined-only", FILES[library]]).stdout.splitlines()
    return {name for _, kind, name in map(str.split, lines) if kind != "A"}


@pytest.mark.parametrize("library", sorted(FILES))
def test_a_library_exports_exactly_its_list(library):
    families = rf"^(P?MPIX?_)\w+$|^(rankweave_private_)\w+(?=@@RANKWEAVE_PRIVATE_{VERSION}$)"
    families += r"|^(rankweave_private_(?:torch_)?)\w+$"
    names = {re.sub(families, r"\1\2\3*", name) for name in exported(library)}
    only_in_open_mpi_4 = {"MPIX_*", "PMPIX_*"}
    assert names - only_in_open_mpi_4 == promised(library) - only_in_open_mpi_4


def test_all_that_the_headers_declare_is_public_and_nothing_else():
    text = "".join(path.read_text() for path in (SOURCE / "runtime" / "include").glob("*.h"))
    functions = re.findall(r"^RANKWEAVE_API [^(]*?(\w+)\(", text, re.M)
    variables = re.findall(r"^ *extern .* (\w+);", text, re.M)
    public = {
        name.split("@")[0]
        for path in (SOURCE / "cmake" / "exports").iterdir()
        for name in promised(path.stem)
        if re.search(r"@@RANKWEAVE_\d", name)
    }
    assert public == {*functions, *variables}


def test_a_program_needs_no_private_version():
    Path("a.c").write_text('#include <rankweave.h>\nint main(void) { RANKWEAVE_SPAN("a"); }\n')
    run([CC, "a.c", f"-I{SOURCE}/runtime/include", f"-L{LIBRARIES}", "-lrankweave"])
    assert re.findall(r"RANKWEAVE_\S+", run(["objdump", "-p", "a.out"]).stdout) == ["RANKWEAVE_1"]


@pytest.mark.parametrize(
    "library", [name for name in sorted(FILES) if not re.search("gather|commands", name)]
)
def test_a_library_brings_nothing_but_libc_into_a_program(library):
    needed = re.findall(r"NEEDED +([\w-]+)", run(["objdump", "-p", FILES[library]]).stdout)
    allowed = r"lib(c|dl|pthread|rt|rankweave|rankweave-cuda|rankweave-mpi)|ld-linux.*"
    assert [name for name in needed if not re.fullmatch(allowed, name)] == []


@pytest.mark.parametrize("library", sorted(FILES))
def test_a_library_takes_little_of_each_threads_stack(library):
    """That is where the thread-local variables of a preloaded library lie."""
    headers = run(["objdump", "-p", FILES[library]]).stdout
    sizes = re.findall(r"^ +TLS .*\n.* memsz (\w+)", headers, re.M)
    assert sum(int(size, 16) for size in sizes) <= (0 if "wrappers" in library else 1024)
