/*
 * crowd STEP AMOUNT [FILE]: prints "ready", and takes the step until it is killed.
 *
 *   sleep THREADS      so many threads sleep 500 ms at a time
 *   idle THREADS       they await a condition that never comes
 *   collect MS         awaits libaio's completions, for so long at a time
 *   grow MIB           touches a MiB every so often, up to so many
 *   reread MIB FILE    writes a file of that size, and reads it through a mapping over and over
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "workload.h"

enum {
	MIB = 1 << 20,
	PAGE = 4096,
};

static void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}

static void *doze(void *context)
{
	while (usleep(500000) == 0)
		;
	return context;
}

static void *await_work(void *context)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	while (pthread_cond_wait(&condition, &mutex) == 0)
		;
	return context;
}

static void start_threads(void *(*run)(void *), long count)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 1 << 16);
	while (count--)
		if (pthread_create(&thread, &attributes, run, NULL))
			errx(1, "cannot start a thread");
	say_ready();
	pause();
}

static void collect(long timeout_ms)
{
	struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * 1000000 };
	unsigned long context = 0;
	uint64_t event[4];

	if (syscall(SYS_io_setup, 1, &context) < 0)
		err(1, "io_setup");
	say_ready();
	while (syscall(SYS_io_getevents, context, 1, 1, event, &timeout) >= 0)
		;
}

static void grow(long mebibytes)
{
	say_ready();
	for (; mebibytes; mebibytes--) {
		if (mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
			 0) == MAP_FAILED)
			err(1, "mmap");
		burn_cpu(5);
	}
}

static void reread(long mebibytes, const char *path)
{
	static const char block[MIB] = { 1 };
	int file = open(path, O_RDWR | O_CREAT, 0600);
	size_t size = (size_t)mebibytes * MIB;

	for (; mebibytes; mebibytes--)
		if (write(file, block, MIB) != MIB || fdatasync(file) < 0)
			err(1, "%s", path);

	const volatile char *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);

	say_ready();
	for (size_t offset = 0;; offset = offset + PAGE < size ? offset + PAGE : 0)
		(void)pages[offset];
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: crowd STEP AMOUNT [FILE]");

	long amount = parse_number(argv[2]);

	if (strcmp(argv[1], "collect") == 0)
		collect(amount);
	else if (strcmp(argv[1], "grow") == 0)
		grow(amount);
	else if (strcmp(argv[1], "reread") == 0)
		reread(amount, argv[3]);
	else
		start_threads(strcmp(argv[1], "sleep") == 0 ? doze : await_work, amount);
	return 0;
}
