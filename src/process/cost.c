#include "process/cost.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_NAME = 2,
	STAT_CHILDREN_USER_TICKS = 16,
	STAT_CHILDREN_SYSTEM_TICKS = 17,
	STAT_RSS_PAGES = 24,
};

static int64_t stat_field(const char *stat, int number)
{
	const char *next = strrchr(stat, ')');

	for (int field = STAT_NAME; next && field < number; field++)
		next = strchr(next + 1, ' ');
	return next ? strtoll(next, NULL, 10) : 0;
}

static void add_children(pid_t pid, struct cost *cost)
{
	AUTO_BUFFER struct buffer children = { 0 };
	char path[64 + NAME_MAX];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	AUTO_CLOSEDIR DIR *threads = directory_open(AT_FDCWD, path);

	for (const struct dirent *thread; threads && (thread = readdir(threads));) {
		snprintf(path, sizeof(path), "%s/children", thread->d_name);
		if (file_read(dirfd(threads), path, 64 * KIB, &children, NULL) < 0)
			continue;

		char *next = children.data;

		for (pid_t child; (child = (pid_t)strtol(next, &next, 10)) > 0;) {
			struct cost more = cost_measure(child, true);

			cost->cpu_ns += MAX(more.cpu_ns, 0);
			cost->rss_bytes += MAX(more.rss_bytes, 0);
		}
	}
}

struct cost cost_measure(pid_t pid, bool helpers)
{
	AUTO_BUFFER struct buffer stat = { 0 };
	struct timespec used;
	clockid_t clock;
	struct path_text path = path_format("/proc/%d/stat", pid);

	if (file_read(AT_FDCWD, path.text, 64 * KIB, &stat, NULL) < 0 ||
	    clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
		return (struct cost){ UNKNOWN, UNKNOWN };

	struct cost cost = { used.tv_sec * SECOND + used.tv_nsec,
			     stat_field(stat.data, STAT_RSS_PAGES) * getpagesize() };

	if (helpers) {
		cost.cpu_ns += (stat_field(stat.data, STAT_CHILDREN_USER_TICKS) +
				stat_field(stat.data, STAT_CHILDREN_SYSTEM_TICKS)) *
			       (SECOND / sysconf(_SC_CLK_TCK));
		add_children(pid, &cost);
	}
	return cost;
}
