/* Adds to an explanation's names and lists. Each sets `*failed` when memory runs out. */
#pragma once

#include "analysis/waits/breakdown.h"

static inline struct party party_nameless(enum party_kind kind)
{
	return (struct party){ kind, NAME_UNKNOWN, NAME_UNKNOWN, NAME_UNKNOWN, 0 };
}

/* NULL is unknown. */
uint32_t explanation_add_name(struct explanation *explanation, const char *name, bool *failed);

/* `row` is one of the chunk's threads. */
struct party explanation_add_party(struct explanation *explanation, const struct chunk *chunk,
				   uint32_t row, bool *failed);

void explanation_add_block(struct explanation *explanation, const struct explained_block *block,
			   bool *failed);
void explanation_add_rival(struct explanation *explanation, const struct explained_rival *rival,
			   bool *failed);

/* Keeps the worst. `thread` is a row of `chunk`; the stall's own tid counts if that has none. */
void explanation_offer_stall(struct explanation *explanation, struct stall stall,
			     const struct chunk *chunk, uint32_t thread, bool *failed);

/* The heaviest first. Nothing can be added to them afterwards. */
void explanation_sort_lists(struct explanation *explanation);

/* Puts the lists in order once they are complete. */
void explanation_finish_lists(struct explanation *explanation);
