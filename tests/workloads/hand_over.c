/*
 * hand_over exec PROGRAM [ARGUMENT...]: a thread other than the leader runs the program.
 * hand_over exit MILLISECONDS: the leader exits, then its thread "heir" uses that much CPU time.
 */
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "workload.h"

static pthread_t leader;

static void *run_program(void *arguments)
{
	char **argv = arguments;

	execv(argv[0], argv);
	err(1, "%s", argv[0]);
}

static NAMED void *outlive_leader(void *arguments)
{
	char **argv = arguments;

	rename_thread("heir");
	pthread_join(leader, NULL);
	burn_cpu(parse_number(argv[0]));
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 3)
		errx(2, "usage: hand_over exec PROGRAM [ARGUMENT...] | exit MILLISECONDS");

	bool execs = strcmp(argv[1], "exec") == 0;

	leader = pthread_self();
	if (pthread_create(&thread, NULL, execs ? run_program : outlive_leader, argv + 2))
		errx(1, "cannot start a thread");
	if (execs)
		pthread_join(thread, NULL);
	pthread_exit(NULL);
}
