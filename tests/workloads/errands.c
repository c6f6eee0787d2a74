/*
 * errands VERB NUMBER [VERB NUMBER]...: causes events whose number, fields and lengths are known.
 *
 *   write SIZE    writes that many bytes to /dev/null
 *   begin FD      calls fsync(FD), and "end FD" calls fdatasync(FD); neither need be open
 *   flood COUNT   calls fsync(-1) that many times
 *   nap MS        calls errand(MS, 7), which sleeps that long and returns the sum
 *   burn MS       uses that much CPU time
 *   map COUNT     maps that many pages of code, one by one
 *   rename COUNT  changes its name that many times
 *   times COUNT   does the next errand that many times
 *   signal NUMBER sends it to the parent, and lets that act on it
 *   stay 0        keeps to the CPU that it is on, and so to one ring
 *   schedstat 0   prints /proc/self/schedstat
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

NAMED static long errand(long duration_ms, long other)
{
	nanosleep(&(struct timespec){ duration_ms / 1000, duration_ms % 1000 * 1000000 }, NULL);
	return duration_ms + other;
}

static void write_zeros(long size)
{
	static char zeros[1 << 16];
	static int null;

	null = null ?: open("/dev/null", O_WRONLY);
	if (write(null, zeros, (size_t)size) != size)
		err(1, "write");
}

/* Their rights alternate, or the kernel would join them. The pauses spare a recorder's ring. */
static void map_pages(long count)
{
	for (long page = 0; page < count; page++) {
		if (mmap(NULL, 4096, PROT_EXEC | (page % 2 ? PROT_READ : 0),
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
			err(1, "mmap");
		if (page % 100 == 0)
			usleep(15000);
	}
}

/* Every recorder on the host reads these records, so there are pauses here too. */
static void rename_often(long count)
{
	for (long done = 0; done < count; done++) {
		rename_thread(done % 2 ? "odd" : "even");
		if (done % 600 == 0)
			usleep(15000);
	}
}

static char state_of(pid_t pid)
{
	char text[64];
	char state = '?';

	snprintf(text, sizeof(text), "/proc/%d/stat", pid);

	FILE *file = fopen(text, "r");

	if (!file || fscanf(file, "%*d (%*[^)]) %c", &state) != 1)
		err(1, "%s", text);
	fclose(file);
	return state;
}

/* A recorder that has been woken sleeps again only once it has emptied its rings. */
static void signal_parent(int number)
{
	kill(getppid(), number);
	while (state_of(getppid()) != (number == SIGSTOP ? 'T' : 'S'))
		usleep(1000);
}

static void stay_on_this_cpu(void)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(sched_getcpu(), &only);
	if (sched_setaffinity(0, sizeof(only), &only) < 0)
		err(1, "sched_setaffinity");
}

static void print_schedstat(void)
{
	char text[128];
	ssize_t size = read(open("/proc/self/schedstat", O_RDONLY), text, sizeof(text));

	if (size < 0 || write(STDOUT_FILENO, text, (size_t)size) != size)
		err(1, "schedstat");
}

static void run(const char *verb, long number)
{
	if (strcmp(verb, "write") == 0)
		write_zeros(number);
	else if (strcmp(verb, "begin") == 0)
		fsync((int)number);
	else if (strcmp(verb, "end") == 0)
		fdatasync((int)number);
	else if (strcmp(verb, "flood") == 0)
		while (number-- > 0)
			fsync(-1);
	else if (strcmp(verb, "nap") == 0)
		errand(number, 7);
	else if (strcmp(verb, "burn") == 0)
		burn_cpu(number);
	else if (strcmp(verb, "map") == 0)
		map_pages(number);
	else if (strcmp(verb, "rename") == 0)
		rename_often(number);
	else if (strcmp(verb, "signal") == 0)
		signal_parent((int)number);
	else if (strcmp(verb, "stay") == 0)
		stay_on_this_cpu();
	else if (strcmp(verb, "schedstat") == 0)
		print_schedstat();
	else
		errx(2, "unknown errand %s", verb);
}

int main(int argc, char **argv)
{
	long times = 1;

	for (int i = 1; i + 1 < argc; i += 2) {
		if (strcmp(argv[i], "times") == 0) {
			times = parse_number(argv[i + 1]);
			continue;
		}
		for (; times > 0; times--)
			run(argv[i], parse_number(argv[i + 1]));
		times = 1;
	}
	return 0;
}
