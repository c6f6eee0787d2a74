/* A listing's rows in the order in which they are shown: sorted, searched and folded. */
#pragma once

#include "top/screen_stack.h"

/* In place of the index of a heading. */
#define BY_NAME (-1)

struct line {
	uint32_t row;
	uint8_t depth;
	bool has_children;
	bool folded;
	uint64_t branches; /* bit N: its ancestor at depth N, or it, has a sibling further down */
};

/* A zeroed one is empty. */
struct row_order {
	ARRAY(struct line) lines;
	size_t cursor; /* a line, unless there are none */
	int sort;
};

/* If the cursor's row has gone, the cursor keeps its line. False when memory runs out. */
bool row_order_make(struct row_order *row_order, const struct listing *listing,
		    const struct arrangement *arrangement);

void row_order_free(struct row_order *row_order);
