/* A caller's number is always below its callees', so one pass in either direction covers a tree. */
#include "analysis/flame/flame_fold.h"

#include "analysis/flame/flame_shape.h"

#define RARE "[rare]"

enum {
	/* A folded node is shown again only with this many times the weight that it lost. */
	UNFOLD_FACTOR = 20
};

/* With its callees, but for `cells`. */
struct node_size {
	double share;
	struct weight weight;
	uint32_t cells;
	uint32_t kept_as; /* itself if it is kept, or else the nearest caller that is */
};

static bool is_rare(const struct flame *flame, uint32_t node)
{
	const struct flame_frame *frame = &flame->frames.items[flame->nodes.items[node].frame];

	return frame->kind == FLAME_LABEL && frame->name != ROW_NONE &&
	       strcmp(flame_text(flame, frame->name), RARE) == 0;
}

/* Adds up the cells that have one key. */
static bool merge_cells(struct flame_side *side)
{
	struct flame_cell *cells = side->cells.items;
	unsigned bits = 65 - (unsigned)__builtin_clzll(side->cells.count | 1);
	AUTO_FREE uint32_t *slots = calloc((size_t)1 << bits, sizeof(*slots));
	uint32_t kept = 0;

	if (!slots)
		return false;
	array_for_each(cell, &side->cells) {
		uint64_t place = ((uint64_t)cell->cgroup << 32 | cell->step << 8) + cell->event;
		size_t slot = hash_bits(place * 0x100000001b3 + cell->node, bits);

		while (slots[slot] && memcmp(&cells[slots[slot] - 1], cell,
					     offsetof(struct flame_cell, weight)) != 0)
			slot = (slot + 1) & (((size_t)1 << bits) - 1);
		if (slots[slot]) {
			weight_add(&cells[slots[slot] - 1].weight, cell->weight);
		} else {
			cells[kept++] = *cell;
			slots[slot] = kept;
		}
	}
	side->cells.count = kept;
	return true;
}

/*
 * A share is of one event in one cgroup, since the page can show that alone. So a cgroup with few
 * stacks keeps them beside one with many. Counts would make one long wait seem rare.
 */
static struct node_size *measure_nodes(const struct flame *flame)
{
	size_t events = flame->events.count;
	AUTO_FREE double *totals = calloc(events * flame->cgroups.count + 1, sizeof(*totals));
	AUTO_FREE struct node_size *sizes = calloc(flame->nodes.count, sizeof(*sizes));

	if (!totals || !sizes)
		return NULL;
	for_each_cell(cell, flame)
		totals[cell->cgroup * events + cell->event] += (double)cell->weight.period;
	for_each_cell(cell, flame) {
		struct node_size *size = &sizes[cell->node];

		size->share += (double)cell->weight.period /
			       MAX(totals[cell->cgroup * events + cell->event], 1);
		weight_add(&size->weight, cell->weight);
		size->cells++;
	}
	for (uint32_t node = flame->nodes.count - 1; node > 0; node--) {
		sizes[flame->nodes.items[node].caller].share += sizes[node].share;
		weight_add(&sizes[flame->nodes.items[node].caller].weight, sizes[node].weight);
	}
	return TAKE(sizes);
}

/* Among equals the caller comes first, so any beginning of this order is a whole tree. */
static int compare_shares(const void *left, const void *right, void *context)
{
	const struct node_size *sizes = context;
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;

	return COMPARE(sizes[b].share, sizes[a].share) ?: COMPARE(a, b);
}

/* Keeps the heaviest nodes, as far as the limits go. */
static void choose_kept(struct flame *flame, struct node_size *sizes, const uint32_t *order,
			struct flame_limits limits)
{
	size_t nodes = 1;
	size_t cells = 0;

	for (uint32_t i = 1; i < flame->nodes.count; i++) {
		uint32_t node = order[i];
		uint32_t caller = flame->nodes.items[node].caller;
		struct node_size *size = &sizes[node];
		bool is_kept = nodes < limits.nodes && cells < limits.cells &&
			       size->weight.samples && sizes[caller].kept_as == caller &&
			       size->weight.period / UNFOLD_FACTOR >= flame->folded.items[node];

		size->kept_as = is_kept ? node : sizes[caller].kept_as;
		nodes += is_kept;
		cells += is_kept ? size->cells : 0;
		if (!is_kept && !is_rare(flame, node))
			flame->folded.items[node] += size->weight.period;
	}
}

static bool move_to_rare(struct flame *flame, const struct node_size *sizes)
{
	AUTO_FREE uint32_t *rares = calloc(flame->nodes.count, sizeof(*rares));

	if (!rares)
		return false;
	for_each_cell(cell, flame) {
		uint32_t kept_as = sizes[cell->node].kept_as;

		if (kept_as == cell->node)
			continue;
		if (!rares[kept_as] &&
		    (rares[kept_as] = flame_add_label(flame, kept_as, RARE)) == ROW_NONE)
			return false;
		cell->node = rares[kept_as];
	}
	for (size_t i = 0; i < flame->side_count; i++)
		if (!merge_cells(&flame->sides[i]))
			return false;
	return true;
}

static bool cover_nodes(struct flame *flame)
{
	while (flame->folded.count < flame->nodes.count)
		if (!array_append(&flame->folded, 0))
			return false;
	return true;
}

static bool cut_rare(struct flame *flame, struct flame_limits limits)
{
	AUTO_FREE struct node_size *sizes = cover_nodes(flame) ? measure_nodes(flame) : NULL;
	AUTO_FREE uint32_t *order =
		sizes ? flame_sort_nodes(flame->nodes.count, compare_shares, sizes) : NULL;

	if (!order)
		return false;
	choose_kept(flame, sizes, order, limits);
	return move_to_rare(flame, sizes);
}

/* Forgets the nodes that have no samples, and with them what they have lost. */
static bool drop_empty_nodes(struct flame *flame)
{
	AUTO_FREE uint32_t *places = cover_nodes(flame) ? flame_count_used_nodes(flame) : NULL;
	struct row_set kept = row_set_of(struct flame_node);
	struct flame_node *nodes = places ? row_set_extend(&kept, places[0]) : NULL;
	uint32_t count = 1;

	if (!nodes)
		return false;
	nodes[0] = flame->nodes.items[0];
	places[0] = 0;
	for (uint32_t node = 1; node < flame->nodes.count; node++) {
		if (!places[node])
			continue;
		nodes[count] = (struct flame_node){ places[flame->nodes.items[node].caller],
						    flame->nodes.items[node].frame };
		flame->folded.items[count] = flame->folded.items[node];
		places[node] = count++;
	}
	for_each_cell(cell, flame)
		cell->node = places[cell->node];
	flame->folded.count = count;
	row_set_free(&flame->nodes.set);
	flame->nodes.set = kept;
	return true;
}

static size_t most_cells(const struct flame *flame)
{
	return MAX(flame->sides[FLAME_SUBJECT].cells.count,
		   flame->sides[FLAME_BASELINE].cells.count);
}

bool flame_fold(struct flame *flame)
{
	struct flame_limits limits = { flame->limits.nodes, SIZE_MAX };

	for (size_t i = 0; i < flame->side_count; i++)
		do
			if (!merge_cells(&flame->sides[i]))
				return false;
		while (flame->sides[i].cells.count > flame->limits.cells &&
		       flame_lengthen_steps(&flame->sides[i]));
	if (most_cells(flame) <= flame->limits.cells && flame->nodes.count <= limits.nodes &&
	    !flame->folded.count)
		return true;

	/* How many cells the "[rare]" nodes will take is known only afterwards. */
	size_t room = flame->limits.cells * flame->side_count;

	do {
		room = room * 3 / 4;
		limits.cells = most_cells(flame) > flame->limits.cells ? room : SIZE_MAX;
		if (!cut_rare(flame, limits))
			return false;
	} while (most_cells(flame) > flame->limits.cells && room > flame->limits.cells / 4);
	return flame->nodes.count <= 2 * limits.nodes || drop_empty_nodes(flame);
}

bool flame_count_rare(struct flame *flame)
{
	for (size_t i = 0; i < flame->side_count && flame->folded.count; i++) {
		struct coverage *coverage = &flame->sides[i].coverage;
		uint64_t count = 0;

		array_for_each(cell, &flame->sides[i].cells)
			count += is_rare(flame, cell->node) ? cell->weight.samples : 0;
		if (count && !coverage_add_loss(coverage, LOSS_RARE_STACKS, count, coverage->since,
						coverage->until))
			return false;
	}
	return true;
}
