/*
 * pipe_volley COUNT: two processes send a byte to and fro through pipes, so many times. Prints the
 * nanoseconds that a round took by the wall clock, and in the CPU time of both.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static double wall_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double cpu_ns(int whose)
{
	struct rusage usage;

	getrusage(whose, &usage);
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e9 +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e3;
}

static NAMED void play(int from, int to, long count)
{
	for (char byte = 0; count > 0; count--)
		if (read(from, &byte, 1) != 1 || write(to, &byte, 1) != 1)
			err(1, "the pipe");
}

int main(int argc, char **argv)
{
	int there[2];
	int back[2];

	if (argc != 2)
		errx(2, "usage: pipe_volley COUNT");
	if (pipe(there) < 0 || pipe(back) < 0 || write(back[1], "", 1) != 1)
		err(1, "pipe");

	long count = parse_number(argv[1]);
	double wall_before = wall_ns();
	double cpu_before = cpu_ns(RUSAGE_SELF) + cpu_ns(RUSAGE_CHILDREN);
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (child == 0) {
		play(there[0], back[1], count);
		return 0;
	}
	play(back[0], there[1], count);
	wait(NULL);
	printf("%.1f %.1f\n", (wall_ns() - wall_before) / (double)count,
	       (cpu_ns(RUSAGE_SELF) + cpu_ns(RUSAGE_CHILDREN) - cpu_before) / (double)count);
	return 0;
}
