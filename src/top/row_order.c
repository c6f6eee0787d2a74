#include "top/row_order.h"

#include <stdio.h>

struct maker {
	struct row_order *row_order;
	const struct listing *listing;
	const struct arrangement *arrangement;
	uint32_t *order; /* the rows to show: siblings together, and the roots first */
	uint32_t count;
	uint32_t *children; /* by row, where in `order` they begin; 0 for none */
};

static int find_sort(const struct listing *listing, const char *title)
{
	if (listing->subject && strcmp(title, listing->subject) == 0)
		return BY_NAME;
	for (size_t i = 0; i < listing->heading_count; i++)
		if (strcmp(title, listing->headings[i].title) == 0)
			return (int)i;
	return listing->heading_count ? 0 : BY_NAME;
}

static bool matches(const struct listing *listing, const struct listing_row *row,
		    const char *search)
{
	const uint32_t strings[] = { row->label, row->name, row->note };
	char pid[16];

	for (size_t i = 0; i < LENGTH(strings); i++)
		if (strcasestr(listing_text(listing, strings[i]) ?: "", search))
			return true;
	snprintf(pid, sizeof(pid), "%d", row->pid);
	return listing->subject && row->pid > 0 && strcmp(pid, search) == 0;
}

/* A row that matches brings its ancestors. */
static void choose_rows(struct maker *maker, bool *needed)
{
	for (uint32_t number = maker->listing->rows.count; number-- > 0;) {
		const struct listing_row *row = &maker->listing->rows.items[number];

		if ((row->flags & ROW_HIDDEN) ||
		    !(needed[number] || matches(maker->listing, row, maker->arrangement->search)))
			continue;
		maker->order[maker->count++] = number;
		if (row->parent != ROW_NONE)
			needed[row->parent] = true;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct maker *maker = context;
	const struct listing *listing = maker->listing;
	const struct listing_row *a = &listing->rows.items[*(const uint32_t *)left];
	const struct listing_row *b = &listing->rows.items[*(const uint32_t *)right];
	int direction = maker->arrangement->reversed ? -1 : 1;
	int sort = maker->row_order->sort;

	if (!listing->subject)
		return COMPARE(a, b);
	if (a->parent != b->parent)
		return COMPARE(a->parent + 1, b->parent + 1);
	if ((a->flags ^ b->flags) & ROW_TOTAL)
		return a->flags & ROW_TOTAL ? -1 : 1;
	/* The second figure settles a tie in the first, as among functions that only call others.
	 */
	for (int i = sort; sort != BY_NAME && i <= MAX(sort, 1); i++) {
		double x = a->figures[i];
		double y = b->figures[i];

		if (!isnan(x) != !isnan(y))
			return isnan(x) ? 1 : -1;
		if (COMPARE(x, y))
			return direction * COMPARE(y, x);
	}

	int by_name = strverscmp(listing_text(listing, a->label), listing_text(listing, b->label));

	return (sort == BY_NAME ? direction : 1) * (by_name ?: COMPARE(a->id, b->id));
}

static bool is_folded(const struct arrangement *arrangement, uint64_t id)
{
	array_for_each(folded, &arrangement->folded)
		if (*folded == id)
			return !arrangement->search[0];
	return false;
}

static uint32_t parent_at(const struct maker *maker, uint32_t position)
{
	return maker->listing->rows.items[maker->order[position]].parent;
}

static void add_siblings(struct maker *maker, uint32_t position, uint8_t depth, uint64_t branches)
{
	struct row_order *row_order = maker->row_order;

	for (bool more = true; more; position++) {
		uint32_t row = maker->order[position];
		uint64_t id = maker->listing->rows.items[row].id;
		struct line line = { row, depth, .has_children = maker->children[row] != 0 };

		more = position + 1 < maker->count &&
		       parent_at(maker, position + 1) == parent_at(maker, position);
		line.branches = branches | (uint64_t)more << depth;
		line.folded = line.has_children && is_folded(maker->arrangement, id);
		if (id == maker->arrangement->cursor)
			row_order->cursor = row_order->lines.count;
		row_order->lines.items[row_order->lines.count++] = line;
		if (line.has_children && !line.folded)
			add_siblings(maker, maker->children[row], depth + 1, line.branches);
	}
}

bool row_order_make(struct row_order *row_order, const struct listing *listing,
		    const struct arrangement *arrangement)
{
	size_t room = listing->rows.count + 1;
	AUTO_FREE uint32_t *order = calloc(room, sizeof(*order));
	AUTO_FREE uint32_t *children = calloc(room, sizeof(*children));
	AUTO_FREE bool *needed = calloc(room, sizeof(*needed));
	struct maker maker = { row_order, listing, arrangement, order, 0, children };

	row_order->lines.count = 0;
	row_order->sort = find_sort(listing, arrangement->sort);
	if (!order || !children || !needed || !array_reserve(&row_order->lines, room))
		return false;
	choose_rows(&maker, needed);
	qsort_r(order, maker.count, sizeof(*order), compare_rows, &maker);
	for (uint32_t position = 1; position < maker.count; position++)
		if (parent_at(&maker, position) != parent_at(&maker, position - 1))
			children[parent_at(&maker, position)] = position;
	if (maker.count)
		add_siblings(&maker, 0, 0, 0);
	row_order->cursor = arrangement->cursor && maker.count
				    ? MIN(row_order->cursor, row_order->lines.count - 1)
				    : 0;
	return true;
}

void row_order_free(struct row_order *row_order)
{
	array_free(&row_order->lines);
}
