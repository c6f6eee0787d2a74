/* The later stages of building a flame. Those that return a bool give false when memory runs out.
 */
#pragma once

#include "query/flame.h"

/* A step that suits a timeline of this length. */
int64_t flame_step_for(int64_t length_ns);

/* Lays steps over what `side` recorded, each a whole number of `unit_ns` and `least_ns` or more. */
void flame_lay_steps(struct flame_side *side, int64_t unit_ns, int64_t least_ns);

/* The step that holds `time`, or the nearest. */
uint32_t flame_step_at(const struct flame_side *side, int64_t time);

/* The node below `caller` for a name that is not code, or ROW_NONE. */
uint32_t flame_add_label(struct flame *flame, uint32_t caller, const char *name);

/* Keeps at most `most` nodes besides the "[rare]" ones, which take the samples of the rest. */
bool flame_cut_rare(struct flame *flame, uint32_t most);

/* Drops the nodes without samples, and puts the others in order. None can be added afterwards. */
bool flame_order_nodes(struct flame *flame);

/* Puts the cells in order, and lengthens the steps while that is a way down to `most` cells. */
void flame_order_cells(struct flame_side *side, size_t most);
