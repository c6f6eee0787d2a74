#include "top/cgroup_rows.h"

static uint32_t add_node(struct sheet *sheet, const char *path, const char *label, uint32_t parent)
{
	struct sheet_row *row = sheet_row(sheet, path, NULL, 0, 0);

	if (!row)
		return ROW_NONE;
	row->parent = parent;
	if (path)
		row->label = sheet_add_text(sheet, label);
	return (uint32_t)(row - sheet->rows.items);
}

/* Past the deepest level, the rest of a path is one name. */
static uint32_t add_path(struct cgroup_rows *rows, const char *path, uint32_t row)
{
	for (size_t start = 1, depth = 1; path[start]; depth++) {
		size_t end = start + strcspn(path + start, depth < DEEPEST_ROW ? "/" : "");

		buffer_clear(&rows->path);
		buffer_put(&rows->path, path, end);

		const char *prefix = buffer_text(&rows->path);

		rows->sheet->failed |= rows->path.failed;
		if (end > start && !rows->sheet->failed)
			row = add_node(rows->sheet, prefix, prefix + start, row);
		start = end + (path[end] == '/');
	}
	return row;
}

static uint32_t common_ancestor(const struct sheet *sheet, uint32_t a, uint32_t b)
{
	while (a != b)
		if (a > b)
			a = sheet->rows.items[a].parent;
		else
			b = sheet->rows.items[b].parent;
	return a;
}

struct sheet_row *cgroup_rows_get(struct cgroup_rows *rows, const char *path)
{
	struct sheet *sheet = rows->sheet;
	uint32_t root = add_node(sheet, "/", "/", ROW_NONE);
	uint32_t row = path && *path == '/' ? add_path(rows, path, root)
					    : add_node(sheet, NULL, NULL, root);

	if (sheet->failed)
		return NULL;
	rows->common = rows->common == ROW_NONE ? row : common_ancestor(sheet, rows->common, row);
	return &sheet->rows.items[row];
}

void cgroup_rows_add_up(struct cgroup_rows *rows, int figure)
{
	struct sheet *sheet = rows->sheet;

	for (uint32_t number = sheet->rows.count; !sheet->failed && number-- > 1;) {
		const struct sheet_row *row = &sheet->rows.items[number];

		if (!isnan(row->figures[figure]))
			sheet_row_add(&sheet->rows.items[row->parent], figure,
				      row->figures[figure]);
	}
}

void cgroup_rows_blank_trunk(struct cgroup_rows *rows)
{
	struct sheet_row *items = rows->sheet->rows.items;

	for (uint32_t row = rows->common; row != ROW_NONE && (row = items[row].parent) != ROW_NONE;)
		for (size_t figure = 0; figure < MOST_FIGURES; figure++)
			items[row].figures[figure] = NO_FIGURE;
}

void cgroup_rows_finish(struct cgroup_rows *rows)
{
	struct sheet_row *items = rows->sheet->rows.items;

	buffer_free(&rows->path);
	if (rows->common == ROW_NONE)
		return;

	struct sheet_row *top = &items[rows->common];

	for (uint32_t row = top->parent; row != ROW_NONE; row = items[row].parent)
		items[row].flags |= ROW_HIDDEN;
	top->parent = ROW_NONE;
	if (top->name != ROW_NONE)
		top->label = top->name;
}
