/* What the workloads share. Each is a program whose profile is known before it runs. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* Marks a function that tests look for by name, so it must stay one function with that name. */
#if __has_attribute(noipa)
#define NAMED __attribute__((noipa))
#else
#define NAMED __attribute__((noinline))
#endif

static inline int64_t thread_cpu_time_us(void)
{
	struct timespec now;

	if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) < 0)
		err(1, "clock_gettime");
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/*
 * Uses `duration_ms` of CPU time inside the calling function. It is the thread's own time and not
 * the wall's, so the number of samples is the same on a busy machine as on an idle one.
 */
static inline __attribute__((always_inline)) void burn_cpu(long duration_ms)
{
	int64_t end_us = thread_cpu_time_us() + duration_ms * 1000;

	/* Reading the clock is a system call: do it so seldom that few samples land there. */
	while (thread_cpu_time_us() < end_us)
		for (int i = 0; i < 400000; i++)
			__asm__ volatile("");
}

static inline void rename_thread(const char *name)
{
	if (prctl(PR_SET_NAME, name) < 0)
		err(1, "prctl");
}

/* Moves this process into the cgroup with this directory. */
static inline void enter_cgroup(const char *cgroup)
{
	int directory = open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int members = openat(directory, "cgroup.procs", O_WRONLY | O_CLOEXEC);

	if (members < 0 || write(members, "0", 1) != 1)
		err(1, "%s", cgroup);
}

static inline long parse_number(const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (end == text || *end)
		errx(2, "'%s' is not a number", text);
	return number;
}
