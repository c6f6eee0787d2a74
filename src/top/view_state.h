/* What the user has asked to see. Keys change it, the model answers it, and the view draws both. */
#pragma once

#include "top/screen_stack.h"
#include "top/window.h"

enum {
	EVENT_NAME_SIZE = 256
};

enum prompt {
	PROMPT_NONE,
	PROMPT_SEARCH, /* which types into the arrangement's search */
	PROMPT_TIME,
};

struct view_state {
	struct window window;
	struct screen_stack screens;
	char event[EVENT_NAME_SIZE]; /* "" leaves the choice to the model */

	enum prompt prompt;
	char typed_time[TYPED_SIZE];
	struct hc_error notice; /* its message is shown until the next key */
	bool shows_help;
	size_t help_scroll;

	bool wants_flame;
	bool wants_to_quit;
};

static inline struct arrangement *view_state_arrangement(struct view_state *state)
{
	return &state->screens.levels[state->screens.depth].arrangement;
}
