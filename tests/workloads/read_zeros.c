/* read_zeros MILLISECONDS: uses that much CPU time in the kernel, reading /dev/zero. */
#include "workload.h"

#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static char buffer[4 << 20];

	if (argc != 2)
		errx(2, "usage: read_zeros MILLISECONDS");

	int64_t end_us = thread_cpu_time_us() + parse_number(argv[1]) * 1000;
	int zero = open("/dev/zero", O_RDONLY | O_CLOEXEC);

	while (thread_cpu_time_us() < end_us)
		if (read(zero, buffer, sizeof(buffer)) < 0)
			err(1, "/dev/zero");
	return 0;
}
