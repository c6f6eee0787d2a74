#include "store/outage.h"

#include "base/own_files.h"
#include "chunk/plausible.h"

#define OUTAGE_FILE "full"

void outage_write(int directory, int64_t until)
{
	struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { until / SECOND, until % SECOND } };

	if (!until) {
		unlinkat(directory, OUTAGE_FILE, 0);
	} else if (utimensat(directory, OUTAGE_FILE, times, AT_SYMLINK_NOFOLLOW) < 0 &&
		   errno == ENOENT) {
		AUTO_CLOSE int file = own_file_create(directory, OUTAGE_FILE, O_WRONLY);

		futimens(file, times);
	}
}

struct store_span outage_read(int directory, int64_t newest)
{
	struct stat status;

	if (directory < 0 || fstatat(directory, OUTAGE_FILE, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    status.st_mtim.tv_sec <= 0 || status.st_mtim.tv_sec >= LATEST_TIME / SECOND)
		return (struct store_span){ 0 };

	int64_t until = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;

	/* With nothing stored, all that is known is that the last block was refused. */
	return until > newest ? (struct store_span){ newest ?: until - SECOND, until }
			      : (struct store_span){ 0 };
}
