/*
 * moves_text MILLISECONDS anonymous|memfd|changed: puts a copy of its own code where the file was
 * mapped, as is done to get huge pages, prints a line, and spins there. `changed` alters the copy.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

extern char etext[];
extern char start_of_code[] __asm__("_init");

static NAMED void inner(long rounds)
{
	for (long i = 0; i < rounds; i++)
		__asm__ volatile("");
}

static NAMED void outer(long duration_ms)
{
	while (thread_cpu_time_us() < duration_ms * 1000)
		inner(1000000);
}

int main(int argc, char **argv)
{
	/* 1: dec %rdi; jnz 1b; ret */
	static const char other_code[] = "\x48\xff\xcf\x75\xfb\xc3";
	const int all = PROT_READ | PROT_WRITE | PROT_EXEC;
	char *text = start_of_code - (uintptr_t)start_of_code % 4096;
	size_t size = ((size_t)(etext - text) + 4095) / 4096 * 4096;

	if (argc != 3)
		errx(2, "usage: moves_text MILLISECONDS anonymous|memfd|changed");

	int file = strcmp(argv[2], "memfd") == 0 ? memfd_create("text", 0) : -1;
	char *copy =
		mmap(NULL, size, all, file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);

	if (copy == MAP_FAILED || (file >= 0 && ftruncate(file, (off_t)size) < 0))
		err(1, "mmap");
	memcpy(copy, text, size);
	if (strcmp(argv[2], "changed") == 0)
		memcpy(copy + ((uintptr_t)inner - (uintptr_t)text), other_code,
		       sizeof(other_code) - 1);
	if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) != text ||
	    mprotect(text, size, PROT_READ | PROT_EXEC) < 0)
		err(1, "mremap");
	puts("moved");
	fflush(stdout);
	outer(parse_number(argv[1]));
	return 0;
}
