/* Which block devices pass their I/O on to which, as sysfs tells it. */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"

struct block_device {
	dev_t disk; /* itself, unless it is a partition */
	/* The disks under a mapped device or an array, or the one with a loop device's file. */
	ARRAY(dev_t) lower;
};

/* Its user fills in the first two fields, which are borrowed. */
struct block_devices {
	const char *sys;
	const char *proc;

	struct map known;
	uint64_t events; /* the kernel's count of changes to devices, when `known` was begun */
	bool checked;
	struct buffer text;
};

/* Never NULL. Borrowed until block_devices_expire(). */
const struct block_device *block_devices_find(struct block_devices *devices, dev_t number);

/* Has the next lookup check whether any device has changed. */
void block_devices_expire(struct block_devices *devices);

void block_devices_free(struct block_devices *devices);
