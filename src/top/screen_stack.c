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

int screen_stack_enter(struct screen_stack *screens, enum level_kind kind,
		       const struct listing *listing, const struct listing_row *row,
		       struct hc_error *error)
{
	struct level level = { .kind = kind, .serial = ++screens->serials };

	if (screens->depth + 1 == MOST_LEVELS)
		return error_set(error, E2BIG, "this is %d screens deep; Esc goes back",
				 MOST_LEVELS);
	if (row && !(row->flags & ROW_TOTAL)) {
		level.narrows = true;
		level.pid = row->pid;
		if (!copy_text(&level.name, listing_text(listing, row->name)) ||
		    !copy_text(&level.place, listing_text(listing, row->place))) {
			level_free(&level);
			return error_memory(error);
		}
	}
	screens->levels[++screens->depth] = level;
	return 0;
}

bool screen_stack_leave(struct screen_stack *screens)
{
	if (screens->depth == 0)
		return false;
	level_free(&screens->levels[screens->depth--]);
	return true;
}

uint64_t screen_stack_select(const struct screen_stack *screens, struct selection *selection)
{
	uint64_t serial = 0;

	for (size_t i = 1; i <= screens->depth; i++) {
		const struct level *level = &screens->levels[i];
		enum level_kind from = screens->levels[i - 1].kind;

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

void screen_stack_free(struct screen_stack *screens)
{
	while (screen_stack_leave(screens))
		continue;
	level_free(&screens->levels[0]);
}
