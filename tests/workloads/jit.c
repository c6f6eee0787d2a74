/*
 * jit STEP...: a compiler in miniature. It has one function in anonymous memory, and a map file.
 *
 *   name=NAME    append a line for the function
 *   begin=TEXT   the same without its newline
 *   end=TEXT     append the rest of that line
 *   spin=MS      run the function for this much CPU time
 *   comm=NAME    rename the thread
 *   unlink       remove the file
 *   pause        print a line, and wait for a byte of input
 *   exec         take the remaining steps in a new program
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

/* The same in every run, so that another process's file would give a wrong name. */
#define PLACE ((void *)0x10000000)

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const uint8_t loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

static void *compile(void)
{
	void *code = mmap(PLACE, sizeof(loop), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (code == MAP_FAILED)
		err(1, "mmap");
	return memcpy(code, loop, sizeof(loop));
}

NAMED static void run_compiled(void *code, long duration_ms)
{
	int64_t end_us = thread_cpu_time_us() + duration_ms * 1000;

	while (thread_cpu_time_us() < end_us)
		((void (*)(long))code)(400000);
}

static void append(const char *path, const void *code, const char *text, const char *ending)
{
	FILE *file = fopen(path, "a");

	if (!file)
		err(1, "%s", path);
	if (code)
		fprintf(file, "%lx %zx ", (unsigned long)code, sizeof(loop));
	fprintf(file, "%s%s", text, ending);
	fclose(file);
}

int main(int count, char **steps)
{
	void *code = compile();
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	for (int i = 1; i < count; i++) {
		char *value = steps[i];
		const char *step = strsep(&value, "=");

		if (strcmp(step, "name") == 0)
			append(path, code, value, "\n");
		else if (strcmp(step, "begin") == 0)
			append(path, code, value, "");
		else if (strcmp(step, "end") == 0)
			append(path, NULL, value, "\n");
		else if (strcmp(step, "spin") == 0)
			run_compiled(code, parse_number(value));
		else if (strcmp(step, "comm") == 0)
			rename_thread(value);
		else if (strcmp(step, "unlink") == 0)
			unlink(path);
		else if (strcmp(step, "exec") == 0)
			return execv("/proc/self/exe", steps + i);
		else if (strcmp(step, "pause") != 0)
			errx(2, "no step is called %s", step);
		else if (dprintf(STDOUT_FILENO, "paused\n") < 0 || getchar() == EOF)
			return 1;
	}
	return 0;
}
