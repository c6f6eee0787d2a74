#include "top/save_flame.h"

#include <fcntl.h>

#include "analysis/flame/flame_scan.h"
#include "base/clock.h"
#include "render/flame/flame.h"

enum {
	MOST_ATTEMPTS = 1000
};

static FILE *create(int64_t time, struct short_text *name)
{
	struct tm local = { 0 };
	size_t length = strftime(name->text, sizeof(name->text), "flame-%Y%m%d-%H%M%S",
				 localtime_r(&(time_t){ time / SECOND }, &local));

	for (int number = 1; number <= MOST_ATTEMPTS; number++) {
		snprintf(name->text + length, sizeof(name->text) - length,
			 number == 1 ? ".html" : "-%d.html", number);

		AUTO_CLOSE int file =
			open(name->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		FILE *stream = file < 0 ? NULL : fdopen(file, "w");

		if (stream)
			take_descriptor(&file);
		if (stream || errno != EEXIST)
			return stream;
	}
	return NULL;
}

int save_flame(struct scan *scan, const struct selection *selection, struct short_text *name,
	       struct hc_error *error)
{
	AUTO_FLAME struct flame flame = { 0 };

	flame_scan(scan, &flame, selection);
	if (scan_run(scan, error) < 0)
		return -1;
	if (flame.events.count == 0)
		return error_set(error, ENODATA, "There are no samples in view to draw");

	FILE *stream = create(selection->since, name);

	if (!stream)
		return error_set(error, errno, "Cannot write %s: %m; run top in another directory",
				 name->text);

	int result = flame_print_page(&flame, stream, error);
	bool failed = ferror(stream);

	if ((fclose(stream) != 0 || failed) && result == 0)
		result = error_system(error, "Cannot write %s", name->text);
	if (result < 0)
		unlink(name->text);
	return result;
}
