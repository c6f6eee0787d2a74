/*
 * Whether version 1's blkio counts the host's I/O. Some kernels count only the cgroups that have a
 * limit, and others only the disks that have had one. So its count is held against the disks' own.
 */
#pragma once

#include "collect/cgroups/io_count.h"

/* A zeroed one has seen nothing. */
struct blkio_check {
	ROW_SET(struct disk_check) disks;
};

/*
 * False if blkio leaves out some of a disk's I/O. `root` is what it shows for the root cgroup now,
 * and `diskstats` is the text of that file in /proc, which is changed.
 */
bool blkio_check_update(struct blkio_check *check, const device_bytes_list *root, char *diskstats,
			struct block_devices *devices);

void blkio_check_free(struct blkio_check *check);
