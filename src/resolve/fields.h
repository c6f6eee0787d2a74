/* Turns the payloads of samples into a chunk's values. It decodes only what a question is about. */
#pragma once

#include <hindcast/record.h>

#include "base/reader.h"
#include "chunk/chunk.h"

struct fields;
struct resolver;

enum {
	MOST_CHOSEN_FIELDS = 48
};

/* A zeroed one wants none. The names are borrowed. */
struct field_choice {
	bool all;
	const char *names[MOST_CHOSEN_FIELDS];
	size_t count;
};

static inline bool field_choice_is_empty(const struct field_choice *choice)
{
	return !choice->all && !choice->count;
}

/* There is room for those of every key, and more. */
void field_choice_add(struct field_choice *choice, const char *name);

struct fields_request {
	const struct field_choice *choice;
	struct reader tracing_data; /* the body of FEATURE_TRACING_DATA */
	bool is_native;             /* its system calls have this machine's numbers */
	const struct hc_event *const *events;
	size_t event_count;
};

/* Fails if no event has one of the chosen names. Forks, so call it before starting any thread. */
struct fields *fields_new(const struct fields_request *request, struct hc_error *error);
void fields_free(struct fields *fields);

/* Call it whenever the resolver begins a chunk. `fields` may be NULL. */
void fields_forget_rows(struct fields *fields);

/* Adds the sample's values to the resolver's chunk, and returns the row of the last, or 0. */
uint32_t fields_add(struct fields *fields, struct resolver *resolver,
		    const struct hc_record *sample);
