#include "analysis/readings/tally_tree.h"

#include "collect/cgroups/gauge_table.h"
#include "host/cgroup_pattern.h"

/* Far more than a host has: a crafted file could ask for any amount of memory. */
enum {
	MOST_VALUES = 1 << 25
};

struct column_key {
	uint32_t measure;
	uint32_t domain;
};

/* An owner with a living series. */
struct member {
	struct sum_owner *owner;
	const char *path;
	uint32_t parent;
	uint32_t size; /* of its subtree */
	uint32_t next_place;
};

struct builder {
	struct tally *tally;
	struct sums *sums;
	ROW_SET(struct column_key) columns;
	ARRAY(struct member) members;
};

static const char *text_of(const struct builder *builder, uint32_t string)
{
	return string_pool_get(&builder->tally->strings, string);
}

static bool is_alive(const struct sum *sum, const struct coverage *coverage)
{
	return coverage->recorded_ns && sum->since < coverage->until &&
	       sum->until > coverage->recorded_since;
}

static bool has_ended(const struct sum *sum, const struct coverage *coverage)
{
	return sum->until < coverage->recorded_until ||
	       (sum->ended && sum->until <= coverage->until);
}

static bool add_member(struct builder *builder, const struct sum *sum, struct row_set *columns)
{
	struct sum_owner *owner = &builder->sums->owners.items[sum->owner];
	struct column_key whole = { sum->measure, 0 };
	struct column_key part = { sum->measure, (uint32_t)sum->domain };

	if (row_set_intern(columns, &whole) == ROW_NONE ||
	    row_set_intern(columns, &part) == ROW_NONE)
		return false;
	if (owner->node != ROW_NONE)
		return true;
	owner->node = 0;
	return array_append(&builder->members,
			    (struct member){ owner, text_of(builder, owner->path), .size = 1 });
}

static ptrdiff_t rank_of(const char *measure)
{
	const struct gauge_info *gauge = gauge_find(measure);

	return gauge ? gauge - gauge_measures : GAUGE_VALUE_COUNT;
}

static int compare_columns(const void *left, const void *right, void *context)
{
	const struct builder *builder = context;
	const struct column_key *a = left;
	const struct column_key *b = right;
	const char *a_name = text_of(builder, builder->sums->measures.items[a->measure].name);
	const char *b_name = text_of(builder, builder->sums->measures.items[b->measure].name);
	int order = COMPARE(rank_of(a_name), rank_of(b_name)) ?: strcmp(a_name, b_name);

	return order ?: COMPARE(a->measure, b->measure) ?: COMPARE(a->domain, b->domain);
}

static bool add_column(struct builder *builder, const struct column_key *key)
{
	const struct sum_measure *measure = &builder->sums->measures.items[key->measure];
	struct tally_column column = { text_of(builder, measure->name), measure->unit,
				       measure->flags, key->domain };

	return row_set_intern(&builder->columns.set, key) != ROW_NONE &&
	       array_append(&builder->tally->columns, column);
}

static bool add_members(struct builder *builder)
{
	CLEANUP(row_set_free)
	struct row_set found = row_set_of(struct column_key);

	array_for_each(owner, &builder->sums->owners)
		owner->node = ROW_NONE;
	array_for_each(sum, &builder->sums->series)
		if (is_alive(sum, &builder->tally->coverage) && !add_member(builder, sum, &found))
			return false;
	if (found.count)
		qsort_r(found.rows, found.count, found.row_size, compare_columns, builder);
	for (uint32_t row = 0; row < found.count; row++)
		if (!add_column(builder, row_set_at(&found, row)))
			return false;
	return true;
}

/* Ancestors come first, and of the cgroups that had one path, the oldest. */
static int compare_members(const void *left, const void *right)
{
	const struct member *a = left;
	const struct member *b = right;

	return COMPARE(a->owner->boot_id, b->owner->boot_id) ?:
		       strcmp(a->path, b->path) ?:
		       COMPARE(a->owner->pid, b->owner->pid) ?:
							       COMPARE(a->owner->id, b->owner->id);
}

/* 0 if `member` is a cgroup with the first `length` bytes of `path`, and no newer than `owner`. */
static int order_against(const struct member *member, const struct sum_owner *owner,
			 const char *path, size_t length)
{
	return COMPARE(member->owner->boot_id, owner->boot_id) ?: strncmp(member->path, path, length) ?: member->path[length] || member->owner->pid || member->owner->id > owner->id;
}

/*
 * The cgroup that had the first `length` bytes of a member's path in its time. The kernel hands out
 * ids in rising order, so that is the last one whose id is no higher.
 */
static uint32_t find_above(const struct builder *builder, uint32_t index, size_t length)
{
	const struct member *members = builder->members.items;
	const struct sum_owner *owner = members[index].owner;
	const char *path = members[index].path;
	size_t low =
		partition_point(index, i, order_against(&members[i], owner, path, length) <= 0);
	bool found = low && order_against(&members[low - 1], owner, path, length) == 0;

	return found ? (uint32_t)low - 1 : ROW_NONE;
}

static uint32_t find_parent(const struct builder *builder, uint32_t index)
{
	const struct member *member = &builder->members.items[index];
	size_t whole = strlen(member->path);
	uint32_t parent = member->owner->pid ? find_above(builder, index, whole) : ROW_NONE;

	for (size_t length = whole; parent == ROW_NONE && whole > 1 && length-- > 0;)
		if (member->path[length] == '/')
			parent = find_above(builder, index, MAX(length, 1));
	return parent;
}

static struct tally_node make_node(const struct builder *builder, const struct member *member)
{
	const struct sum_owner *owner = member->owner;
	uint32_t parent = member->parent == ROW_NONE
				  ? ROW_NONE
				  : builder->members.items[member->parent].owner->node;

	return (struct tally_node){
		.path = member->path,
		.id = owner->id,
		.pid = owner->pid,
		.parent = parent,
		.depth = parent == ROW_NONE ? 0 : builder->tally->nodes.items[parent].depth + 1,
		.ended = true,
		.host = text_of(builder, owner->host),
		.container_id = text_of(builder, owner->container_id),
		.container = text_of(builder, owner->container),
		.pod = text_of(builder, owner->pod),
		.unit = text_of(builder, owner->unit),
	};
}

static bool place_nodes(struct builder *builder)
{
	struct member *members = builder->members.items;
	uint32_t count = (uint32_t)builder->members.count;
	uint32_t next_top = 0;

	if (!array_reserve(&builder->tally->nodes, count))
		return false;
	builder->tally->nodes.count = count;
	array_sort(&builder->members, compare_members);
	for (uint32_t index = count; index-- > 0;) {
		members[index].parent = find_parent(builder, index);
		if (members[index].parent != ROW_NONE)
			members[members[index].parent].size += members[index].size;
	}
	array_for_each(member, &builder->members) {
		uint32_t *next = member->parent == ROW_NONE ? &next_top
							    : &members[member->parent].next_place;

		member->owner->node = *next;
		member->next_place = *next + 1;
		builder->tally->nodes.items[*next] = make_node(builder, member);
		*next += member->size;
	}
	return true;
}

/* Until add_up(), `self` is what was read, and `total` gathers what is below. */
static void add_sum(struct builder *builder, const struct sum *sum, uint32_t domain)
{
	struct tally *tally = builder->tally;
	uint32_t node = builder->sums->owners.items[sum->owner].node;
	uint32_t column =
		row_set_find(&builder->columns.set, &(struct column_key){ sum->measure, domain });
	struct tally_value *value = tally_at(tally, node, column);
	bool ended = has_ended(sum, &tally->coverage);
	bool missing = sum->flags & CHUNK_READING_MISSING;

	tally->nodes.items[node].ended &= ended;
	value->watched = true;
	if (tally_column_has_peaks(&tally->columns.items[column])) {
		value->peak = MAX(value->peak, sum->peak);
		value->has_peak = true;
		value->partial |= missing;
	}
	if (ended && tally->columns.items[column].flags & CHUNK_MEASURE_LEVEL)
		return;
	value->self += sum->value;
	value->has_total |= sum->value || !missing;
	value->partial |= missing;
	value->scaled |= (sum->flags & CHUNK_READING_SCALED) != 0;
}

static void add_up(struct tally_value *value, struct tally_value *parent, unsigned flags)
{
	uint64_t read = value->self;
	uint64_t below = value->total;
	bool inclusive = flags & (CHUNK_MEASURE_INCLUSIVE | CHUNK_MEASURE_WHOLE);

	value->has_self = value->has_total && !(flags & CHUNK_MEASURE_WHOLE);
	if (inclusive) {
		/* A parent and its children are not read at one instant. */
		value->self = value->has_self ? read - MIN(read, below) : 0;
		value->total = read;
	} else {
		value->total = read + below;
	}
	if (parent) {
		if (parent->has_peak)
			parent->peak = MAX(parent->peak, value->peak);
		parent->total += value->has_total ? value->total : below;
		parent->scaled |= value->scaled && !inclusive;
		parent->partial |= value->partial && !inclusive;
	}
	if (!value->watched)
		*value = (struct tally_value){ 0 };
}

static bool fill_values(struct builder *builder)
{
	struct tally *tally = builder->tally;
	size_t count = tally->nodes.count * tally->columns.count;

	if (count > MOST_VALUES || !array_reserve(&tally->values, count))
		return false;
	tally->values.count = count;
	array_for_each(value, &tally->values)
		*value = (struct tally_value){ 0 };
	array_for_each(sum, &builder->sums->series) {
		if (!is_alive(sum, &tally->coverage))
			continue;
		add_sum(builder, sum, 0);
		if (sum->domain)
			add_sum(builder, sum, (uint32_t)sum->domain);
	}
	for (size_t node = tally->nodes.count; node-- > 0;) {
		uint32_t parent = tally->nodes.items[node].parent;

		for (size_t column = 0; column < tally->columns.count; column++)
			add_up(tally_at(tally, node, column),
			       parent == ROW_NONE ? NULL : tally_at(tally, parent, column),
			       tally->columns.items[column].flags);
	}
	return true;
}

bool tally_make_tree(struct tally *tally, struct sums *sums)
{
	struct builder builder = { .tally = tally,
				   .sums = sums,
				   .columns.set = row_set_of(struct column_key) };

	tally->columns.count = tally->nodes.count = tally->values.count = 0;

	bool made = add_members(&builder) && place_nodes(&builder) && fill_values(&builder);

	row_set_free(&builder.columns.set);
	array_free(&builder.members);
	return made;
}

static void fold_into(struct tally *tally, size_t kept, size_t node)
{
	for (size_t column = 0; column < tally->columns.count; column++) {
		struct tally_value *value = tally_at(tally, kept, column);

		if (value->has_self)
			value->self = MIN(value->self + tally_at(tally, node, column)->self,
					  value->total);
	}
}

bool tally_cut_tree(struct tally *tally, unsigned levels)
{
	if (!levels || !tally->nodes.count)
		return true;

	/* The new number of each node, or of the one that it is folded into. */
	AUTO_FREE uint32_t *places = calloc(tally->nodes.count, sizeof(*places));
	unsigned top_depth = 0;
	uint32_t kept = 0;

	if (!places)
		return false;
	for (size_t index = 0; index < tally->nodes.count; index++) {
		struct tally_node node = tally->nodes.items[index];

		if (node.parent == ROW_NONE) {
			top_depth = cgroup_path_depth(node.path);
		} else if (!node.pid && cgroup_path_depth(node.path) - top_depth >= levels) {
			places[index] = places[node.parent];
			fold_into(tally, places[index], index);
			continue;
		} else {
			node.parent = places[node.parent];
			node.depth = tally->nodes.items[node.parent].depth + 1;
		}
		memmove(tally_at(tally, kept, 0), tally_at(tally, index, 0),
			tally->columns.count * sizeof(struct tally_value));
		tally->nodes.items[kept] = node;
		places[index] = kept++;
	}
	tally->nodes.count = kept;
	tally->values.count = kept * tally->columns.count;
	return true;
}
