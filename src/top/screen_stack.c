#include "top/screen_stack.h"

static void level_free(struct level *level)
{
	free(level->name);
	free(level->place);
	array_free(&level->arrangement.folded);
	*level = (struct level){ 0 };
}

static bool copy_text(char **copy, const char *text)
{
	return !text || (*copy = strdup(text));
}

int trail_enter(struct trail *trail, enum level_kind kind, const struct sheet *sheet,
		const struct sheet_row *row, struct hc_error *error)
{
	struct level level = { .kind = kind, .serial = ++trail->serials };

	if (trail->depth + 1 == MOST_LEVELS)
		return error_set(error, E2BIG, "this is %d screens deep; Esc goes back",
				 MOST_LEVELS);
	if (row && !(row->flags & ROW_TOTAL)) {
		level.narrows = true;
		level.pid = row->pid;
		if (!copy_text(&level.name, sheet_text(sheet, row->name)) ||
		    !copy_text(&level.place, sheet_text(sheet, row->place))) {
			level_free(&level);
			return error_memory(error);
		}
	}
	trail->levels[++trail->depth] = level;
	return 0;
}

bool trail_leave(struct trail *trail)
{
	if (trail->depth == 0)
		return false;
	level_free(&trail->levels[trail->depth--]);
	return true;
}

uint64_t trail_select(const struct trail *trail, struct selection *selection)
{
	uint64_t serial = 0;

	for (size_t i = 1; i <= trail->depth; i++) {
		const struct level *level = &trail->levels[i];
		enum level_kind from = trail->levels[i - 1].kind;

		if (!level->narrows || from > LEVEL_PROCESSES)
			continue;
		serial = level->serial;
		selection->subtree = (from == LEVEL_CGROUPS ? level->name : level->place) ?: "";
		if (from == LEVEL_PROCESSES) {
			selection->pids = (struct ids){ .items = { level->pid }, .count = 1 };
			selection->process = level->name;
		}
	}
	return serial;
}

void trail_free(struct trail *trail)
{
	while (trail_leave(trail))
		continue;
	level_free(&trail->levels[0]);
}
