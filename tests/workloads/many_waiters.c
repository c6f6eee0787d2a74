/*
 * many_waiters KIND THREADS MS: starts so many threads, prints a line, and goes on until it is
 * killed.
 *
 *   sleep    each sleeps for MS at a time
 *   varied   the same, under one of 65,536 stacks each time
 *   convoy   each has a name of its own, and holds one mutex for MS at a time, in update_ledger()
 *   flock    the same with the lock of the program's own file, and processes in place of threads
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "workload.h"

enum {
	VARIED_DEPTH = 16
};

static long duration_us;
static long count;

static NAMED void doze(long us)
{
	struct timespec length = { us / 1000000, us % 1000000 * 1000 };

	nanosleep(&length, NULL);
}

static NAMED void go_right(unsigned path, int depth);

static NAMED void go_left(unsigned path, int depth)
{
	if (depth)
		(path & 1 ? go_right : go_left)(path >> 1, depth - 1);
	else
		doze(duration_us);
}

static NAMED void go_right(unsigned path, int depth)
{
	if (depth)
		(path & 1 ? go_right : go_left)(path >> 1, depth - 1);
	else
		doze(duration_us);
}

static NAMED void *run_sleep(void *number)
{
	for (doze(duration_us * (long)number / count);;)
		doze(duration_us);
	return NULL;
}

static NAMED void *run_varied(void *number)
{
	unsigned seed = (unsigned)(long)number;

	for (doze(duration_us * (long)number / count);;)
		go_left((unsigned)rand_r(&seed), VARIED_DEPTH);
	return NULL;
}

/* glibc's mutex lets its last holder take it again at once, so each thread pauses in between. */
static NAMED void update_ledger(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&mutex);
	doze(duration_us);
	pthread_mutex_unlock(&mutex);
	doze(duration_us / 2);
}

static NAMED void *run_convoy(void *number)
{
	char name[32];

	snprintf(name, sizeof(name), "worker-%ld", (long)number);
	for (rename_thread(name);;)
		update_ledger();
	return NULL;
}

static NAMED void *run_flock(void *unused)
{
	for (int file = open("/proc/self/exe", O_RDONLY); flock(file, LOCK_EX) == 0;) {
		doze(duration_us);
		flock(file, LOCK_UN);
		doze(duration_us / 2);
	}
	err(1, "flock");
	return unused;
}

static const struct kind {
	const char *name;
	void *(*run)(void *number);
} kinds[] = {
	{ "sleep", run_sleep },
	{ "varied", run_varied },
	{ "convoy", run_convoy },
	{ "flock", run_flock },
	{ 0 },
};

int main(int argc, char **argv)
{
	const struct kind *kind = kinds;
	pthread_attr_t small;
	pthread_t thread;

	while (argc == 4 && kind->name && strcmp(kind->name, argv[1]) != 0)
		kind++;
	if (argc != 4 || !kind->name)
		errx(2, "usage: many_waiters sleep|varied|convoy|flock THREADS MS");
	count = parse_number(argv[2]);
	duration_us = parse_number(argv[3]) * 1000;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 << 10);
	for (long number = 0; number < count; number++)
		if (kind->run == run_flock
			    ? fork() == 0 && run_flock(NULL)
			    : pthread_create(&thread, &small, kind->run, (void *)number))
			errx(1, "cannot start a thread");
	puts("ready");
	fflush(stdout);
	pause();
}
