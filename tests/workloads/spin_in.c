/*
 * spin_in MILLISECONDS CGROUP...: moves into the cgroups with these directories, prints how many
 * microseconds of CPU time it has used so far, and uses that much more.
 */
#include <stdio.h>

#include "workload.h"

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: spin_in MILLISECONDS CGROUP...");
	for (int i = 2; i < argc; i++)
		enter_cgroup(argv[i]);
	printf("%ld\n", thread_cpu_time_us());
	burn_cpu(parse_number(argv[1]));
	return 0;
}
