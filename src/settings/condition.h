/* A trigger's `when`: "cpu-pressure > 20% for 5s", "page-faults > 50k/s", "oom:mark_victim". */
#pragma once

#include <hindcast/events.h>

#include "base/units.h"
#include "collect/cgroups/gauge_table.h"

/* A counter or a tracepoint. Any other subject is a gauge. */
#define SUBJECT_EVENT GAUGE_VALUE_COUNT

struct condition {
	enum gauge subject;
	char name[128];   /* of the subject, as it was written */
	char relation;    /* '<' or '>'; 0 for an event that need only happen */
	double threshold; /* in percent, or in events a second */
	int64_t for_ns;
};

int condition_parse(struct condition *condition, const char *text, struct hc_error *error);

/* The counters of a SUBJECT_EVENT, unopened, whose counts add up; or NULL. `filter` may be "". */
struct hc_events *condition_make_events(const struct condition *condition, const char *filter,
					struct hc_error *error);

/* Has the kernel judge the filter, if we may ask it. */
int condition_check_filter(const struct condition *condition, const char *filter,
			   struct hc_error *error);

/* How much the subject rose, in nanoseconds or in events, and over how long. */
struct rise {
	double amount;
	int64_t elapsed_ns;
};

/* In the threshold's unit. */
double condition_value(const struct condition *condition, struct rise rise);
bool condition_holds(const struct condition *condition, struct rise rise);

struct reason {
	char text[256];
};

/* Like "cpu-pressure 63% > 20%". */
struct reason condition_explain(const struct condition *condition, struct rise rise);
