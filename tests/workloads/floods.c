/*
 * floods KIND RATE [ARGUMENT]: does one thing RATE times a second, or without pause if RATE is 0,
 * until it is killed.
 *
 *   rename        takes a new name
 *   flip          makes a page writable, then executable, and calls it
 *   map           maps executable memory at a new address, and unmaps the last
 *   dlopen FILE   loads and unloads that library
 *   fork          makes a process that ends at once
 *   exec [FILE]   the same, but it runs that program first, or this one
 *   thread        makes a thread that ends at once
 *   cgroup DIR    makes a cgroup in that directory, with a long name, and removes it
 *   stacks        spins under 1,500 frames that were never seen before
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "workload.h"

enum {
	PAGE = 4096,
	RETURN_INSTRUCTION = 0xc3,
	BATCHES_A_SECOND = 200
};

static const char *argument;

static uint64_t next_random(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return state >> 8;
}

static NAMED void take_name(void)
{
	char name[16];

	snprintf(name, sizeof(name), "%014lx", (unsigned long)next_random());
	rename_thread(name);
}

static NAMED void flip_page(void)
{
	static unsigned char *page;

	page = page ?: mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mprotect(page, PAGE, PROT_READ | PROT_WRITE) < 0)
		err(1, "mprotect");
	*page = RETURN_INSTRUCTION;
	mprotect(page, PAGE, PROT_READ | PROT_EXEC);
	((void (*)(void))page)();
}

static NAMED void map_page(void)
{
	char *wanted = (char *)0x100000000000 + next_random() % (1 << 28) * PAGE;

	munmap(mmap(wanted, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
}

static NAMED void load_library(void)
{
	dlclose(dlopen(argument, RTLD_NOW) ?: (errx(1, "%s", dlerror()), NULL));
}

static void make_process(const char *program)
{
	pid_t child = fork();

	if (child == 0 && program)
		execl(program, "floods", NULL);
	if (child == 0)
		_exit(0);
	if (child < 0 || waitpid(child, NULL, 0) < 0)
		err(1, "fork");
}

static NAMED void fork_child(void)
{
	make_process(NULL);
}

static NAMED void run_program(void)
{
	make_process(argument ?: "/proc/self/exe");
}

static void *do_nothing(void *context)
{
	return context;
}

static NAMED void make_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot start a thread");
}

static NAMED void make_cgroup(void)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/%lx-%lx-%lx", argument, (unsigned long)next_random(),
		 (unsigned long)next_random(), (unsigned long)next_random());
	if (mkdir(path, 0755) < 0 || rmdir(path) < 0)
		err(1, "%s", path);
}

/* clang-format off */
#define TIMES_4(make, n) make(4 * (n)) make(4 * (n) + 1) make(4 * (n) + 2) make(4 * (n) + 3)
#define CALL(n) case n: descend(depth - 1); turns[n]++; break;
#define CALLS_4(n) TIMES_4(CALL, n)
#define CALLS_16(n) CALLS_4(4 * (n)) CALLS_4(4 * (n) + 1) CALLS_4(4 * (n) + 2) CALLS_4(4 * (n) + 3)
#define CALLS_64(n) CALLS_16(4 * (n)) CALLS_16(4 * (n) + 1) CALLS_16(4 * (n) + 2) CALLS_16(4 * (n) + 3)
#define CALLS_256(n) CALLS_64(4 * (n)) CALLS_64(4 * (n) + 1) CALLS_64(4 * (n) + 2) CALLS_64(4 * (n) + 3)
/* clang-format on */

/* Each of its calls is a frame of its own. */
static NAMED void descend(int depth) /* NOLINT(readability-function-size) */
{
	static volatile long turns[512];

	if (depth == 0) {
		burn_cpu(1);
		return;
	}
	switch (next_random() >> 40 & 511) {
		CALLS_256(0)
		CALLS_256(1)
	}
}

static NAMED void spin_under_new_stack(void)
{
	descend(1500);
}

static const struct flood {
	const char *kind;
	void (*step)(void);
} floods[] = {
	{ "rename", take_name },
	{ "flip", flip_page },
	{ "map", map_page },
	{ "dlopen", load_library },
	{ "fork", fork_child },
	{ "exec", run_program },
	{ "thread", make_thread },
	{ "cgroup", make_cgroup },
	{ "stacks", spin_under_new_stack },
	{ 0 },
};

int main(int argc, char **argv)
{
	const struct flood *flood = floods;
	struct timespec due;

	if (argc < 3)
		return 0;
	while (flood->kind && strcmp(flood->kind, argv[1]) != 0)
		flood++;
	if (!flood->kind)
		errx(2, "there is no flood '%s'", argv[1]);
	argument = argv[3];
	clock_gettime(CLOCK_MONOTONIC, &due);
	for (long rate = parse_number(argv[2]), done = 0, batch = 1;; batch++) {
		for (; !rate || done < batch * rate / BATCHES_A_SECOND; done++)
			flood->step();
		due.tv_nsec += 1000000000 / BATCHES_A_SECOND;
		due.tv_sec += due.tv_nsec / 1000000000;
		due.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
}
