#include "analysis/waits/wait_lengths.h"

#include "base/macros.h"

enum {
	SHORTEST_BITS = 17,
	BAND = 3,   /* so many classes count as one length */
	RATIO = 3,  /* by which a wait must grow to be called longer */
	ENOUGH = 10 /* fewer short waits than this do not show what is usual */
};

static int class_of(int64_t length_ns)
{
	int bits = 64 - __builtin_clzll((uint64_t)MAX(length_ns, 1));

	return MIN(MAX(bits - SHORTEST_BITS, 0), LENGTH_CLASS_COUNT - 1);
}

void wait_lengths_add(struct wait_lengths *lengths, int64_t ns, uint64_t count, int64_t length_ns)
{
	struct length_class *class = &lengths->classes[class_of(length_ns)];

	lengths->ns += ns;
	lengths->count += count;
	class->ns += (float)ns;
	class->weighted += (float)ns * (float)length_ns;
}

/* The classes from `first` up to `end`, which may reach beyond those that there are. */
static double time_in(const struct wait_lengths *lengths, int first, int end)
{
	double ns = 0;

	for (int index = MAX(first, 0); index < MIN(end, LENGTH_CLASS_COUNT); index++)
		ns += lengths->classes[index].ns;
	return ns;
}

static int64_t typical_in(const struct wait_lengths *lengths, int first, int end)
{
	double left = time_in(lengths, first, end) / 2;

	for (int index = first; index < MIN(end, LENGTH_CLASS_COUNT); index++) {
		const struct length_class *class = &lengths->classes[index];

		left -= class->ns;
		if (left <= 0 && class->ns > 0)
			return (int64_t)MIN(class->weighted / class->ns, (float)(INT64_MAX / 2));
	}
	return 0;
}

void wait_lengths_join(struct wait_lengths *lengths, const struct wait_lengths *more)
{
	lengths->ns += more->ns;
	lengths->count += more->count;
	for (int index = 0; index < LENGTH_CLASS_COUNT; index++) {
		lengths->classes[index].ns += more->classes[index].ns;
		lengths->classes[index].weighted += more->classes[index].weighted;
	}
}

int64_t wait_lengths_below(const struct wait_lengths *lengths, int64_t length_ns)
{
	return (int64_t)time_in(lengths, 0, class_of(length_ns));
}

int64_t wait_lengths_typical(const struct wait_lengths *lengths)
{
	return typical_in(lengths, 0, LENGTH_CLASS_COUNT);
}

struct length_shift wait_lengths_shift(const struct wait_lengths *shorter, double shorter_scale,
				       const struct wait_lengths *longer, double longer_scale)
{
	struct length_shift best = { 0 };

	/* A class on either side of the band is left out, since a length may lie on a border. */
	for (int first = 2; first < LENGTH_CLASS_COUNT; first++) {
		double now_long = time_in(longer, first, first + BAND) * longer_scale;
		double were_long = time_in(shorter, first - 1, first + BAND + 1) * shorter_scale;
		double were_short = time_in(shorter, 0, first - 1);
		double still_short = time_in(longer, 0, first - 1) * longer_scale;
		struct length_shift shift = {
			(int64_t)MIN(now_long - were_long,
				     were_short * shorter_scale - still_short),
			typical_in(shorter, 0, first - 1),
			typical_in(longer, first, first + BAND),
		};

		if (shift.ns > best.ns && now_long >= 2 * were_long &&
		    shift.long_ns / RATIO >= shift.short_ns &&
		    were_short >= ENOUGH * (double)shift.short_ns)
			best = shift;
	}
	return best;
}

struct length_shift wait_lengths_outliers(const struct wait_lengths *before, double scale,
					  const struct wait_lengths *now)
{
	int64_t usual_ns = wait_lengths_typical(before);

	for (int first = class_of(usual_ns) + BAND; first < LENGTH_CLASS_COUNT; first++) {
		double now_long = time_in(now, first, LENGTH_CLASS_COUNT);
		double were_long = time_in(before, first - 1, LENGTH_CLASS_COUNT) * scale;

		if (before->count >= ENOUGH && now_long > 10 * were_long &&
		    time_in(now, 0, first) <= 1.5 * (double)before->ns * scale)
			return (struct length_shift){ (int64_t)(now_long - were_long), usual_ns,
						      typical_in(now, first, LENGTH_CLASS_COUNT) };
	}
	return (struct length_shift){ 0 };
}
