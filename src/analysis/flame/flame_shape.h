/* The later stages of building a flame. Each bool is false when memory runs out. */
#pragma once

#include "analysis/flame/flame.h"

#define for_each_cell(cell, flame)                                   \
	for (size_t side_ = 0; side_ < (flame)->side_count; side_++) \
		array_for_each(cell, &(flame)->sides[side_].cells)

/* A step that suits a timeline of this length. */
int64_t flame_step_for(int64_t length_ns);

/*
 * Lays steps over what `side` recorded, each a whole number of `unit_ns` and `least_ns` or more,
 * and moves its cells to them.
 */
void flame_lay_steps(struct flame_side *side, int64_t unit_ns, int64_t least_ns);

/* For a side whose end is not known yet. */
void flame_lay_endless_steps(struct flame_side *side, int64_t step_ns, int64_t origin);

/* Makes them at least twice as long, unless they are few already, or endless. */
bool flame_lengthen_steps(struct flame_side *side);

/* The step that holds `time`, or the nearest. */
uint32_t flame_step_at(const struct flame_side *side, int64_t time);

bool flame_add_hosts(struct flame_side *side, const struct string_pool *hosts);

/* The node below `caller` for a name that is not code, or ROW_NONE. */
uint32_t flame_add_label(struct flame *flame, uint32_t caller, const char *name);

typedef int node_comparer(const void *left, const void *right, void *context);

/* The numbers of the nodes, the root first and the others sorted; or NULL. */
uint32_t *flame_sort_nodes(uint32_t count, node_comparer *compare, void *context);

/* For each node, how many nodes with samples it and its callees come to; or NULL. */
uint32_t *flame_count_used_nodes(const struct flame *flame);

/* Drops the nodes without samples, and puts the others in order. None can be added afterwards. */
bool flame_order_nodes(struct flame *flame);

void flame_order_cells(struct flame_side *side);
