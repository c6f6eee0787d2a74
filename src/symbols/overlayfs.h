/*
 * On overlayfs an inode number does not say what is mapped. A write or a chmod copies a file to the
 * upper layer, and its name, /proc/PID/map_files included, leads to the copy from then on, while
 * older mappings keep the original. stat() gives the number of either, and so may a mapping.
 */
#pragma once

#include <stdbool.h>

#include "identity/mapping.h"

/* Each takes an O_PATH descriptor, and may wait for a disk. */
bool overlayfs_holds(int handle);

/* Whether mapping it now would give the device and the inode of `file`. */
bool overlayfs_maps_as(int handle, const struct mapped_file *file);

enum overlayfs_comparison {
	OVERLAYFS_CANNOT_TELL, /* the mapping is gone, or out of our reach */
	OVERLAYFS_SAME_BUILD,
	OVERLAYFS_OTHER_BUILD,
};

/* Compares its first page, with the ELF headers and the build id, to the one that `tid` has. */
enum overlayfs_comparison overlayfs_compare(int handle, const struct mapping *mapping, pid_t tid);
