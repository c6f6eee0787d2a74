/*
 * The unwinding rules of a binary while they are gathered, by offset in the file. They come in
 * layers, the most trusted first, and each fills only what the earlier ones left. A zeroed map is
 * empty.
 */
#pragma once

#include "base/array.h"
#include "base/row_set.h"
#include "unwind/rule.h"

struct rule_span {
	uint32_t start;
	uint32_t end;
	uint32_t rule; /* a row of `rules` plus one, or 0 for code that cannot be unwound */
};

struct rule_map {
	ROW_SET(struct rule) rules;
	ARRAY(struct rule_span) spans; /* of the finished layers: in order, and apart */
	ARRAY(struct rule_span) layer;
	bool failed;
};

/* A NULL `rule` keeps later layers from guessing at this code. */
void rule_map_add(struct rule_map *map, uint64_t start, uint64_t end, const struct rule *rule);
void rule_map_finish_layer(struct rule_map *map);

/* Whether a finished layer has spoken of `offset`. */
bool rule_map_covers(const struct rule_map *map, uint64_t offset);

void rule_map_free(struct rule_map *map);
