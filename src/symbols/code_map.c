#include "symbols/code_map.h"

#include <search.h>
#include <string.h>

#include "base/macros.h"
#include "elf/symbol_name.h"

/* A node of the tree, and what malloc() adds to it and to the code. */
#define OVERHEAD_BYTES 48

/* Code that overlaps is equal, which is a sound order among code that does not. */
static int compare_places(const void *left, const void *right)
{
	const struct code *a = left;
	const struct code *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static struct code *find_overlap(const struct code_map *map, uint64_t start, uint64_t end)
{
	struct code key = { .start = start, .end = end };
	struct code **node = start < end ? tfind(&key, &map->present, compare_places) : NULL;

	return node ? *node : NULL;
}

static uint64_t cost_of(const char *name)
{
	return sizeof(struct code) + strlen(name) + 1 + OVERHEAD_BYTES;
}

/* Puts a copy of `model` in a place that is free. */
static bool place(struct code_map *map, const struct code *model, uint64_t start, uint64_t end)
{
	if (start >= end)
		return true;
	if (map->bytes + cost_of(model->name) > map->max_bytes)
		return false;

	size_t length = strlen(model->name);
	struct code *code = calloc(1, sizeof(*code) + length + 1);

	if (!code)
		return false;
	*code = (struct code){ .start = start,
			       .end = end,
			       .since = model->since,
			       .until = CODE_PRESENT,
			       .binary = model->binary,
			       .name = memcpy(code + 1, model->name, length),
			       .used = model->used };
	if (!tsearch(code, &map->present, compare_places)) {
		free(code);
		return false;
	}
	map->bytes += cost_of(code->name);
	return true;
}

/* Returns false if memory ran out, and the place is not free. */
static bool clear(struct code_map *map, uint64_t start, uint64_t end, bool *kept_all)
{
	for (struct code *old; (old = find_overlap(map, start, end));) {
		if (!array_append(&map->retired, old))
			return false;
		tdelete(old, &map->present, compare_places);
		old->until = map->latest;
		*kept_all &= place(map, old, old->start, start);
		*kept_all &= place(map, old, end, old->end);
	}
	return true;
}

bool code_map_remove(struct code_map *map, uint64_t start, uint64_t end, uint64_t time)
{
	bool kept_all = true;

	map->latest = MAX(map->latest, time);
	return clear(map, start, end, &kept_all) && kept_all;
}

bool code_map_add(struct code_map *map, const struct code *code)
{
	const struct code *old = find_overlap(map, code->start, code->end);
	struct code dated = *code;
	struct shortened_name room;
	bool kept_all = true;

	dated.name = symbol_name_shorten(code->name, &room);
	map->latest = MAX(map->latest, code->since);
	if (old)
		dated.since = map->latest;
	/* A list that is written afresh repeats most of itself. */
	if (old && old->start == code->start && old->end == code->end &&
	    strcmp(old->name, dated.name) == 0)
		return true;
	return (!old || clear(map, code->start, code->end, &kept_all)) &&
	       place(map, &dated, code->start, code->end) && kept_all;
}

/* The overlap that is found is the highest in the tree, so this goes no deeper than the tree. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool fill(struct code_map *map, const struct code *model, uint64_t start, uint64_t end)
{
	for (const struct code *old; (old = find_overlap(map, start, end)); start = old->end)
		if (!fill(map, model, start, old->start))
			return false;
	return place(map, model, start, end);
}

bool code_map_fill(struct code_map *map, const struct code *code)
{
	struct code model = *code;
	struct shortened_name room;

	model.name = symbol_name_shorten(code->name, &room);
	return fill(map, &model, code->start, code->end);
}

/* Copies the code of one tree that has been used since some time into a map. */
struct copying {
	struct code_map *target;
	uint64_t used_since;
	uint64_t source_bytes;
	bool skipped;
	bool failed;
};

static void copy_node(const void *node, VISIT visit, void *context)
{
	const struct code *code = *(struct code *const *)node;
	struct copying *copying = context;

	if (visit != postorder && visit != leaf)
		return;
	copying->source_bytes += cost_of(code->name);
	if (code->used < copying->used_since)
		copying->skipped = true;
	else
		copying->failed |= !fill(copying->target, code, code->start, code->end);
}

bool code_map_fill_from(struct code_map *map, const struct code_map *source)
{
	struct copying copying = { .target = map };

	twalk_r(source->present, copy_node, &copying);
	return !copying.failed;
}

/* Little is in use, so copying that is quicker than deleting the rest. */
bool code_map_trim(struct code_map *map, uint64_t time)
{
	struct code_map kept = { .max_bytes = UINT64_MAX };
	struct copying copying = { .target = &kept, .used_since = time };

	twalk_r(map->present, copy_node, &copying);
	tdestroy(map->present, free);
	map->present = kept.present;
	map->bytes -= copying.source_bytes - kept.bytes;
	return copying.skipped || copying.failed;
}

const struct code *code_map_find(const struct code_map *map, uint64_t address, uint64_t time)
{
	const struct code *found = find_overlap(map, address, address + 1);

	for (size_t i = map->retired.count; i-- > 0 && (!found || found->since > time);) {
		const struct code *old = map->retired.items[i];

		if (old->until <= time)
			break;
		if (old->start <= address && address < old->end && old->since < old->until &&
		    *old->name)
			found = old;
	}
	return found;
}

void code_map_collect(struct code_map *map, uint64_t horizon)
{
	size_t count = 0;

	for (; count < map->retired.count; count++) {
		if (map->retired.items[count]->until > horizon &&
		    map->retired.count - count <= CODE_RETIRED_LIMIT)
			break;
		map->bytes -= cost_of(map->retired.items[count]->name);
		free(map->retired.items[count]);
	}
	if (count)
		array_remove(&map->retired, 0, count);
}

void code_map_free(struct code_map *map)
{
	code_map_collect(map, UINT64_MAX);
	array_free(&map->retired);
	tdestroy(map->present, free);
	*map = (struct code_map){ 0 };
}
