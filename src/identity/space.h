/*
 * One program's executable memory over time. The kernel never reports an unmapping, so a mapping
 * lasts until a later one covers it. A forked child shares its parent's space until either changes.
 */
#pragma once

#include <string.h>

#include "base/array.h"
#include "identity/mapping.h"

/* A space that nears this many mappings drops the older half. */
enum {
	SPACE_MAPPING_LIMIT = 16384
};

struct space_entry {
	struct mapping mapping;
	uint64_t reach;  /* the highest end of this entry and those before it */
	bool observed;   /* found in /proc, so it was there for some time before `time` */
	bool repeats;    /* the mapping that it covered was the same in every way */
	bool hidden;     /* something was mapped in here, and it is not known what */
	bool is_dropped; /* while it is being tidied */
};

struct space {
	ARRAY(struct space_entry) entries; /* by start */
	uint64_t complete_at; /* when everything mapped was last known, by an exec or from /proc; or
				 0 */
	uint64_t hidden_at;   /* when a mapping was last passed over; or 0 */
	size_t tidy_at;       /* the count at which to look for entries that are covered */
	size_t bytes;         /* of the entries, each with its path */
	unsigned references;
	bool has_evicted; /* it has been full */
	bool traced;      /* a stack has been named from it */
};

/* What the spaces of one task table have in common. */
struct space_pool {
	struct map files;
	uint64_t horizon; /* nobody will ask about an earlier time */
	uint64_t evictions;
	uint64_t sampled_evictions; /* those of them from tasks and spaces that a sample has used */
};

static inline void space_pool_count_eviction(struct space_pool *pool, bool sampled)
{
	pool->evictions++;
	pool->sampled_evictions += sampled;
}

/* What a mapping is taken to cost, though others may share its path. */
static inline size_t space_entry_bytes(const char *path)
{
	return sizeof(struct space_entry) + strlen(path);
}

/* An empty space, or NULL. */
struct space *space_new(uint64_t complete_at);
struct space *space_ref(struct space *space);
void space_unref(struct space_pool *pool, struct space *space);

/* Replaces a shared space with a copy. False when memory runs out. */
bool space_unshare(struct space **space);

/*
 * Adds to a space that is not shared. False when memory runs out. `beside` is a mapping of a file
 * that /proc lists next to it, or NULL.
 */
bool space_add(struct space_pool *pool, struct space *space, const struct hc_mmap *mmap,
	       uint64_t time, bool observed, const struct hc_mmap *beside);

/*
 * Takes in a mapping without a new entry, if it repeats one that nobody has yet been able to ask
 * about, as in a loop on mprotect() or dlopen(). Returns whether it did.
 */
bool space_repeat(const struct space_pool *pool, struct space *space, const struct hc_mmap *mmap,
		  uint64_t time);

/*
 * In place of space_add(): makes those addresses unknown, with others around them so that a flood
 * of mappings adds few entries.
 */
bool space_hide(struct space_pool *pool, struct space *space, const struct hc_mmap *mmap,
		uint64_t time);

/* What held `address` at `time`, or NULL. Borrowed until the space changes. */
const struct mapping *space_find(const struct space *space, uint64_t address, uint64_t time);
