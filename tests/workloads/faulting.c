/* faulting PAGES MILLISECONDS: touches that many new pages in touch_pages, then spins in spin. */
#include <sys/mman.h>

#include "workload.h"

static NAMED void touch_pages(long count)
{
	size_t page_size = (size_t)getpagesize();
	volatile char *page =
		mmap(NULL, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		err(1, "mmap");
	while (count-- > 0) {
		*page = 1;
		madvise((void *)page, page_size, MADV_DONTNEED);
	}
}

static NAMED void spin(long duration_ms)
{
	burn_cpu(duration_ms);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: faulting PAGES MILLISECONDS");
	touch_pages(parse_number(argv[1]));
	spin(parse_number(argv[2]));
	return 0;
}
