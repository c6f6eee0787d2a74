/* What stands out in a breakdown, the weightiest first. docs/reference/why.md gives the rules. */
#pragma once

#include "analysis/waits/breakdown.h"

enum trend {
	TREND_UNKNOWN, /* there is no baseline; it is large */
	TREND_SAME,    /* it is large, as it was */
	TREND_ROSE,
	TREND_FELL,
	TREND_LONGER,
	TREND_SHORTER,
};

/* How far the figures go towards a cause. */
enum support {
	SUPPORT_STALL,     /* the threads were held up */
	SUPPORT_WORK,      /* they had more to do */
	SUPPORT_AMBIGUOUS, /* they were held up, or had less to do */
	SUPPORT_NONE,      /* it is only worth knowing */
};

struct finding {
	enum time_part part;
	enum trend trend;
	enum support support;
	/* If it is about one group of waits and not all the part: that, and the place to show. */
	const struct wait_group *group;
	const struct wait_group *place;  /* a stall has one too; or NULL */
	const struct wait_group *former; /* what had this group's time before; or NULL */
	int64_t ns;
	int64_t before_ns; /* scaled */
	/* For a change of length. `before_each_ns` is 0 if the waits were brief. */
	int64_t each_ns;
	int64_t before_each_ns;
	bool is_one_wait;   /* most of the time is */
	int64_t retries_ns; /* more time, in short waits beside these that timed out */
	double weight;
};

enum {
	MOST_FINDINGS = 2
};

struct findings {
	struct finding items[MOST_FINDINGS];
	size_t count;
};

/* They point into the breakdown. False when memory runs out. */
bool findings_choose(struct findings *findings, const struct breakdown *breakdown);

/* Another program ended them, but only after seconds and never sooner: it may have killed them. */
bool waits_may_end_by_signal(const struct wait_group *group);

/* The least time that is worth a word. */
int64_t findings_floor_ns(const struct breakdown *breakdown);
