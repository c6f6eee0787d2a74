/*
 * Where the fields of tracepoints lie in their payloads, and how to show them. The layouts differ
 * between kernels, so they are read from the formats that perf.data or tracefs gives. Those may be
 * hostile: libtraceevent sees them in the sandbox only, and a field's numbers can be anything.
 */
#pragma once

#include "base/array.h"
#include "process/sandbox.h"

enum field_shape {
	SHAPE_UNSIGNED,
	SHAPE_SIGNED,
	SHAPE_HEXADECIMAL,
	SHAPE_TEXT,
	SHAPE_BYTES,
	SHAPE_IP_ADDRESS,
	SHAPE_SOCKET_ADDRESS,
	SHAPE_SYSCALL, /* a number, of which only the name is wanted */
};

enum field_place {
	PLACE_FIXED,
	PLACE_DYNAMIC,   /* the field holds the length of the data and its offset in the payload */
	PLACE_RELATIVE,  /* the same, counting from the end of the field */
	PLACE_REGISTERS, /* of a probe: `offset` is the number of a register */
};

/* How a number gets a word for people. */
enum field_wording {
	WORDING_NONE,
	WORDING_SYMBOL, /* the label that equals it */
	WORDING_FLAGS,  /* the labels of its bits */
	WORDING_TASK_STATE,
	WORDING_DEVICE,
};

struct field_label {
	uint64_t number;
	char text[56];
};

/* An element of an array is a field of its own, with a name like "args[0]". */
struct field_format {
	uint64_t event_id;
	char name[64];
	uint32_t offset;
	uint32_t size;
	uint8_t shape;
	uint8_t place;
	uint8_t wording;
	uint8_t is_common; /* every event has it, so it is shown only on request */
	uint8_t is_task;   /* it is the id of a thread */
	uint32_t label_count;
	uint64_t label_mask; /* the bits that the labels are about */
	struct field_label labels[];
};

/* A zeroed one is empty. */
struct formats {
	ARRAY(const struct field_format *) fields; /* those of one event are together, in order */
	struct buffer bytes;
};

/* Reads the body of FEATURE_TRACING_DATA. Forks, so call it before starting any thread. */
int formats_read(struct formats *formats, struct reader tracing_data, struct hc_error *error);
void formats_free(struct formats *formats);

/* Takes that body as its one file, and gives one struct field_format after another. */
sandbox_task formats_parse;
