"""Where the bytes of sealed segments go. docs/internals/store.md has the format."""

import collections
import ctypes
import struct
from pathlib import Path

ZSTD = ctypes.CDLL("libzstd.so.1")
SEALING_LEVEL = 7
PARTS = {
    "names": {1},
    "samples and stacks": {2, 3, 4, 5, 6, 7, 8, 11, 12},
    "tasks": {9, 10},
    "counters": {13, 14, 15, 17},
    "waits": {19, 20, 21, 22, 23},
}


def _packed_size(data: bytes) -> int:
    room = ctypes.create_string_buffer(2 * len(data) + 64)
    return int(ZSTD.ZSTD_compress(room, len(room), data, len(data), SEALING_LEVEL))


def bytes_by_part(store: Path) -> dict[str, float]:
    """A block is compressed whole, so it is shared out by what its tables come to one by one."""
    sizes: dict[str, float] = collections.defaultdict(float)
    for file in store.glob("*.segment"):
        rest = file.read_bytes()[16:]
        while (header := struct.unpack_from("<4xH2xII", rest))[0] == 1:
            _, packed, size = header
            body = ctypes.create_string_buffer(size)
            ZSTD.ZSTD_decompress(body, size, rest[64:64 + packed], packed)
            tables, left = {}, body.raw
            while left:
                tag, length = struct.unpack_from("<BI", left)
                tables[tag], left = _packed_size(left[5:5 + length]), left[5 + length:]
            for part, tags in PARTS.items():
                own = sum(tables.get(tag, 0) for tag in tags)
                sizes[part] += (64 + packed) * own / sum(tables.values())
            rest = rest[64 + packed:]
    sizes["sums"] = sum(file.stat().st_size for file in store.glob("*.minutes"))
    return sizes
