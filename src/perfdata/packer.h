/*
 * Turns records into compressed ones. Each of those holds one whole zstd frame, so what several
 * packers make can follow each other in a file, whose readers see a single stream.
 */
#pragma once

#include <sys/uio.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
	PACKER_MAX_INPUT = 480 * 1024 /* the most that a compressed record inflates to */
};

/* For one thread at a time. Set `level`, and zero the rest. */
struct packer {
	int level;             /* zstd's */
	struct buffer records; /* what the last call made */
	struct ZSTD_CCtx_s *zstd;
	unsigned halvings; /* of PACKER_MAX_INPUT, for the input to fit a record lately */
};

void packer_free(struct packer *packer);

/* A record of the input may span two of the output, so those must be written together. */
int packer_pack(struct packer *packer, const struct iovec *parts, size_t count,
		struct hc_error *error);
