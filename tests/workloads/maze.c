/*
 * maze MILLISECONDS: uses that much CPU time in 512 functions that call each other along seeded
 * paths, 4 to 19 deep. A few paths are hot and most are rare, as in a large service.
 */
#include "workload.h"

enum {
	ROOMS = 512,
	PATHS = 1 << 16
};

typedef void room(uint64_t path, int depth);

static room *const rooms[ROOMS];

static uint64_t scramble(uint64_t number)
{
	return number * 6364136223846793005ULL + 1442695040888963407ULL;
}

static inline __attribute__((always_inline)) void walk(uint64_t path, int depth)
{
	if (depth)
		rooms[path >> 55](scramble(path), depth - 1);
	else
		for (int i = 0; i < 4000; i++)
			__asm__ volatile("");
}

/* clang-format off */
#define TIMES_4(make, name) make(name##0) make(name##1) make(name##2) make(name##3)
#define TIMES_16(make, name) TIMES_4(make, name##0) TIMES_4(make, name##1) \
			     TIMES_4(make, name##2) TIMES_4(make, name##3)
#define TIMES_64(make, name) TIMES_16(make, name##0) TIMES_16(make, name##1) \
			     TIMES_16(make, name##2) TIMES_16(make, name##3)
#define TIMES_256(make, name) TIMES_64(make, name##0) TIMES_64(make, name##1) \
			      TIMES_64(make, name##2) TIMES_64(make, name##3)
#define ALL(make) TIMES_256(make, room_0) TIMES_256(make, room_1)
#define DEFINE(name) static NAMED void name(uint64_t path, int depth) { walk(path, depth); }
#define LIST(name) name,
/* clang-format on */

ALL(DEFINE)

static room *const rooms[ROOMS] = { ALL(LIST) };

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: maze MILLISECONDS");

	int64_t end_us = thread_cpu_time_us() + parse_number(argv[1]) * 1000;

	for (uint64_t state = 1; thread_cpu_time_us() < end_us;)
		for (int i = 0; i < 1000; i++) {
			state = scramble(state);

			uint64_t path = scramble(scramble((state >> 32) % PATHS >> (state >> 61)));

			walk(path, 4 + (int)(path >> 40) % 16);
		}
	return 0;
}
