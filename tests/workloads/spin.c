/* spin MILLISECONDS [NAME]: uses that much CPU time in main > spin_outer > spin_inner. */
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
	spin_outer(parse_number(argv[1]));
	return 0;
}
