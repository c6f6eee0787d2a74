/* What a live recording is to record, and for how long. */
#pragma once

#include "resolve/fields.h"

enum {
	MOST_LIVE_ITEMS = 64
};

/* As -e and --filter give them. A filter is for the events just before it; before any, for all. */
struct live_events {
	struct {
		const char *text;
		bool is_filter;
	} items[MOST_LIVE_ITEMS];
	size_t count;
};

/* False if there is no room. */
bool live_events_add(struct live_events *events, const char *text, bool is_filter);

/* How much a question wants to know of the code. Each step down makes a hit cheaper. */
enum live_code {
	LIVE_STACKS,
	LIVE_LEAVES,
	LIVE_LEAVES_OF_SAMPLING, /* and no code for tracepoints and probes */
	LIVE_NO_CODE,
};

/* All but `events` may be left zero. What it points to is borrowed. */
struct live_options {
	struct live_events events;
	enum live_code code;
	const char *call_graph; /* as perf's option; by default, what suits each event */
	struct field_choice fields;

	/* What the kernel need not report. Hits of other tasks may still come. */
	const char *cgroup; /* a path or glob */
	const int32_t *pids;
	size_t pid_count;
	bool only_command; /* and its children */

	/* It ends with the first of these, or when all of `pids` have exited. */
	int64_t duration_ns;
	char **command;    /* which writes to our standard error */
	bool until_signal; /* SIGINT or SIGTERM, which are blocked meanwhile */

	int64_t chunk_ns; /* a second by default; chunks are shorter in a flood */
	/* Is told what the user should know but does not stop the recording. */
	void (*notify)(const char *message, void *context);
	void *context;
};
