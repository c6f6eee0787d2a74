/*
 * rally ROUNDS CGROUP CGROUP: two processes, one in each cgroup's directory, pass a byte to and fro
 * on one CPU, so that every switch is between cgroups. Prints the nanoseconds that a round took.
 */
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static void play(long rounds, int from, int to)
{
	for (char ball; rounds > 0; rounds--)
		if (read(from, &ball, 1) != 1 || write(to, &ball, 1) != 1)
			err(1, "pipe");
}

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int argc, char **argv)
{
	int there[2];
	int back[2];
	cpu_set_t cpus;

	if (argc != 4)
		errx(2, "usage: rally ROUNDS CGROUP CGROUP");
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0 || pipe(there) < 0 || pipe(back) < 0)
		err(1, "cannot begin");

	long rounds = parse_number(argv[1]);
	pid_t partner = fork();

	if (partner < 0)
		err(1, "fork");
	enter_cgroup(argv[partner ? 2 : 3]);
	if (!partner) {
		play(rounds + 1, there[0], back[1]);
		return 0;
	}
	if (write(there[1], "", 1) != 1)
		err(1, "pipe");
	play(1, back[0], there[1]);

	int64_t began_ns = now_ns();

	play(rounds, back[0], there[1]);
	printf("%.1f\n", (double)(now_ns() - began_ns) / (double)rounds);
	return waitpid(partner, NULL, 0) < 0;
}
