/* wander: runs until killed, on ever new deep stacks, which fill a store as fast as anything. */
#include "workload.h"

enum {
	DEPTH = 50
};

static void turn(uint64_t path, int depth);

static NAMED void go_left(uint64_t path, int depth)
{
	turn(path, depth);
}

static NAMED void go_right(uint64_t path, int depth)
{
	turn(path, depth);
}

static NAMED void turn(uint64_t path, int depth)
{
	if (depth == DEPTH)
		for (int i = 0; i < 20000; i++)
			__asm__ volatile("");
	else if (path >> depth & 1)
		go_left(path, depth + 1);
	else
		go_right(path, depth + 1);
}

int main(void)
{
	for (uint64_t path = 0;; path = path * 6364136223846793005 + 1)
		turn(path >> (64 - DEPTH), 0);
}
