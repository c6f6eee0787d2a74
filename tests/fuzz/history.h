/* A few seconds of history with something in every table. */
#pragma once

#include "chunk/chunk.h"
#include "fuzz.h"

enum {
	HISTORY_SECONDS = 3
};

/* The caller frees it. Second 0 begins just before FUZZ_NOW. */
struct chunk *history_second(int second);
