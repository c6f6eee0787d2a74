/*
 * One cgroup's bytes of I/O, each counted once. The kernel counts them again at every device that
 * they pass through; here they count at the first, and a lower device adds only what exceeds that.
 */
#pragma once

#include "base/row_set.h"
#include "collect/cgroups/block_devices.h"

enum io_direction {
	IO_READ,
	IO_WRITTEN,
	IO_DIRECTIONS
};

/* What a cgroup's file says of one device. */
struct device_bytes {
	dev_t device;
	uint64_t bytes[IO_DIRECTIONS];
};

typedef ARRAY(struct device_bytes) device_bytes_list;

/* A zeroed one has counted nothing. */
struct io_count {
	uint64_t total[IO_DIRECTIONS];
	/* Version 1 forgets removed cgroups, which can hide a gain. Its user clears this. */
	bool has_fallen;
	ROW_SET(struct device_count) devices;
};

/* Adds what the devices have gained to the total. `now` is monotonic. False without memory. */
bool io_count_update(struct io_count *count, const device_bytes_list *listed,
		     struct block_devices *devices, uint64_t now);

void io_count_free(struct io_count *count);
