#include "symbols/binaries/held_files.h"

#include <sys/resource.h>

/* However large a file is, the first samples of its process have time to come. */
#define LEAST_HOLD (200 * MILLISECOND)

void held_files_begin(struct held_files *held, const struct name_account *account,
		      void (*release)(struct held_file *file))
{
	struct rlimit descriptors = { 0 };

	/* Each comes with its process's root, and the rings need descriptors more. */
	getrlimit(RLIMIT_NOFILE, &descriptors);
	*held = (struct held_files){ .account = account,
				     .release = release,
				     .bytes.bound = HELD_MAX_BYTES,
				     .count.bound = MIN(descriptors.rlim_cur / 8, HELD_MAX_FILES) };
	TAILQ_INIT(&held->list);
}

void held_files_free(struct held_files *held)
{
	shares_free(&held->bytes);
	shares_free(&held->count);
}

void held_files_add(struct held_files *held, struct held_file *file)
{
	TAILQ_INSERT_TAIL(&held->list, file, link);
	shares_add(&held->bytes, file->service, file->size);
	shares_add(&held->count, file->service, 1);
	if (file->may_block_unmount)
		held->next_review = 0;
}

void held_files_remove(struct held_files *held, struct held_file *file)
{
	TAILQ_REMOVE(&held->list, file, link);
	shares_remove(&held->bytes, file->service, file->size);
	shares_remove(&held->count, file->service, 1);
}

static bool has_expired(const struct held_files *held, const struct held_file *file, uint64_t now)
{
	uint64_t end = MIN(name_account_end(held->account, &file->owner), now);

	if (file->may_block_unmount)
		return now >= MIN(end + HELD_BRIEFLY_AFTER_END, file->since + HELD_BRIEFLY);
	return now >= end + HELD_AFTER_END;
}

static bool is_over_share(const struct held_files *held, const struct held_file *file, uint64_t now)
{
	return !shares_allow(&held->count, file->service, 0) ||
	       (now >= file->since + LEAST_HOLD && !shares_allow(&held->bytes, file->service, 0));
}

void held_files_review(struct held_files *held, uint64_t now)
{
	if (now < held->next_review && held->bytes.total <= held->bytes.bound &&
	    held->count.total <= held->count.bound)
		return;
	held->next_review = now + SECOND;
	for (struct held_file *next = TAILQ_FIRST(&held->list), *file; (file = next);) {
		next = TAILQ_NEXT(file, link);
		if (has_expired(held, file, now) || is_over_share(held, file, now)) {
			held_files_remove(held, file);
			held->release(file);
		} else if (file->may_block_unmount) {
			held->next_review = now;
		}
	}
}
