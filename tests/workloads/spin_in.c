/*
 * spin_in MILLISECONDS [CGROUP...]: moves into the cgroups with these directories and uses that
 * much CPU time. Prints, in microseconds, how much it had used before, and how much a hypervisor
 * stole while it spun. With no cgroup, it does so for each byte of its input.
 */
#include <stdio.h>
#include <string.h>

#include "workload.h"

/* While a thread does not sleep, this rises only by the time that is stolen from it. */
static int64_t unaccounted_us(int schedstat)
{
	char before[64] = "";
	char after[64] = "";
	int64_t result;

	/* It may have queued between the readings. */
	do {
		struct timespec now;

		if (pread(schedstat, before, sizeof(before) - 1, 0) <= 0)
			err(1, "schedstat");
		clock_gettime(CLOCK_MONOTONIC, &now);
		result = now.tv_sec * 1000000 + now.tv_nsec / 1000 - thread_cpu_time_us();
		if (pread(schedstat, after, sizeof(after) - 1, 0) <= 0)
			err(1, "schedstat");
	} while (strcmp(strchr(before, ' '), strchr(after, ' ')) != 0);
	return result - strtoll(strchr(before, ' '), NULL, 10) / 1000;
}

static void spin(long duration_ms, int schedstat)
{
	int64_t before_us = thread_cpu_time_us();
	int64_t unaccounted_before_us = unaccounted_us(schedstat);

	burn_cpu(duration_ms);
	dprintf(STDOUT_FILENO, "%ld %ld\n", before_us,
		unaccounted_us(schedstat) - unaccounted_before_us);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: spin_in MILLISECONDS [CGROUP...]");

	int schedstat = open("/proc/self/schedstat", O_RDONLY | O_CLOEXEC);

	for (int i = 2; i < argc; i++)
		enter_cgroup(argv[i]);
	if (argc > 2)
		spin(parse_number(argv[1]), schedstat);
	else
		while (getchar() != EOF)
			spin(parse_number(argv[1]), schedstat);
	return 0;
}
