#include "top/cgroup_rows.h"

static uint32_t add_node(struct listing *listing, const char *path, const char *label,
			 uint32_t parent)
{
	struct listing_row *row = listing_row(listing, path, NULL, 0, 0);

	if (!row)
		return ROW_NONE;
	row->parent = parent;
	if (path)
		row->label = listing_add_text(listing, label);
	return (uint32_t)(row - listing->rows.items);
}

/* Past the deepest level, the rest of a path is one name. */
static uint32_t add_path(struct cgroup_rows *rows, const char *path, uint32_t row)
{
	for (size_t start = 1, depth = 1; path[start]; depth++) {
		size_t end = start + strcspn(path + start, depth < DEEPEST_ROW ? "/" : "");

		buffer_clear(&rows->path);
		buffer_put(&rows->path, path, end);

		const char *prefix = buffer_text(&rows->path);

		rows->listing->failed |= rows->path.failed;
		if (end > start && !rows->listing->failed)
			row = add_node(rows->listing, prefix, prefix + start, row);
		start = end + (path[end] == '/');
	}
	return row;
}

static uint32_t common_ancestor(const struct listing *listing, uint32_t a, uint32_t b)
{
	while (a != b)
		if (a > b)
			a = listing->rows.items[a].parent;
		else
			b = listing->rows.items[b].parent;
	return a;
}

struct listing_row *cgroup_rows_get(struct cgroup_rows *rows, const char *path)
{
	struct listing *listing = rows->listing;
	uint32_t root = add_node(listing, "/", "/", ROW_NONE);
	uint32_t row = path && *path == '/' ? add_path(rows, path, root)
					    : add_node(listing, NULL, NULL, root);

	if (listing->failed)
		return NULL;
	rows->common = rows->common == ROW_NONE ? row : common_ancestor(listing, rows->common, row);
	return &listing->rows.items[row];
}

void cgroup_rows_add_up(struct cgroup_rows *rows, int figure)
{
	struct listing *listing = rows->listing;

	for (uint32_t number = listing->rows.count; !listing->failed && number-- > 1;) {
		const struct listing_row *row = &listing->rows.items[number];

		if (!isnan(row->figures[figure]))
			listing_row_add(&listing->rows.items[row->parent], figure,
					row->figures[figure]);
	}
}

void cgroup_rows_blank_ancestors(struct cgroup_rows *rows)
{
	struct listing_row *items = rows->listing->rows.items;

	for (uint32_t row = rows->common; row != ROW_NONE && (row = items[row].parent) != ROW_NONE;)
		for (size_t figure = 0; figure < MOST_FIGURES; figure++)
			items[row].figures[figure] = NO_FIGURE;
}

void cgroup_rows_finish(struct cgroup_rows *rows)
{
	struct listing_row *items = rows->listing->rows.items;

	buffer_free(&rows->path);
	if (rows->common == ROW_NONE)
		return;

	struct listing_row *top = &items[rows->common];

	for (uint32_t row = top->parent; row != ROW_NONE; row = items[row].parent)
		items[row].flags |= ROW_HIDDEN;
	top->parent = ROW_NONE;
	if (top->name != ROW_NONE)
		top->label = top->name;
}
