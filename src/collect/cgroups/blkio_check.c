#include "collect/cgroups/blkio_check.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "base/macros.h"
#include "base/units.h"

/* Less I/O than this shows nothing. */
#define ENOUGH_BYTES (256 * KIB)

enum {
	SECTOR_SIZE = 512,
	MOST_DISKS = 1 << 16,
};

struct disk_check {
	dev_t device;
	/* Not part of the key. */
	uint64_t counted; /* by blkio, now */
	/* By blkio and by the disk, as far as they have been compared. */
	uint64_t counted_before;
	uint64_t moved_before;
	bool begun;
	bool falls_short;
};

/* NULL if there is no room. */
static struct disk_check *find(struct blkio_check *check, dev_t device)
{
	struct disk_check key = { .device = device };
	uint32_t row = check->disks.count < MOST_DISKS ? row_set_intern(&check->disks.set, &key)
						       : row_set_find(&check->disks.set, &key);

	return row == ROW_NONE ? NULL : &check->disks.items[row];
}

/* Returns the bytes that the device of a line of diskstats has read and written. */
static uint64_t parse_line(char *line, dev_t *device)
{
	enum {
		MAJOR,
		MINOR,
		SECTORS_READ = 5,
		SECTORS_WRITTEN = 9,
	};
	uint64_t numbers[SECTORS_WRITTEN + 1] = { 0 };
	const char *word;
	char *rest = NULL;

	for (size_t index = 0;
	     index < LENGTH(numbers) && (word = strtok_r(index ? NULL : line, " ", &rest)); index++)
		numbers[index] = strtoull(word, NULL, 10);
	*device = makedev((unsigned)numbers[MAJOR], (unsigned)numbers[MINOR]);
	return (numbers[SECTORS_READ] + numbers[SECTORS_WRITTEN]) * SECTOR_SIZE;
}

/* blkio counts a request as it starts and the disk as it ends, so a surplus is carried over. */
static void compare(struct disk_check *disk, uint64_t moved)
{
	/* The root's count falls when a cgroup is removed. */
	if (!disk->begun || disk->counted < disk->counted_before || moved < disk->moved_before) {
		disk->counted_before = disk->counted;
		disk->moved_before = moved;
		disk->begun = true;
	}

	uint64_t due = moved - disk->moved_before;
	uint64_t counted = disk->counted - disk->counted_before;

	if (due >= ENOUGH_BYTES) {
		disk->falls_short = counted < due - due / 8;
		disk->counted_before += MIN(counted, due);
		disk->moved_before = moved;
	}
}

bool blkio_check_update(struct blkio_check *check, const device_bytes_list *root, char *diskstats,
			struct block_devices *devices)
{
	struct disk_check *disk;
	bool counts_all = true;

	if (!check->disks.count)
		check->disks.set = row_set_make(sizeof(struct disk_check), sizeof(dev_t));
	array_for_each(known, &check->disks)
		known->counted = 0;
	array_for_each(line, root)
		if ((disk = find(check, line->device)))
			disk->counted = line->bytes[IO_READ] + line->bytes[IO_WRITTEN];
	for (char *line; (line = strsep(&diskstats, "\n"));) {
		dev_t device;
		uint64_t moved = parse_line(line, &device);

		if (!device || (moved && block_devices_find(devices, device)->disk != device) ||
		    !(disk = find(check, device)))
			continue;
		compare(disk, moved);
		counts_all &= !moved || (disk->counted && !disk->falls_short);
	}
	return counts_all;
}

void blkio_check_free(struct blkio_check *check)
{
	row_set_free(&check->disks.set);
}
