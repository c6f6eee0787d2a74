#include "store/reserve.h"

#include <stdio.h>

#include "base/own_files.h"

#define RESERVE_FILE "reserve"

enum {
	BLOCKS_A_TRADE = 16,
	/* Fractions of what the store holds. */
	TRADE_SHARE = 16,
	DEBT_SHARE = 3,
	/* A segment leaves part of its room unused, so a byte written pays for a little more. */
	UNUSED_SHARE = 4,
	PAUSE_GROWTH = 4,
};

/* Some filesystems allocate all or nothing, so what does not fit is asked for in halves. */
static bool grow(struct reserve *reserve, int directory, uint64_t wanted)
{
	if (reserve->file >= 0 && file_has_lost_name(reserve->file, directory, RESERVE_FILE))
		reserve_release(reserve, directory);
	if (reserve->file < 0 &&
	    (reserve->file = own_file_create(directory, RESERVE_FILE, O_WRONLY | O_APPEND)) < 0)
		return !error_is_full_disk(errno);
	for (uint64_t step = wanted; reserve->size < wanted;) {
		step = MIN(step, wanted - reserve->size);
		if (fallocate(reserve->file, FALLOC_FL_KEEP_SIZE, (off_t)reserve->size,
			      (off_t)step) == 0)
			reserve->size += step;
		else if (!error_is_full_disk(errno))
			break;
		else if (step > DISK_BLOCK)
			step = retention_charge(step / 2);
		else
			return false;
	}
	return true;
}

void reserve_adopt(struct reserve *reserve, const struct store_files *files)
{
	AUTO_CLOSE int file = openat(files->directory, RESERVE_FILE,
				     O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	uint64_t wanted = retention_reserve(&files->limits);
	struct stat status;

	if (!own_file_is_plain(file) || fstat(file, &status) < 0 || status.st_size)
		return;

	uint64_t size = (uint64_t)status.st_blocks * S_BLKSIZE / DISK_BLOCK * DISK_BLOCK;

	/* One block may be the filesystem's index of the others. More would break max-size. */
	if (size > wanted + DISK_BLOCK)
		return;
	reserve->file = take_descriptor(&file);
	reserve->size = MIN(size, wanted);
}

bool reserve_fill(struct reserve *reserve, const struct store_files *files)
{
	return grow(reserve, files->directory, retention_reserve(&files->limits));
}

/*
 * A writer that never lets up gets to freed blocks first. That costs a quarter of the history at
 * most, and ever more slowly.
 */
static bool may_trade(const struct reserve *reserve, uint64_t used, int64_t now)
{
	bool has_paid = reserve->written_since >= reserve->last_freed / 2;
	bool is_pausing =
		now >= reserve->last_freed_at && now - reserve->last_freed_at < reserve->pause_ns;

	return reserve->debt <= used / DEBT_SHARE && (has_paid || !is_pausing);
}

struct removal reserve_trade_history(struct reserve *reserve, struct store_files *files,
				     uint64_t size, int64_t now)
{
	uint64_t used = retention_used(files);
	uint64_t wanted = MAX(size, MIN(BLOCKS_A_TRADE * size, used / TRADE_SHARE));
	uint64_t had = reserve->size;

	files->removed = (struct removal){ 0 };
	if (!may_trade(reserve, used, now))
		return files->removed;
	while (files->removed.size < wanted && retention_remove_oldest(files))
		grow(reserve, files->directory, had + files->removed.size);
	if (!files->removed.files)
		return files->removed;
	reserve->pause_ns = reserve->written_since >= reserve->last_freed / 2
				    ? SECOND
				    : MIN(reserve->pause_ns * PAUSE_GROWTH, DAY);
	reserve->debt += files->removed.size;
	reserve->last_freed = files->removed.size;
	reserve->last_freed_at = now;
	reserve->written_since = 0;
	return files->removed;
}

void reserve_note_written(struct reserve *reserve, uint64_t size)
{
	reserve->written_since += size;
	reserve->debt -= MIN(reserve->debt, size + size / UNUSED_SHARE);
}

int reserve_use(struct reserve *reserve, int directory, const char *name)
{
	if (renameat(directory, RESERVE_FILE, directory, name) < 0)
		return -1;
	reserve->size = 0;
	return take_descriptor(&reserve->file);
}

void reserve_release(struct reserve *reserve, int directory)
{
	if (reserve->file >= 0 && !file_has_lost_name(reserve->file, directory, RESERVE_FILE))
		unlinkat(directory, RESERVE_FILE, 0);
	close_descriptor(&reserve->file);
	reserve->size = 0;
}
