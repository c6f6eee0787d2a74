/* What two counters say together: instructions a cycle, and the shares of misses. */
#pragma once

#include "analysis/readings/tally.h"

enum {
	MOST_RATIOS = 8
};

struct ratio {
	char name[64]; /* with the modifiers of its counters, like "ipc:u" */
	bool is_share;
	size_t dividend; /* columns of the tally */
	size_t divisor;
};

struct ratio_value {
	double self; /* NaN if it is unknown, like `total` */
	double total;
	bool watched;
	bool scaled;
	bool partial;
};

/* Those for which the tally has both counters. Returns how many there are. */
size_t ratios_find(const struct tally *tally, struct ratio ratios[MOST_RATIOS]);

struct ratio_value ratio_at(const struct tally *tally, size_t node, const struct ratio *ratio);
