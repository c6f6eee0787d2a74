#include "perfdata/packer.h"

#include <linux/perf_event.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "perfdata/layout.h"

/*
 * perf fails on a compressed record that inflates to nothing, as part of a zstd block does. So a
 * frame must fit one record; within that, the more it takes in, the smaller and quicker.
 */
enum {
	FRAME_ROOM = UINT16_MAX - sizeof(struct perf_event_header),
	MAX_HALVINGS = 3,
};

_Static_assert(ZSTD_COMPRESSBOUND(PACKER_MAX_INPUT >> MAX_HALVINGS) <= FRAME_ROOM,
	       "the least input fits even if it does not shrink");

void packer_free(struct packer *packer)
{
	ZSTD_freeCCtx(TAKE(packer->zstd));
	buffer_free(&packer->records);
}

/* Returns how many of the bytes it took, which is 0 if it must try again with fewer; or -1. */
static ssize_t add_record(struct packer *packer, const char *bytes, size_t left,
			  struct hc_error *error)
{
	struct perf_event_header header = { .type = PERFDATA_COMPRESSED };
	char *room = buffer_reserve(&packer->records, sizeof(header) + FRAME_ROOM);
	size_t most = PACKER_MAX_INPUT >> packer->halvings;
	size_t taken = left / howmany(left, most); /* equal pieces leave no scrap at the end */

	if (!room)
		return error_memory(error);

	size_t size = ZSTD_compressCCtx(packer->zstd, room + sizeof(header), FRAME_ROOM, bytes,
					taken, packer->level);

	if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall &&
	    packer->halvings < MAX_HALVINGS) {
		packer->halvings++;
		return 0;
	}
	if (ZSTD_isError(size))
		return error_set(error, EIO, "cannot compress records: %s",
				 ZSTD_getErrorName(size));
	/* Twice as much would have fitted, with room to spare. */
	if (packer->halvings && 3 * size * most < FRAME_ROOM * taken)
		packer->halvings--;
	header.size = (uint16_t)(sizeof(header) + size);
	memcpy(room, &header, sizeof(header));
	packer->records.size += header.size;
	return (ssize_t)taken;
}

int packer_pack(struct packer *packer, const struct iovec *parts, size_t count,
		struct hc_error *error)
{
	if (!packer->zstd && !(packer->zstd = ZSTD_createCCtx()))
		return error_memory(error);
	buffer_clear(&packer->records);
	for (const struct iovec *part = parts; part < parts + count; part++) {
		for (size_t done = 0; done < part->iov_len;) {
			ssize_t taken = add_record(packer, (const char *)part->iov_base + done,
						   part->iov_len - done, error);

			if (taken < 0)
				return -1;
			done += (size_t)taken;
		}
	}
	return 0;
}
