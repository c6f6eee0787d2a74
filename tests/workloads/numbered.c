/*
 * numbered COUNT PAUSE_US: calls lseek on descriptor 999 with the offsets 0 to COUNT - 1, so that
 * syscalls:sys_enter_lseek numbers its hits. It pauses for that long after every hundred.
 */
#include "workload.h"

#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: numbered COUNT PAUSE_US");

	long count = parse_number(argv[1]);
	long pause_us = parse_number(argv[2]);

	for (long number = 0; number < count; number++) {
		lseek(999, number, SEEK_SET);
		if (pause_us && number % 100 == 99)
			usleep((useconds_t)pause_us);
	}
	return 0;
}
