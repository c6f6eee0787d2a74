/*
 * in_library MILLISECONDS copy|sort|hidden [thread]: uses that much CPU time in memcpy(), in a
 * function that qsort() calls, or behind a function in assembly.
 */
#include <pthread.h>
#include <string.h>

#include "workload.h"

static long duration_ms;
static char from[1 << 16];
static char to[1 << 16];
static volatile size_t size = sizeof(to);

NAMED void copy(void)
{
	for (int i = 0; i < 200; i++) {
		memcpy(to, from, size);
		__asm__ volatile("" : : "r"(to), "r"(from) : "memory");
	}
}

NAMED int compare(const void *left, const void *right)
{
	for (int i = 0; i < 20000; i++)
		__asm__ volatile("");
	return *(const char *)left - *(const char *)right;
}

NAMED void sort(void)
{
	qsort(to, 50, 1, compare);
	__asm__ volatile("");
}

#ifdef HIDDEN_FRAME
/* Only its rules explain its frame. */
void hidden(void);
__asm__(".pushsection .text\n"
	".type hidden, @function\n"
	"hidden: .cfi_startproc\n"
	"push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16\n"
	"mov %rsp, %rbx; .cfi_def_cfa_register %rbx\n"
	"and $-64, %rsp; call sort\n"
	"mov %rbx, %rsp; pop %rbx; .cfi_def_cfa %rsp, 8\n"
	"ret; .cfi_endproc\n"
	".size hidden, . - hidden\n"
	".popsection");
#elif defined(UNSIZED)
/* Once stripped, it seems to be a part of the function before it, which has no size. */
void hidden(void);
__asm__(".pushsection .text\n"
	".globl unsized; .type unsized, @function\n"
	"unsized: ret\n"
	"hidden: push %rax; call sort; pop %rax; ret\n"
	".popsection");
#else
static void hidden(void)
{
	errx(2, "built without assembly");
}
#endif

NAMED void *repeat(void *what)
{
	void (*work)(void) = strcmp(what, "copy") == 0   ? copy
			     : strcmp(what, "sort") == 0 ? sort
							 : hidden;

	while (thread_cpu_time_us() < duration_ms * 1000)
		work();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 3)
		errx(2, "usage: in_library MILLISECONDS copy|sort|hidden [thread]");
	duration_ms = parse_number(argv[1]);
	if (argc == 3)
		repeat(argv[2]);
	else if (pthread_create(&thread, NULL, repeat, argv[2]) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
	return 0;
}
