/* Adds to a breakdown's names and lists. Each sets `*failed` when memory runs out. */
#pragma once

#include "analysis/waits/breakdown.h"

static inline struct actor actor_nameless(enum actor_kind kind)
{
	return (struct actor){ kind, NAME_UNKNOWN, NAME_UNKNOWN, NAME_UNKNOWN, 0 };
}

/* NULL is unknown. */
uint32_t breakdown_add_name(struct breakdown *breakdown, const char *name, bool *failed);

/* `row` is one of the chunk's threads. */
struct actor breakdown_add_actor(struct breakdown *breakdown, const struct chunk *chunk,
				 uint32_t row, bool *failed);

void breakdown_add_block(struct breakdown *breakdown, const struct explained_block *block,
			 bool *failed);
void breakdown_add_contender(struct breakdown *breakdown,
			     const struct explained_contender *contender, bool *failed);

/* Keeps the worst. `thread` is a row of `chunk`; the stall's own tid counts if that has none. */
void breakdown_offer_stall(struct breakdown *breakdown, struct stall stall,
			   const struct chunk *chunk, uint32_t thread, bool *failed);

/* The heaviest first. Nothing can be added to them afterwards. */
void breakdown_sort_lists(struct breakdown *breakdown);

/* Puts the lists in order once they are complete. */
void breakdown_finish_lists(struct breakdown *breakdown);
