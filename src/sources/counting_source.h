/* Readings that are taken for the question, as a source for tally_scan(). */
#pragma once

#include "readings/monitoring.h"
#include "scan/source.h"

/* Borrowed by the source. */
struct counting_options {
	struct monitoring_options monitoring;
	monitor_rules rules;
	int64_t interval_ns; /* each read of the source lasts this long; 0 for all the time */
	int64_t duration_ns; /* 0 for no limit */
	char **command;      /* that is run, and whose end is the end; or NULL */
	bool spare_output;   /* the command writes to standard error */
	bool names_containers;
};

/* Counting has begun when this returns. SIGINT and SIGTERM are blocked, and end it. */
struct source *counting_source_open(const struct counting_options *options, struct hc_error *error);

/* Whether the last read was the last. */
bool counting_source_has_ended(const struct source *source);
