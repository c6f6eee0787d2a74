/*
 * Linked into the program that `scripts/test sanitize` runs, and into no other. Brings whatever a
 * sanitizer prints to tests/e2e/support/sanitizers.py.
 *
 * It goes through System V shared memory, since neither a file nor a descriptor would reach every
 * process: they clear their environment, close their descriptors, change user and mounts, and are
 * refused files by Landlock and seccomp.
 */
#include <sanitizer/asan_interface.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/shm.h>

struct reports {
	uint64_t capacity;
	_Atomic uint64_t printed; /* text beyond the capacity is only counted */
	char text[];
};

void __sanitizer_on_print(const char *text);
const char *__ubsan_default_options(void);
int __real_setrlimit64(int resource, const struct rlimit *limit);
int __wrap_setrlimit64(int resource, const struct rlimit *limit);

/* Each pytest process writes the id of its own segment here, in its own copy of the program. */
char report_segment[] = "report segment -000000001";

static struct reports *reports;

static __attribute__((constructor)) void attach(void)
{
	int id = (int)strtol(strrchr(report_segment, ' '), NULL, 10);

	if (id >= 0 && (reports = shmat(id, NULL, 0)) == (void *)-1) {
		perror("cannot attach the memory for sanitizers' reports");
		_Exit(125);
	}
}

/* Calls nothing, because the sanitizers intercept libc. */
__attribute__((no_sanitize("address", "undefined"))) void __sanitizer_on_print(const char *text)
{
	const volatile char *end = text;

	while (*end)
		end++;
	if (!reports)
		return;
	for (uint64_t at = atomic_fetch_add(&reports->printed, (uint64_t)(end - text));
	     *text && at < reports->capacity; at++)
		reports->text[at] = *text++;
}

/* An allocation may fail, as it may without ASan. A file that shrinks ends its parser by SIGBUS. */
const char *__asan_default_options(void)
{
	return "allocator_may_return_null=1:handle_sigbus=0:handle_abort=1:handle_sigill=1";
}

const char *__ubsan_default_options(void)
{
	return "halt_on_error=1:print_stacktrace=1";
}

/* ASan's shadow memory counts as terabytes of data, so no program could start under this limit. */
int __wrap_setrlimit64(int resource, const struct rlimit *limit)
{
	return resource == RLIMIT_DATA ? 0 : __real_setrlimit64(resource, limit);
}
