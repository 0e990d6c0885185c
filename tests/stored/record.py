"""record.py FOLDER: makes small runs that together use every part of our formats. It stores each
as its spools and as a trace of each kind. scripts/store-formats runs it."""

import os
import sys
import tarfile
import tempfile
from pathlib import Path

from support.build import BUILD, MPIEXEC, VERSION, program
from support.gpu_programs import gpu_program
from support.jobs import mpirun, rankweave, run, under_rankweave
from support.nccl import US, Job
from support.scripted import script
from support.spools import SPOOL, eventually, running, status_of

KEEP = ["--keep-spool"]


def annotations():
    options = [*KEEP, "--layout=tp=2", "--stacks=all"]
    mpirun(2, *under_rankweave(BUILD / "examples" / "annotations", options=options))


def transfers():
    mpirun(2, *under_rankweave(program("transfers"), options=KEEP))


def namesakes():
    mpirun(2, *under_rankweave(program("meanings"), "namesakes", options=KEEP))


def communicators():
    own_clock = ["unshare", "--time", "--fork"]
    options = [*KEEP, "--clock=monotonic"]
    mpirun(4, *own_clock, *under_rankweave(program("communicators"), options=options))


def killed():
    def is_stuck():
        assert Path(SPOOL).exists() and status_of(SPOOL)["culprit_ranks"] == [2]

    with running([MPIEXEC, "-n", 4, *under_rankweave(program("hang"), "absent")]):
        eventually(is_stuck)


def flight_recorder():
    mpirun(1, *under_rankweave(program("ring_job"), 6000, options=[*KEEP, "--keep-last=128K"]))


def late_events():
    Path("added.json").write_text('[{"ph": "i", "name": "added", "ts": 1, "pid": 1, "tid": 1}]')
    words = "span=a drain=a.json span=b slice=1:5 unix_slice=2:9 async_begin=1 add=added.json"
    run(under_rankweave(*script(words), options=KEEP))


def samples():
    options = [*KEEP, "--sample=100", "--counters"]
    mpirun(1, *under_rankweave(BUILD / "bench" / "kernels", 100, options=options))


def nvtx():
    run(under_rankweave(gpu_program("nvtx_user"), "kinds", options=KEEP))


def simulated_nccl():
    job = Job(2)
    comm = job.comm(name="tp")
    job.steps(comm, 3, late=1)
    job.message(comm, 0, 1)
    for process in job.processes:
        process.do("kernel", "attention", process.now - 9 * US, process.now - US)
    job.run()


RUNS = [
    annotations,
    transfers,
    namesakes,
    communicators,
    killed,
    flight_recorder,
    late_events,
    samples,
    nvtx,
    simulated_nccl,
]


def main():
    folder = Path(sys.argv[1], VERSION)
    folder.mkdir()
    for record in RUNS:
        os.chdir(tempfile.mkdtemp())
        record()
        stem = folder / record.__name__
        with tarfile.open(f"{stem}.spool.tar.xz", "w:xz") as archive:
            archive.add(SPOOL, "spool")
        for extension in ("json.gz", "pftrace", "rwv"):
            rankweave("merge", SPOOL, "-o", f"{stem}.{extension}")


if __name__ == "__main__":
    main()
