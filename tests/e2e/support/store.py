"""Looking at a store's files without hindcast's help."""

import contextlib
import ctypes

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
LARGEST_BLOCK = 16 << 20


def _each_file(store, read, pattern="*"):
    results = []
    for file in sorted(store.rglob(pattern)):
        # Retention may remove a file at any moment.
        with contextlib.suppress(FileNotFoundError, IsADirectoryError):
            if file.is_file():
                results.append(read(file))
    return results


def size(store):
    """The bytes in all files. The lesser of two sums, as one may count a file and its successor."""
    return min(sum(_each_file(store, lambda file: file.stat().st_size)) for _ in range(2))


def contents(store, pattern="*"):
    """All that the files hold: their bytes, then those of each zstd frame in them, unpacked."""
    raw = b"".join(_each_file(store, lambda file: file.read_bytes(), pattern))
    return b"".join([raw, *_unpack_frames(raw)])


def _unpack_frames(raw):
    zstd = ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_findFrameCompressedSize.restype = zstd.ZSTD_decompress.restype = ctypes.c_ssize_t
    output = ctypes.create_string_buffer(LARGEST_BLOCK)
    start = -1
    while (start := raw.find(ZSTD_MAGIC, start + 1)) >= 0:
        rest = raw[start:]
        packed = zstd.ZSTD_findFrameCompressedSize(rest, ctypes.c_size_t(len(rest)))
        if packed < 0:
            continue
        length = zstd.ZSTD_decompress(output, ctypes.c_size_t(LARGEST_BLOCK), rest,
                                      ctypes.c_size_t(packed))
        if length >= 0:
            yield ctypes.string_at(output, length)
