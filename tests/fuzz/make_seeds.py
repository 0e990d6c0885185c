"""make_seeds.py FOLDER: runs a few jobs, and leaves their files in the forms that the fuzz targets
take, in a folder for each under FOLDER."""

import gzip
import json
import os
import struct
import sys
import tempfile
import zlib
from pathlib import Path

from support.build import BUILD, MPIEXEC, program
from support.faults import RING_JOB
from support.foreign import kineto_trace
from support.gpu_programs import FOLDER
from support.jobs import mpirun, rankweave, run, under_rankweave
from support.nccl import Job
from support.spools import eventually, running, status_of

RING, EVENTS, RING_HEAD, CHUNK_HEAD, KEPT_WORDS = 2, 3, 1096, 32, 600
COMPRESSED_PACKETS = 50


def shortened_spool(data):
    result, at = data[:16], 16
    while at + 24 <= len(data):
        magic, kind, size = struct.unpack_from("<III", data, at)
        payload = bytearray(data[at + 24 : at + 24 + size])
        at += 24 + (size + 7) // 8 * 8
        if kind in (RING, EVENTS):
            used = min(struct.unpack_from("<I", payload, 4)[0], KEPT_WORDS)
            struct.pack_into("<I", payload, 4, used)
            del payload[(RING_HEAD if kind == RING else CHUNK_HEAD) + 4 * used :]
        result += struct.pack("<III12x", magic, kind, len(payload)) + payload
        result += bytes(-len(payload) % 8)
    return result


def uncompressed_trace(data):
    result, at = data[:16], 16
    while (block := struct.unpack_from("<III", data, at))[1] < 6:
        payload, column, end = b"", at + 48, at + 48 + block[2]
        while column < end:
            raw, packed = struct.unpack_from("<II", data, column)
            text = zlib.decompress(data[column + 8 : column + 8 + packed]) if raw else b""
            payload += struct.pack("<II", raw, raw) + text
            column += 8 + packed
        result += struct.pack("<III", *block[:2], len(payload)) + data[at + 12 : at + 48] + payload
        at = end
    return result


def read_varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def plain_packets(data):
    result, start = b"", 0
    while start < len(data):
        size, body = read_varint(data, start + 1)
        key, at = read_varint(data, body) if size else (0, body)
        if key >> 3 == COMPRESSED_PACKETS:
            result += zlib.decompress(data[read_varint(data, at)[1] : body + size], wbits=47)
        else:
            result += data[start : body + size]
        start = body + size
    return result


def foreign_traces():
    def event(phase, time, **fields):
        return {"ph": phase, "name": "a", "cat": "c", "pid": 1, "tid": 2, "ts": time, **fields}

    mixed = [
        *(event(phase, time, id="0x1") for time, phase in enumerate("BbsntfeEONP")),
        event("X", 1.5, dur=2e1, bind_id=1, flow_out=True, args={"a": [1, {"b": None}]}),
        event("C", 3, args={"x": 1.5, "y": "2"}),
        event("i", 4, s="g", name="\u00e9\U0001f600\n"),
        event("c", 5, args={"sync_id": "s", "issue_ts": 4.5}),
    ]
    answer = json.dumps([event("c", 50, args={"sync_id": "s"})])
    ranks = [json.dumps(kineto_trace(rank, 2, steps=3)) for rank in range(2)]
    text = json.dumps({"traceEvents": mixed, "metadata": {"a": 1}}, indent=1)
    return {
        "ranks": "\0\1".join(ranks).encode(),
        "markers": f"{text}\0\1{answer}".encode(),
        "utf16": text.encode("utf-16"),
        "gzip": gzip.compress(text[:99].encode()) + gzip.compress(text[99:].encode()),
    }


def run_jobs():
    for name, command, options in [
        ("requests", [program("witnessed"), 12], []),
        ("annotations", [BUILD / "examples" / "annotations"], ["--stacks", "all"]),
        ("wrapped", [program("witnessed"), 2500], ["--keep-last", "128K"]),
        ("example", [BUILD / "examples" / "training_step", "--steps", 1], []),
        ("sampled", [program("sampled"), "ranks"], ["--counters", "--sample", 100]),
        ("aborted", [RING_JOB, 10, "abort", 1], []),
    ]:
        options = ["--spool", name, "--keep-spool", *options]
        mpirun(2, *under_rankweave(*command, options=options), status=None)
    for name, way in ("nvtx_user", "kinds"), ("simulated_scenarios", "streams"):
        if (FOLDER / name).exists():
            options = ["--spool", way, "--keep-spool", "--clock", "monotonic"]
            run(under_rankweave(FOLDER / name, way, options=options))
    for hang in ("chain", "mismatch", "cycle"):

        def probe(spool=hang):
            assert status_of(spool)["culprit_ranks"]

        with running(
            [MPIEXEC, "-n", 4, *under_rankweave(program("hang"), hang, options=["--spool", hang])]
        ):
            eventually(probe)


def run_simulated_nccl():
    job = Job(1, gpus_each=2)
    comm = job.comm(name="tp")
    job.collective(comm, channels=2)
    job.collective(comm, "Broadcast")
    job.message(comm, 0, 1)
    stuck = job.enqueue(comm, job.gpus[0], "AllGather")
    job.execute(stuck, stuck.enqueued, None)
    job.enqueue(comm, job.gpus[1], "Recv")
    job.everyone("kill")
    job.run(status=None, options=["--spool", "nccl"])


def main():
    seeds = Path(sys.argv[1]).resolve()
    for reader in ("spool", "native", "json", "perfetto"):
        (seeds / reader).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run_jobs()
        run_simulated_nccl()
        for name, data in foreign_traces().items():
            (seeds / "json" / name).write_bytes(data)
        for job in [path for path in Path().iterdir() if path.is_dir()]:
            for path in job.rglob("*.rwspool"):
                (seeds / "spool" / f"{job}-{path.name}").write_bytes(
                    shortened_spool(path.read_bytes())
                )
            rankweave("merge", job, "-o", "seed.rwv")
            trace = Path("seed.rwv").read_bytes()
            (seeds / "native" / job).write_bytes(uncompressed_trace(trace))
            # With no magic number in its first block it is taken as it is, and read by its index.
            (seeds / "native" / f"{job}-indexed").write_bytes(trace[:16] + b"\0" + trace[17:])
            for output in ("seed.json", "seed.pftrace"):
                rankweave("merge", job, "--ranks", "0-1", "-o", output)
            lines = Path("seed.json").read_bytes().splitlines(keepends=True)
            (seeds / "json" / job).write_bytes(b"".join(lines[:40] + lines[40:][-20:]))
            (seeds / "perfetto" / job).write_bytes(plain_packets(Path("seed.pftrace").read_bytes()))


main()
