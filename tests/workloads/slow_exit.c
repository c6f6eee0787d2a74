/* slow_exit MEBIBYTES: exits with that much memory in small pages, which takes the kernel a while.
 */
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: slow_exit MEBIBYTES");

	size_t size = (size_t)parse_number(argv[1]) << 20;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(memory, size, MADV_NOHUGEPAGE);
	memset(memory, 1, size);
	return 0;
}
