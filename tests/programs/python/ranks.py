"""An mpi4py job whose rank 1 is slow, or with `hang` never joins the last barrier."""

import ctypes
import fractions
import sys
import time

from mpi4py import MPI

world = MPI.COMM_WORLD


def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for i in range(2000):
            seconds += i


def rebalance():
    end = time.thread_time() + 0.03
    while time.thread_time() < end:
        sum(map(fractions.Fraction, ["1/3"] * 100))


def exchange():
    world.Barrier()  # first
    world.Barrier()  # second


def doze():
    compute(0.2)
    time.sleep(600)  # dozing


def main():
    for _ in range(0 if "hang" in sys.argv else 12):
        compute(0.003)
        if world.rank == 1:
            rebalance()
        if world.rank == 1 and "gloo" in sys.argv:
            ctypes.CDLL("./gloo.so").communicate()
        exchange()  # exchanging
    if "hang" in sys.argv and world.rank == 1:
        doze()
    world.Barrier()  # last


main()
