"""Writes the GPU traces of a whole job. Times are microseconds."""

import json

from support.foreign import BASE_NS, START_US, span, write
from support.jobs import rankweave

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


def on_gpu(name, start, end, stream=7, cat="kernel", **args):
    return span(name, START_US + start, end - start, 0, stream, cat, **args)


def on_cpu(name, start, end, cat="user_annotation"):
    return span(name, START_US + start, end - start, cat=cat)


def collective(start, end, group=None, name=ALL_REDUCE, stream=20):
    args = {"Process Group Name": str(group), "Process Group Ranks": str(group)} if group else {}
    return on_gpu(name, start, end, stream, **args)


def write_job(events_by_rank, folder="traces"):
    for rank, events in enumerate(events_by_rank):
        trace = {
            "distributedInfo": {"rank": rank, "world_size": len(events_by_rank)},
            "baseTimeNanoseconds": BASE_NS,
            "traceEvents": events,
        }
        write(f"{folder}/rank{rank}.json", trace)
    return folder


def steps_with_straggler(ranks, straggler, kernel="gemm", reduction=ALL_REDUCE, steps=4):
    """The kernel takes 100 us, and 700 us on the straggler. The reduction then takes 50 us."""

    def step(rank, now):
        arrival = now + (700 if rank == straggler else 100)
        return [on_gpu(kernel, now, arrival), collective(arrival, now + 750, name=reduction)]

    return [[e for i in range(steps) for e in step(rank, 750 * i)] for rank in range(ranks)]


def report(*arguments):
    return json.loads(rankweave("report", "--json", *arguments).stdout)
