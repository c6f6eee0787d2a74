#include "unwind/rule_map.h"

#include "base/macros.h"

static uint32_t number_rule(struct rule_map *map, const struct rule *rule)
{
	if (!map->rules.count)
		map->rules.set = row_set_make(sizeof(*rule), sizeof(*rule));

	uint32_t row = row_set_intern(&map->rules.set, rule);

	map->failed |= row == ROW_NONE;
	return row + 1;
}

void rule_map_add(struct rule_map *map, uint64_t start, uint64_t end, const struct rule *rule)
{
	if (start >= end || end > UINT32_MAX || map->failed)
		return;

	struct rule_span span = { (uint32_t)start, (uint32_t)end,
				  rule ? number_rule(map, rule) : 0 };

	map->failed |= !array_append(&map->layer, span);
}

static int compare_spans(const void *left, const void *right)
{
	return COMPARE(((const struct rule_span *)left)->start,
		       ((const struct rule_span *)right)->start);
}

void rule_map_finish_layer(struct rule_map *map)
{
	__typeof__(map->spans) merged = { 0 };
	uint32_t covered = 0;
	size_t old = 0;

	if (!map->layer.count)
		return;
	array_sort(&map->layer, compare_spans);
	array_for_each(span, &map->layer) {
		while (covered < span->end) {
			uint32_t start = MAX(covered, span->start);
			uint32_t limit =
				old < map->spans.count ? map->spans.items[old].start : UINT32_MAX;
			struct rule_span next = { start, MIN(span->end, limit), span->rule };

			if (limit <= start)
				next = map->spans.items[old++];
			map->failed |= !array_append(&merged, next);
			covered = next.end;
		}
	}
	while (old < map->spans.count && !map->failed)
		map->failed |= !array_append(&merged, map->spans.items[old++]);
	array_free(&map->layer);
	array_free(&map->spans);
	map->spans = merged;
}

bool rule_map_covers(const struct rule_map *map, uint64_t offset)
{
	size_t after = array_upper_bound(&map->spans, start, offset);

	return after && offset < map->spans.items[after - 1].end;
}

void rule_map_free(struct rule_map *map)
{
	row_set_free(&map->rules.set);
	array_free(&map->spans);
	array_free(&map->layer);
}
