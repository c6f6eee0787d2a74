/*
 * spin MILLISECONDS [NAME]: uses that much CPU time in main > spin_outer > spin_inner.
 * spin lightly [NAME]: uses a seventh of a CPU there until it is killed.
 */
#include <string.h>

#include "workload.h"

static NAMED void spin_inner(long duration_ms)
{
	burn_cpu(duration_ms);
}

static NAMED void spin_outer(long duration_ms)
{
	spin_inner(duration_ms);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: spin MILLISECONDS [NAME]");
	if (argc > 2)
		rename_thread(argv[2]);
	while (strcmp(argv[1], "lightly") == 0) {
		spin_outer(5);
		usleep(30000);
	}
	spin_outer(parse_number(argv[1]));
	return 0;
}
