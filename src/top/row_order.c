#include "top/row_order.h"

#include <stdio.h>

struct maker {
	struct lineup *lineup;
	const struct sheet *sheet;
	const struct arrangement *arrangement;
	uint32_t *order; /* the rows to show: siblings together, and the roots first */
	uint32_t count;
	uint32_t *children; /* by row, where in `order` they begin; 0 for none */
};

static int find_sort(const struct sheet *sheet, const char *title)
{
	if (sheet->subject && strcmp(title, sheet->subject) == 0)
		return BY_NAME;
	for (size_t i = 0; i < sheet->heading_count; i++)
		if (strcmp(title, sheet->headings[i].title) == 0)
			return (int)i;
	return sheet->heading_count ? 0 : BY_NAME;
}

static bool matches(const struct sheet *sheet, const struct sheet_row *row, const char *search)
{
	const uint32_t strings[] = { row->label, row->name, row->note };
	char pid[16];

	for (size_t i = 0; i < LENGTH(strings); i++)
		if (strcasestr(sheet_text(sheet, strings[i]) ?: "", search))
			return true;
	snprintf(pid, sizeof(pid), "%d", row->pid);
	return sheet->subject && row->pid > 0 && strcmp(pid, search) == 0;
}

/* A row that matches brings its ancestors. */
static void choose_rows(struct maker *maker, bool *needed)
{
	for (uint32_t number = maker->sheet->rows.count; number-- > 0;) {
		const struct sheet_row *row = &maker->sheet->rows.items[number];

		if ((row->flags & ROW_HIDDEN) ||
		    !(needed[number] || matches(maker->sheet, row, maker->arrangement->search)))
			continue;
		maker->order[maker->count++] = number;
		if (row->parent != ROW_NONE)
			needed[row->parent] = true;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct maker *maker = context;
	const struct sheet *sheet = maker->sheet;
	const struct sheet_row *a = &sheet->rows.items[*(const uint32_t *)left];
	const struct sheet_row *b = &sheet->rows.items[*(const uint32_t *)right];
	int direction = maker->arrangement->reversed ? -1 : 1;
	int sort = maker->lineup->sort;

	if (!sheet->subject)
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

	int by_name = strverscmp(sheet_text(sheet, a->label), sheet_text(sheet, b->label));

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
	return maker->sheet->rows.items[maker->order[position]].parent;
}

static void add_siblings(struct maker *maker, uint32_t position, uint8_t depth, uint64_t branches)
{
	struct lineup *lineup = maker->lineup;

	for (bool more = true; more; position++) {
		uint32_t row = maker->order[position];
		uint64_t id = maker->sheet->rows.items[row].id;
		struct line line = { row, depth, .has_children = maker->children[row] != 0 };

		more = position + 1 < maker->count &&
		       parent_at(maker, position + 1) == parent_at(maker, position);
		line.branches = branches | (uint64_t)more << depth;
		line.folded = line.has_children && is_folded(maker->arrangement, id);
		if (id == maker->arrangement->cursor)
			lineup->cursor = lineup->lines.count;
		lineup->lines.items[lineup->lines.count++] = line;
		if (line.has_children && !line.folded)
			add_siblings(maker, maker->children[row], depth + 1, line.branches);
	}
}

bool lineup_make(struct lineup *lineup, const struct sheet *sheet,
		 const struct arrangement *arrangement)
{
	size_t room = sheet->rows.count + 1;
	AUTO_FREE uint32_t *order = calloc(room, sizeof(*order));
	AUTO_FREE uint32_t *children = calloc(room, sizeof(*children));
	AUTO_FREE bool *needed = calloc(room, sizeof(*needed));
	struct maker maker = { lineup, sheet, arrangement, order, 0, children };

	lineup->lines.count = 0;
	lineup->sort = find_sort(sheet, arrangement->sort);
	if (!order || !children || !needed || !array_reserve(&lineup->lines, room))
		return false;
	choose_rows(&maker, needed);
	qsort_r(order, maker.count, sizeof(*order), compare_rows, &maker);
	for (uint32_t position = 1; position < maker.count; position++)
		if (parent_at(&maker, position) != parent_at(&maker, position - 1))
			children[parent_at(&maker, position)] = position;
	if (maker.count)
		add_siblings(&maker, 0, 0, 0);
	lineup->cursor = arrangement->cursor && maker.count
				 ? MIN(lineup->cursor, lineup->lines.count - 1)
				 : 0;
	return true;
}

void lineup_free(struct lineup *lineup)
{
	array_free(&lineup->lines);
}
