/* Which events begin and end a latency, and by what the two are matched. */
#pragma once

#include "base/error.h"
#include "chunk/chunk.h"

/* The parts of a key that are not fields. They cannot be mistaken for the name of one. */
#define PART_THREAD "(tid)"
#define PART_CPU "(cpu)"

enum {
	MOST_KEY_PARTS = 4,
	MOST_RULES = 8,
};

enum pair_action {
	PAIR_IGNORE,
	PAIR_BEGIN,        /* in place of any earlier beginning with that key */
	PAIR_BEGIN_FIRMLY, /* the same */
	PAIR_BEGIN_GENTLY, /* the same, unless that began firmly */
	PAIR_CANCEL,
	PAIR_END,
};

struct pair_rule {
	const char *events; /* as -e names them; NULL ends the rules */
	enum pair_action action;
	const char *key[MOST_KEY_PARTS]; /* the rest are NULL */
	/* Gives a sample's action in place of that, from the value of the field `decider`. */
	enum pair_action (*decide)(const struct chunk *chunk, const struct chunk_value *value);
	const char *decider;
};

struct pairing {
	const char *name;
	const char *events;     /* those to record */
	const char *default_by; /* keys */
	bool skips_idle;        /* a key of 0 is the idle task, of which each CPU has its own */
	struct pair_rule rules[MOST_RULES]; /* each sample meets them in order */
	char key_text[256];                 /* for the keys of pairing_make() to point into */
};

/* Copies the preset of that name. */
int pairing_find(struct pairing *pairing, const char *name, struct hc_error *error);

/* `key` is like "tid", "dev,sector" or "pid=next_pid". Borrows `from` and `to`. */
int pairing_make(struct pairing *pairing, const char *from, const char *to, const char *key,
		 struct hc_error *error);

static inline bool key_part_is_field(const char *part)
{
	return *part != '(';
}

/* Whether both ends happen in one thread, so that no other need be watched. */
bool pairing_is_within_thread(const struct pairing *pairing);

bool pair_rule_has_event(const struct pair_rule *rule, const char *name);
