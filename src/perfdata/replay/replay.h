/* Plays perf.data through the same tables and resolver as live records, and so makes chunks. */
#pragma once

#include "perfdata/reader.h"
#include "resolve/fields.h"
#include "store/store.h"

/* All of it is borrowed. */
struct replay_request {
	const struct perfdata *data;
	const char *name;
	/* Samples outside this range are left out. Tasks and losses are not. */
	int64_t since;
	int64_t until;
	const struct field_choice *fields; /* or NULL for none */
	chunk_visitor *visit;
	void *context;
	struct string_pool *warnings; /* gets a line for each thing that the user should know */
};

/* The wall-clock time that it covers. One without clock data is taken to end at its last write. */
struct store_span replay_span(const struct perfdata *data);

/* Forks the symbolizer's parser, so call it before starting any thread. */
int replay_run(const struct replay_request *request, struct hc_error *error);
