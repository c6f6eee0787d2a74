/* fork_storm COUNT: makes that many processes, one after another, each ending at once. */
#include "workload.h"

#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: fork_storm COUNT");
	for (long left = parse_number(argv[1]); left > 0; left--) {
		pid_t child = fork();

		if (child == 0)
			_exit(0);
		if (child < 0 || waitpid(child, NULL, 0) < 0)
			err(1, "fork");
	}
	return 0;
}
