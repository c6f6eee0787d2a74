/* Whom a long piece of work tells how far it has come. */
#pragma once

#include <stdint.h>

/* The first member of its owner's struct. */
struct progress_listener {
	void (*tell)(struct progress_listener *progress_listener, uint64_t done, uint64_t total);
};
