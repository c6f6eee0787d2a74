/* inlined MILLISECONDS: uses that much CPU time in main > outer > (middle > burn_cpu, inlined). */
#include "workload.h"

static inline __attribute__((always_inline)) void middle(long duration_ms)
{
	burn_cpu(duration_ms); /* middle calls */
}

static NAMED void outer(long duration_ms)
{
	middle(duration_ms); /* outer calls */
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: inlined MILLISECONDS");
	outer(parse_number(argv[1])); /* main calls */
	return 0;
}
