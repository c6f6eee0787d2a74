/*
 * spin_in MILLISECONDS CGROUP...: moves into the cgroups with these directories, uses that much CPU
 * time, and prints how many microseconds it has used since it moved.
 */
#include <stdio.h>

#include "workload.h"

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: spin_in MILLISECONDS CGROUP...");
	for (int i = 2; i < argc; i++)
		enter_cgroup(argv[i]);

	int64_t entered_us = thread_cpu_time_us();

	burn_cpu(parse_number(argv[1]));
	printf("%ld\n", thread_cpu_time_us() - entered_us);
	return 0;
}
