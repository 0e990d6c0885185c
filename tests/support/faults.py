"""Ways to make things go wrong for a job."""

from pathlib import Path

from support.build import CC, SOURCE, program
from support.jobs import need_namespaces, run

RING_JOB = program("ring_job")


def ring_output(ranks, steps):
    """What ring_job prints."""
    return f"sum {sum(step + rank for step in range(steps) for rank in range(ranks))}\n"


def fault_library(name):
    """Builds tests/programs/faults/NAME.c for preloading."""
    library = Path(f"lib{name}.so").resolve()
    source = SOURCE / "tests" / "programs" / "faults" / f"{name}.c"
    run([CC, "-D_GNU_SOURCE", "-O1", "-shared", "-fPIC", source, "-o", library])
    return library


def with_disk(folder, options):
    """Words that run a command with a private tmpfs, mounted with these options, at `folder`."""
    need_namespaces()
    Path(folder).mkdir()
    script = f'mount -t tmpfs -o {options} none "$0" && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, folder]


def on_rank(rank, *assignments):
    """Words that set variables for the command after them, on one rank only."""
    own_rank = "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"
    script = f'if [ {own_rank} = {rank} ]; then export {" ".join(assignments)}; fi; exec "$@"'
    return ["sh", "-c", script, "sh"]
