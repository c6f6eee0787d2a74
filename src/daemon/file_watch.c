#include "daemon/file_watch.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/macros.h"

#define CHECK_INTERVAL_NS (500 * MILLISECOND)
#define SETTLE_NS (100 * MILLISECOND)
#define WRITER_TIMEOUT_NS (30 * SECOND)

/* All zeros for a file that is missing. */
static struct stat look(const char *path)
{
	struct stat file;

	return stat(path, &file) == 0 ? file : (struct stat){ 0 };
}

static bool same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* The kernel refuses a read lease on a file that anyone has open for writing. */
static bool has_writer(const char *path)
{
	AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);

	return file >= 0 && fcntl(file, F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN;
}

void file_watch_reset(struct file_watch *watch)
{
	watch->taken = watch->seen = look(watch->path);
}

bool file_watch_changed(struct file_watch *watch, uint64_t now)
{
	if (now < watch->next_check)
		return false;

	struct stat file = look(watch->path);
	bool settled = same(&file, &watch->seen);
	bool changed = !same(&file, &watch->taken);

	if (!settled) {
		watch->seen = file;
		watch->seen_at = now;
	}
	watch->next_check = now + (changed ? SETTLE_NS : CHECK_INTERVAL_NS);

	/* Half a config is often a valid one, and would stop the sessions of the other half. */
	return changed && settled &&
	       (!has_writer(watch->path) || now - watch->seen_at > WRITER_TIMEOUT_NS);
}
