"""Files that no recorder would write, made from the descriptions of their formats."""

import ctypes
import struct

SECOND = 10**9
START = 1_700_000_000 * SECOND

# The tags of docs/internals/store.md.
STRINGS, HEAD, EVENTS, FRAMES, STACKS, THREADS, SAMPLES = 1, 2, 3, 5, 6, 8, 11
CGROUPS, MEASURES, SERIES, READINGS = 7, 13, 14, 15
WAIT_PERIODS, WAIT_SPANS, FIELDS, VALUES = 19, 23, 25, 26


def compress(data):
    zstd = ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_compress.restype = ctypes.c_ssize_t
    room = ctypes.create_string_buffer(min(len(data), 16 << 20) + 1024)
    size = zstd.ZSTD_compress(room, ctypes.c_size_t(len(room)), data, ctypes.c_size_t(len(data)), 1)
    assert size > 0
    return room.raw[:size]


def checksum(data):
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.restype = ctypes.c_uint64
    return xxh3(data, ctypes.c_size_t(len(data)))


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def section(tag, body):
    return varint(tag) + struct.pack("<I", len(body)) + body


def rising(first, step=1):
    """A column of `first`, `first + step` and so on, which compresses to nothing."""
    return lambda count: (b"\1" + varint((first - step) % 2**64) + varint(step) + b"\2"
                          + bytes(count))


def same(value):
    return rising(value, 0)


def table(tag, count, columns=None):
    return section(tag, varint(count) + b"".join(
        section(column, make(count)) for column, make in sorted((columns or {}).items())))


def chunk(*tables, name=b"work", until=START + SECOND):
    """One thread and one event. String 2 is `name`."""
    return b"".join([section(STRINGS, b"cpu-clock\0" + name + b"\0"),
                     table(HEAD, 1, {1: same(START), 2: same(until)}),
                     table(EVENTS, 1, {1: same(1), 3: same(1)}),
                     table(THREADS, 1, {1: same(7), 2: same(7), 3: same(1), 4: same(1)}), *tables])


def samples(count, stack=same(0), time=rising(START), values=same(0)):
    return table(SAMPLES, count, {2: time, 3: same(1), 4: same(1), 5: same(1), 6: stack, 8: values})


def tower(depth):
    """Stacks 1 to `depth`, each a call deeper than the last, in the function of string 2."""
    return (table(FRAMES, 1, {3: same(2)}) + table(STACKS, depth, {1: rising(0), 2: same(1)}))


def fields(count):
    """Values 1 to `count`, each of which ends a list one longer than the last."""
    return (table(FIELDS, 1, {1: same(2)})
            + table(VALUES, count, {1: same(1), 2: rising(1), 3: rising(0)}))


def hardware_counts():
    """What only hardware gives: two counters that have a ratio, and the occupancy of one cache."""
    second = {2: same(START), 3: same(START + SECOND)}
    return b"".join([
        section(STRINGS, b"instructions\0cycles\0llc_occupancy\0/\0"),
        table(HEAD, 1, {1: same(START), 2: same(START + SECOND)}),
        table(CGROUPS, 1, {1: same(1), 2: same(2), 3: same(4)}),
        table(MEASURES, 3, {1: rising(1)}),
        table(SERIES, 3, {1: same(START), 2: rising(1), 3: same(1), 5: lambda _: b"\0\0\0\1"}),
        table(READINGS, 3, {1: rising(1), **second, 4: rising(2)})])


def endless_wait(until):
    """The thread is blocked in stack 1 all the time."""
    return (table(WAIT_PERIODS, 1, {1: same(START), 2: same(until)})
            + table(WAIT_SPANS, 1, {1: same(START), 2: same(1), 3: same(1)}))


def block(payload, size=None, until=START + SECOND):
    """`size` is what its header claims that it unpacks to."""
    body = compress(payload)
    header = struct.pack("<4sHHIIqqqqQ", b"\xb1HCB", 1, 0, len(body), size or len(payload),
                         START, until, START, until, checksum(body))
    return header + struct.pack("<Q", checksum(header)) + body


def segment(*blocks):
    header = b"HINDCAST" + struct.pack("<HH", 1, 0)
    return b"".join([header, struct.pack("<I", checksum(header) % 2**32), *blocks])


def record(kind, body):
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body


def perf_pipe(*records):
    """perf.data in its pipe form, with one event whose samples are an address, ids and a time."""
    attributes = struct.pack("<IIQQQ", 1, 64, 0, 1000, 1 | 2 | 4 | 32).ljust(64, b"\0")
    return b"".join([b"PERFILE2", struct.pack("<Q", 16), record(64, attributes), *records])


def perf_sample(chain=(), claimed=None):
    return record(9, struct.pack(f"<QIIQQ{len(chain)}Q", 0x1000, 7, 7, SECOND,
                                 claimed or len(chain), *chain))


def perf_compressed(records):
    packed = compress(records)
    return b"".join(record(81, packed[start:start + 60000])
                    for start in range(0, len(packed), 60000))
