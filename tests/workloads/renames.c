/* renames MILLISECONDS NAME...: takes each name in turn; the Nth uses N times that CPU time. */
#include "workload.h"

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: renames MILLISECONDS NAME...");
	for (int i = 2; i < argc; i++) {
		rename_thread(argv[i]);
		burn_cpu(parse_number(argv[1]) * (i - 1));
	}
	return 0;
}
