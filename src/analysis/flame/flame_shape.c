/* A caller's number is always below its callees', so one pass in either direction covers a tree. */
#include "analysis/flame/flame_shape.h"

#include "base/clock.h"
#include "base/times.h"

enum {
	FEWEST_STEPS = 30
};

#define ENDLESS UINT32_MAX

/* The shortest step that reads well on a clock, of `least_ns` or more and a multiple of a unit. */
static int64_t round_step(int64_t least_ns, int64_t unit_ns)
{
	static const int64_t scales[] = { MILLISECOND, SECOND, MINUTE, HOUR };
	static const int64_t counts[][9] = {
		{ 1, 2, 5, 10, 20, 50, 100, 200, 500 },
		{ 1, 2, 5, 10, 20, 30 },
		{ 1, 2, 5, 10, 20, 30 },
		{ 1, 2, 3, 6, 12, 24 },
	};

	for (size_t scale = 0; scale < LENGTH(scales); scale++)
		for (size_t i = 0; i < LENGTH(*counts) && counts[scale][i]; i++) {
			int64_t step_ns = scales[scale] * counts[scale][i];

			if (step_ns >= least_ns && step_ns % unit_ns == 0)
				return step_ns;
		}
	return (least_ns + unit_ns - 1) / unit_ns * unit_ns;
}

int64_t flame_step_for(int64_t length_ns)
{
	/* At the usual rate a step of under 100 ms holds too few samples to draw a level line. */
	return round_step(
		MAX(length_ns / FLAME_MOST_STEPS, MIN(100 * MILLISECOND, length_ns / FEWEST_STEPS)),
		MILLISECOND);
}

void flame_lay_steps(struct flame_side *side, int64_t unit_ns, int64_t least_ns)
{
	const struct coverage *coverage = &side->coverage;
	int64_t since = coverage->recorded_ns ? coverage->recorded_since : coverage->since;
	int64_t until = coverage->recorded_ns ? coverage->recorded_until : coverage->until;
	int64_t old_origin = side->origin;
	int64_t old_step_ns = side->step_ns;

	side->step_ns = round_step(MAX((until - since) / FLAME_MOST_STEPS, least_ns), unit_ns);
	side->origin =
		since - (int64_t)(((__int128)since + time_zone_offset_ns(since)) % side->step_ns);
	if (side->origin > since)
		side->origin -= side->step_ns;
	side->step_count = (uint32_t)((until - side->origin - 1) / side->step_ns + 1);
	array_for_each(cell, &side->cells)
		cell->step = flame_step_at(side, old_origin + cell->step * old_step_ns);
}

void flame_lay_endless_steps(struct flame_side *side, int64_t step_ns, int64_t origin)
{
	side->origin = origin;
	side->step_ns = step_ns;
	side->step_count = ENDLESS;
}

bool flame_lengthen_steps(struct flame_side *side)
{
	if (side->step_count <= FEWEST_STEPS || side->step_count == ENDLESS)
		return false;
	flame_lay_steps(side, side->step_ns, 2 * side->step_ns);
	return true;
}

uint32_t flame_step_at(const struct flame_side *side, int64_t time)
{
	if (time < side->origin)
		return 0;
	return (uint32_t)MIN((time - side->origin) / side->step_ns, side->step_count - 1);
}

bool flame_add_hosts(struct flame_side *side, const struct string_pool *hosts)
{
	for (uint32_t i = 1; i < string_pool_count(hosts); i++)
		if (string_pool_intern(&side->hosts, string_pool_get(hosts, i),
				       string_pool_length(hosts, i)) == ROW_NONE)
			return false;
	return true;
}

uint32_t flame_add_label(struct flame *flame, uint32_t caller, const char *name)
{
	struct flame_frame frame = {
		.name = name ? string_pool_add(&flame->strings, name) : ROW_NONE,
		.binary = ROW_NONE,
		.kind = FLAME_LABEL,
	};
	struct flame_node node = { caller, row_set_intern(&flame->frames.set, &frame) };

	if ((name && frame.name == ROW_NONE) || node.frame == ROW_NONE)
		return ROW_NONE;
	return row_set_intern(&flame->nodes.set, &node);
}

uint32_t *flame_sort_nodes(uint32_t count, node_comparer *compare, void *context)
{
	uint32_t *order = calloc(count, sizeof(*order));

	if (!order)
		return NULL;
	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order + 1, count - 1, sizeof(*order), compare, context);
	return order;
}

static int compare_siblings(const void *left, const void *right, void *context)
{
	const struct flame *flame = context;
	const struct flame_node *a = &flame->nodes.items[*(const uint32_t *)left];
	const struct flame_node *b = &flame->nodes.items[*(const uint32_t *)right];

	if (a->caller != b->caller)
		return COMPARE(a->caller, b->caller);

	const char *a_name = flame_text(flame, flame->frames.items[a->frame].name);
	const char *b_name = flame_text(flame, flame->frames.items[b->frame].name);

	return strcmp(a_name ?: "", b_name ?: "") ?: COMPARE(a->frame, b->frame);
}

uint32_t *flame_count_used_nodes(const struct flame *flame)
{
	uint32_t *sizes = calloc(flame->nodes.count, sizeof(*sizes));

	if (!sizes)
		return NULL;
	sizes[0] = 1;
	for_each_cell(cell, flame)
		for (uint32_t node = cell->node; !sizes[node];
		     node = flame->nodes.items[node].caller)
			sizes[node] = 1;
	for (uint32_t node = flame->nodes.count - 1; node > 0; node--)
		sizes[flame->nodes.items[node].caller] += sizes[node];
	return sizes;
}

bool flame_order_nodes(struct flame *flame)
{
	uint32_t count = flame->nodes.count;
	AUTO_FREE uint32_t *sizes = flame_count_used_nodes(flame);
	AUTO_FREE uint32_t *order = flame_sort_nodes(count, compare_siblings, flame);
	AUTO_FREE uint32_t *places = calloc(count, sizeof(*places));
	struct row_set ordered = row_set_of(struct flame_node);
	struct flame_node *nodes =
		sizes && order && places ? row_set_extend(&ordered, sizes[0]) : NULL;

	if (!nodes)
		return false;
	for (uint32_t i = 1, caller = ROW_NONE, next = 0; i < count; i++) {
		const struct flame_node *node = &flame->nodes.items[order[i]];

		if (node->caller != caller) {
			caller = node->caller;
			next = places[caller] + 1;
		}
		if (sizes[order[i]])
			nodes[next] = (struct flame_node){ places[caller], node->frame };
		places[order[i]] = next;
		next += sizes[order[i]];
	}
	for_each_cell(cell, flame)
		cell->node = places[cell->node];
	row_set_free(&flame->nodes.set);
	flame->nodes.set = ordered;
	return true;
}

static int compare_cells(const void *left, const void *right)
{
	const struct flame_cell *a = left;
	const struct flame_cell *b = right;

	if (a->event != b->event)
		return COMPARE(a->event, b->event);
	if (a->cgroup != b->cgroup)
		return COMPARE(a->cgroup, b->cgroup);
	return a->step != b->step ? COMPARE(a->step, b->step) : COMPARE(a->node, b->node);
}

void flame_order_cells(struct flame_side *side)
{
	array_sort(&side->cells, compare_cells);
}
