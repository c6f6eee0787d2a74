/* Where batches lie: in the input if it can be read twice, and otherwise in the spool. */
#include <zstd.h>

#include "base/file.h"
#include "perfdata/read.h"

#define SPOOL_LEVEL (-1)
#define MAX_SPOOL_SIZE (64 * GIB)

int read_exactly(const struct perfdata *data, int file, uint64_t offset, void *bytes, size_t size,
		 struct hc_error *error)
{
	ssize_t got = pread(file, bytes, size, (off_t)offset);

	if (got < 0)
		return error_system(error, "cannot read %s", data->name);
	if ((size_t)got < size)
		return error_set(error, EBADMSG, "%s shrank while it was being read", data->name);
	return 0;
}

int read_spool(struct perfdata *data, struct batch *batch, const void *records,
	       struct hc_error *error)
{
	const char *directory = secure_getenv("TMPDIR") ?: "/var/tmp";
	size_t room = ZSTD_compressBound(batch->size);
	AUTO_FREE void *packed = malloc(room);
	size_t size = packed ? ZSTD_compress(packed, room, records, batch->size, SPOOL_LEVEL) : 0;

	if (!packed || ZSTD_isError(size))
		return error_memory(error);
	if (data->spool_size + size > MAX_SPOOL_SIZE)
		return error_set(error, EFBIG, "%s needs more than %s of scratch space", data->name,
				 size_format(MAX_SPOOL_SIZE).text);
	if (data->spool < 0)
		data->spool = open(directory, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	if (data->spool < 0 || file_write(data->spool, packed, size) < 0)
		return error_set(error, errno,
				 "cannot write a scratch file in %s for reading %s: %m; set TMPDIR "
				 "to another directory",
				 directory, data->name);
	batch->file = data->spool;
	batch->offset = data->spool_size;
	batch->packed_size = (uint32_t)size;
	data->spool_size += size;
	return 0;
}

int read_batch(const struct perfdata *data, const struct batch *batch, void *records,
	       struct hc_error *error)
{
	if (!batch->packed_size)
		return read_exactly(data, batch->file, batch->offset, records, batch->size, error);

	AUTO_FREE void *packed = malloc(batch->packed_size);

	if (!packed)
		return error_memory(error);
	if (read_exactly(data, batch->file, batch->offset, packed, batch->packed_size, error) < 0)
		return -1;
	if (ZSTD_decompress(records, batch->size, packed, batch->packed_size) != batch->size)
		return error_set(error, EIO, "the scratch copy of %s is damaged", data->name);
	return 0;
}
