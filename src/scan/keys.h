/* What samples can be grouped by. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/steps.h"
#include "chunk/chunk.h"

/* The value of a key that is unknown, or that does not apply. */
#define NO_VALUE INT64_C(-1)

/* What decides a key's value. Those of a thread or a frame are worked out once a row. */
enum key_level {
	KEY_OF_THREAD,
	KEY_OF_FRAME,
	KEY_OF_EVENT,
	KEY_OF_CPU,
	KEY_OF_TIME,
	KEY_OF_FIELD, /* its values are strings that value_intern() made */
};

enum key_type {
	KEY_NAME,
	KEY_PATH,
	KEY_NUMBER,
	KEY_INSTANT,
};

struct key {
	const char *name;
	enum key_level level;
	enum key_type type;
	/*
	 * A key of a thread or a frame has one of these, which is given a row of that table.
	 * text() may build its result in `scratch`, which is empty, and gives NULL for no value.
	 */
	const char *(*text)(const struct chunk *chunk, uint32_t row, struct buffer *scratch);
	int64_t (*number)(const struct chunk *chunk, uint32_t row);
	bool optional; /* no value means that there is none, not that it is unknown */
};

enum {
	MOST_KEYS = 16,
	FIELD_NAME_SIZE = 64,
};

#define FIELD_KEY "field:"
#define FIELD_NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct keys {
	const struct key *items[MOST_KEYS];
	size_t count;
	int64_t step_ns;    /* of the time key, or 0 without one */
	int64_t even_from;  /* if not 0, its steps stay even, on the clock as it was at this time */
	char time_name[32]; /* that key as it was written */
	char field_names[MOST_KEYS][sizeof(FIELD_KEY) + FIELD_NAME_SIZE]; /* likewise, by index */
};

/* Reads a list like "cgroup,symbol,time:10s". */
int keys_parse(const char *text, struct keys *keys, struct hc_error *error);

/* The key that --by knows by this name, or NULL. */
const struct key *key_named(const char *name);

/* The name of the field if the key at `index` is one, or NULL. */
static inline const char *keys_field(const struct keys *keys, size_t index)
{
	return keys->items[index]->level == KEY_OF_FIELD
		       ? keys->field_names[index] + strlen(FIELD_KEY)
		       : NULL;
}

/* Those of the time key, for a range that begins at `since`. Without one their length is 0. */
struct steps keys_steps(const struct keys *keys, int64_t since);

bool keys_have(const struct keys *keys, enum key_level level);
bool keys_have_name(const struct keys *keys, const char *name);

/* A frame's function, or failing that "BINARY+0xOFFSET" or "[unnamed JIT code]". NULL for row 0. */
const char *frame_name(const struct chunk *chunk, uint32_t row, struct buffer *scratch);

/* False for a frame with no symbol, or with the stand-in "BINARY+0xSTART". */
bool frame_has_name(const struct chunk *chunk, uint32_t row);

/* A thread's own name and its process's, which may be empty. NULL if unknown. */
const char *process_name(const struct chunk *chunk, uint32_t row, struct buffer *scratch);
const char *thread_name(const struct chunk *chunk, uint32_t row, struct buffer *scratch);

/* A container's name, or failing that the start of its id. NULL outside a container. */
const char *container_name(const struct chunk *chunk, uint32_t cgroup, struct buffer *scratch);
