/* Puts back whatever is removed of a running daemon's base, the directory itself included. */
#pragma once

#include "daemon/server.h"

struct base_repair {
	bool as_perf;
	int lock;
	int marker;
	uint64_t damaged_since; /* on the monotonic clock; 0 while all is there */
};

/*
 * Looks at the base, and mends it once the removal has had time to end. Fails if the base has
 * become another daemon's, or cannot be made again; the daemon must then stop.
 */
int base_repair_advance(struct base_repair *repair, struct supervisor *supervisor,
			struct server *server, uint64_t now, struct hc_error *error);
