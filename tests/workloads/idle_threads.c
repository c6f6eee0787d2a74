/* idle_threads COUNT SECONDS: has that many threads, each of which wakes once in that long. */
#include "workload.h"

#include <pthread.h>
#include <unistd.h>

static long period_ms;

static void *doze(void *number)
{
	/* Threads take their turns at different moments, as those of unrelated services do. */
	usleep((useconds_t)(((long)number + gettid() * 7919L) % period_ms * 1000));
	for (;;)
		usleep((useconds_t)period_ms * 1000);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 3)
		errx(2, "usage: idle_threads COUNT SECONDS");
	period_ms = parse_number(argv[2]) * 1000;
	for (long number = 1; number < parse_number(argv[1]); number++)
		if (pthread_create(&thread, NULL, doze, (void *)number))
			errx(1, "cannot start thread %ld", number);
	doze(NULL);
}
