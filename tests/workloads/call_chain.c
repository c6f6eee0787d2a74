/*
 * call_chain MILLISECONDS PATH: uses that much CPU time in innermost(), which main() reaches by one
 * of the paths in the table below. Each has a kind of frame that is hard to unwind.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "workload.h"

#define DEPTH 60

/* After a call, keeps it from becoming a jump, and `memory` from being optimised away. */
#define KEEP(memory) __asm__ volatile("" : : "r"(memory) : "memory")

static long duration_ms;

static NAMED void innermost(void)
{
	burn_cpu(duration_ms);
}

static NAMED void with_alloca(void)
{
	char *memory = alloca(100 + duration_ms % 7);

	innermost();
	KEEP(memory);
}

static NAMED void realigned(void)
{
	_Alignas(64) char aligned[64];
	char *memory = alloca(100 + duration_ms % 7);

	with_alloca();
	KEEP(aligned);
	KEEP(memory);
}

static NAMED void plain(void)
{
	realigned();
	KEEP(0);
}

static NAMED void handler(int number)
{
	innermost();
	KEEP(number);
}

static NAMED void by_signal(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
	KEEP(0);
}

static NAMED void *thread_main(void *argument)
{
	innermost();
	return argument;
}

static inline void run_thread(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

static NAMED void by_thread(void)
{
	run_thread(thread_main);
}

static NAMED void by_jit(void)
{
	/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
	static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		err(1, "mmap");
	memcpy(page, code, sizeof(code));
	((void (*)(void (*)(void)))page)(innermost);
	KEEP(page);
}

/* Calls its argument. It has no rules, hides its frame, and leaves the frame pointer alone. */
void undescribed(void (*function)(void));
__asm__(".pushsection .text\n"
	"undescribed: push %rbx; mov %rsp, %rbx; and $-64, %rsp\n"
	"call *%rdi; mov %rbx, %rsp; pop %rbx; ret\n"
	".fill 256, 1, 0xcc\n"
	".size undescribed, . - undescribed\n"
	".popsection");

static NAMED void by_assembly(void)
{
	undescribed(innermost);
	KEEP(0);
}

static NAMED void recurse(int depth)
{
	char ballast[1024];

	if (depth > 1)
		recurse(depth - 1);
	else
		innermost();
	KEEP(ballast);
}

static NAMED void deep(void)
{
	recurse(DEPTH);
	KEEP(0);
}

static NAMED void recurse_barely(int depth)
{
	if (depth > 1)
		recurse_barely(depth - 1);
	else
		innermost();
	KEEP(0);
}

/* A copy of the stack ends after more frames than the kernel would follow. */
static NAMED void recurse_lightly(int depth)
{
	char ballast[64];

	if (depth > 1)
		recurse_lightly(depth - 1);
	else
		innermost();
	KEEP(ballast);
}

static NAMED void deeper(void)
{
	recurse_lightly(300);
	KEEP(0);
}

static NAMED void deepest(void)
{
	recurse_barely(2100);
	KEEP(0);
}

static NAMED void thousand(void)
{
	recurse_lightly(1000);
	KEEP(0);
}

static NAMED void megabyte(void)
{
	recurse(1000);
	KEEP(0);
}

static NAMED void array(void)
{
	char local[20000];

	memset(local, 1, sizeof(local));
	innermost();
	KEEP(local);
}

static NAMED void large_array(void)
{
	char local[200000];

	memset(local, 1, sizeof(local));
	innermost();
	KEEP(local);
}

/* Its pages are not in memory, and the kernel's copy of the stack ends at the first of them. */
static NAMED void untouched_array(void)
{
	char local[200000];

	innermost();
	KEEP(local);
}

static NAMED void *deep_thread_main(void *argument)
{
	thousand();
	return argument;
}

static NAMED void by_deep_thread(void)
{
	run_thread(deep_thread_main);
	KEEP(0);
}

/* On a stack of its own making, whose top nothing tells. */
static NAMED void by_coroutine(void)
{
	static char stack[4 << 20];
	static ucontext_t caller, coroutine;

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, deep, 0);
	swapcontext(&caller, &coroutine);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} paths[] = { { "plain", plain },
		      { "signal", by_signal },
		      { "thread", by_thread },
		      { "jit", by_jit },
		      { "assembly", by_assembly },
		      { "deep", deep },
		      { "deeper", deeper },
		      { "deepest", deepest },
		      { "thousand", thousand },
		      { "megabyte", megabyte },
		      { "array", array },
		      { "large-array", large_array },
		      { "untouched-array", untouched_array },
		      { "deep-thread", by_deep_thread },
		      { "coroutine", by_coroutine } };

	for (size_t i = 0; argc == 3 && i < sizeof(paths) / sizeof(*paths); i++) {
		if (strcmp(argv[2], paths[i].name) == 0) {
			duration_ms = parse_number(argv[1]);
			paths[i].run();
			return 0;
		}
	}
	errx(2, "usage: call_chain MILLISECONDS PATH");
}
