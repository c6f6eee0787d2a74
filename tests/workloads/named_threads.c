/*
 * named_threads MILLISECONDS NAME...: starts a thread for each name. Once all have renamed
 * themselves it prints "ready" and waits for the end of its input; then each uses that much CPU
 * time in spin_in_thread. The leader keeps its name and only waits.
 */
#include "workload.h"

#include <pthread.h>
#include <stdio.h>

enum {
	MAX_THREADS = 16
};

struct worker {
	pthread_t thread;
	pthread_barrier_t *barrier;
	const char *name;
	long duration_ms;
};

static NAMED void *spin_in_thread(void *argument)
{
	const struct worker *worker = argument;

	rename_thread(worker->name);
	pthread_barrier_wait(worker->barrier);
	pthread_barrier_wait(worker->barrier);
	burn_cpu(worker->duration_ms);
	return NULL;
}

int main(int argc, char **argv)
{
	struct worker workers[MAX_THREADS];
	pthread_barrier_t barrier;
	int count = argc - 2;

	if (count < 1 || count > MAX_THREADS)
		errx(2, "usage: named_threads MILLISECONDS NAME...");
	pthread_barrier_init(&barrier, NULL, count + 1);
	for (int i = 0; i < count; i++) {
		workers[i] = (struct worker){
			.barrier = &barrier,
			.name = argv[i + 2],
			.duration_ms = parse_number(argv[1]),
		};
		if (pthread_create(&workers[i].thread, NULL, spin_in_thread, &workers[i]))
			errx(1, "cannot start a thread");
	}

	pthread_barrier_wait(&barrier);
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	pthread_barrier_wait(&barrier);

	for (int i = 0; i < count; i++)
		pthread_join(workers[i].thread, NULL);
	return 0;
}
