"""Perfetto's packets, as another producer would write them."""

import struct
import zlib


def varint(number):
    number %= 1 << 64
    result = b""
    while number > 127:
        result += bytes([number & 127 | 128])
        number >>= 7
    return result + bytes([number])


class Fixed(int):
    """A fixed64."""


def message(*fields):
    """Takes field numbers and values in turn. A tuple is a message within."""
    result = b""
    for number, value in zip(fields[::2], fields[1::2], strict=True):
        if isinstance(value, Fixed | float):
            form = "<d" if isinstance(value, float) else "<Q"
            result += varint(number << 3 | 1) + struct.pack(form, value)
        elif isinstance(value, int):
            result += varint(number << 3) + varint(value)
        else:
            data = message(*value) if isinstance(value, tuple) else value
            data = data.encode() if isinstance(data, str) else data
            result += varint(number << 3 | 2) + varint(len(data)) + data
    return result


def packet(*fields, sequence=1):
    return message(1, (10, sequence, *fields))


def foreign_trace():
    """Two threads, a track of their process, flows and counters, in the manner of the SDK."""

    def event(delta_us, *fields):
        return packet(8, delta_us, 13, 2, 11, fields)

    def other_thread(time_ns, *fields):
        return packet(8, time_ns, 11, (11, 12, *fields), sequence=2)

    clocks = (1, (1, 6, 2, 1_000_000), 1, (1, 64, 2, 50, 3, 1, 4, 1000))
    texts = (1, (1, 1, 2, "io"), 2, (1, 1, 2, "load"), 3, (1, 1, 2, "path"), 29, (1, 1, 2, "/a"))
    nested = (10, "shape", 11, (10, "dims", 12, (4, 2), 12, (5, 0.5)), 11, (10, "ok", 2, 1))
    return b"".join(
        [
            packet(13, 1, 59, (58, 64, 11, (11, 11)), 6, clocks),
            packet(60, (1, 10, 3, (1, 7, 6, "server"))),
            packet(60, (1, 11, 4, (1, 7, 2, 8, 5, "main"))),
            packet(60, (1, 12, 4, (1, 7, 2, 9, 5, "worker"))),
            packet(60, (1, 13, 5, 10, 2, "requests")),
            packet(60, (1, 14, 5, 10, 2, "queue length", 8, (4, 10, 5, 1))),
            packet(12, texts),
            # The flow's later event comes first.
            other_thread(1_030_000, 9, 1, 23, "work", 22, "a", 22, "b", 47, Fixed(5)),
            other_thread(1_040_000, 9, 2),
            other_thread(1_050_000, 9, 3, 23, "done", 48, Fixed(5), 25, ()),
            packet(9, (), sequence=3),
            message(
                1,
                (
                    50,
                    zlib.compress(
                        event(10, 9, 1, 10, 1, 3, 1, 4, (1, 1, 17, 1), 4, nested, 47, Fixed(5))
                        + event(5, 9, 2, 4, (10, "size", 3, 2**63), 4, (10, "at", 7, 255))
                    ),
                ),
            ),
            event(1, 9, 1, 11, 13, 23, "get"),
            event(1, 9, 4, 11, 14, 30, 2),
            event(1, 9, 4, 11, 14, 30, 3),
            event(1, 9, 2, 11, 13),
        ]
    )


def pieces(trace):
    """The compressed packets of a trace that rankweave wrote: (offset, the packets within)."""
    at = 0
    while at < len(trace):
        size = sum((byte & 127) << 7 * i for i, byte in enumerate(trace[at + 1 : at + 5]))
        yield at, zlib.decompress(trace[at + 11 : at + 5 + size], wbits=31)
        at += 5 + size
