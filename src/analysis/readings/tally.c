#include "analysis/readings/tally.h"

void tally_free(struct tally *tally)
{
	coverage_free(&tally->coverage);
	array_free(&tally->columns);
	array_free(&tally->nodes);
	array_free(&tally->values);
	string_pool_free(&tally->strings);
}

const struct tally_value *tally_find(const struct tally *tally, size_t node, const char *name)
{
	static const struct tally_value none;

	for (size_t column = 0; column < tally->columns.count; column++)
		if (strcmp(tally->columns.items[column].name, name) == 0)
			return tally_at(tally, node, column);
	return &none;
}

struct sibling {
	uint32_t parent; /* plus one, so that the tops come first */
	uint32_t node;
	uint64_t total;
};

static int compare_siblings(const void *left, const void *right)
{
	const struct sibling *a = left;
	const struct sibling *b = right;

	return COMPARE(a->parent, b->parent) ?: COMPARE(b->total, a->total) ?: COMPARE(a->node, b->node);
}

bool tally_sort(struct tally *copy, size_t column)
{
	const struct tally old = *copy;
	uint32_t count = (uint32_t)old.nodes.count;
	AUTO_FREE struct sibling *siblings = calloc(count + 1, sizeof(*siblings));
	/* By a node's number plus one. */
	AUTO_FREE struct subtree {
		uint32_t size;
		uint32_t place;
		uint32_t next_place;
	} *subtrees = calloc(count + 1, sizeof(*subtrees));

	copy->nodes = (__typeof__(copy->nodes)){ 0 };
	copy->values = (__typeof__(copy->values)){ 0 };
	if (!siblings || !subtrees || !array_reserve(&copy->nodes, count) ||
	    !array_reserve(&copy->values, old.values.count))
		return false;
	copy->nodes.count = count;
	copy->values.count = old.values.count;
	for (uint32_t node = count; node-- > 0;) {
		siblings[node] = (struct sibling){ old.nodes.items[node].parent + 1, node,
						   tally_at(&old, node, column)->total };
		subtrees[siblings[node].parent].size += ++subtrees[node + 1].size;
	}
	qsort(siblings, count, sizeof(*siblings), compare_siblings);
	for (const struct sibling *sibling = siblings; sibling < siblings + count; sibling++) {
		struct subtree *above = &subtrees[sibling->parent];
		struct subtree *own = &subtrees[sibling->node + 1];

		own->place = above->next_place;
		own->next_place = own->place + 1;
		above->next_place += own->size;
		copy->nodes.items[own->place] = old.nodes.items[sibling->node];
		copy->nodes.items[own->place].parent = sibling->parent ? above->place : ROW_NONE;
		memcpy(tally_at(copy, own->place, 0), tally_at(&old, sibling->node, 0),
		       old.columns.count * sizeof(struct tally_value));
	}
	return true;
}
