/*
 * Waits, and their time by their length. A mean would hide a minute of slow replies behind the
 * many quick ones of the other four.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	LENGTH_CLASS_COUNT = 28 /* each twice as long as the last, from 131 µs on */
};

/* A zeroed one is empty. */
struct wait_lengths {
	int64_t ns;
	uint64_t count;
	struct length_class {
		float ns;
		float weighted; /* the sum of each wait's time multiplied by its length */
	} classes[LENGTH_CLASS_COUNT];
};

/* `ns` is the part of the waits that lies in the range, and `length_ns` how long each was. */
void wait_lengths_add(struct wait_lengths *lengths, int64_t ns, uint64_t count, int64_t length_ns);

void wait_lengths_join(struct wait_lengths *lengths, const struct wait_lengths *more);

/* The time in waits that were shorter than about `length_ns`. */
int64_t wait_lengths_below(const struct wait_lengths *lengths, int64_t length_ns);

/* The length of the wait that the middle of the time lies in; 0 if there is none. */
int64_t wait_lengths_typical(const struct wait_lengths *lengths);

/* Time that went to short waits in one period, and in the other to waits several times as long. */
struct length_shift {
	int64_t ns;
	int64_t short_ns; /* a typical one of each */
	int64_t long_ns;
};

/* The greatest such shift. Each side's times are multiplied by its scale. */
struct length_shift wait_lengths_shift(const struct wait_lengths *shorter, double shorter_scale,
				       const struct wait_lengths *longer, double longer_scale);

/*
 * The time in waits far longer than any before, if the usual ones did not grow. Threads that mostly
 * do other things lose too few short waits to these for a shift to show.
 */
struct length_shift wait_lengths_outliers(const struct wait_lengths *before, double scale,
					  const struct wait_lengths *now);
