#include "top/prompt.h"

#include <unistr.h>

#include "top/keystroke.h"

static uint8_t *text_of(struct view_state *state)
{
	return (uint8_t *)(state->prompt == PROMPT_SEARCH ? view_state_arrangement(state)->search
							  : state->typed_time);
}

void prompt_open(struct view_state *state, enum prompt prompt)
{
	state->prompt = prompt;
	*text_of(state) = '\0';
}

enum prompt prompt_press(struct view_state *state, int key)
{
	enum prompt prompt = state->prompt;
	uint8_t *text = text_of(state);
	size_t length = u8_strlen(text);
	ucs4_t last;

	if (key == PRESS_ESCAPE || key == PRESS_CONTROL('u')) {
		*text = '\0';
	} else if (key == PRESS_BACKSPACE && length) {
		text[u8_prev(&last, text + length, text) - text] = '\0';
	} else if (key >= ' ' && key < PRESS_ENTER) {
		int size = u8_uctomb(text + length, (ucs4_t)key, (int)(TYPED_SIZE - 1 - length));

		text[length + (size_t)MAX(size, 0)] = '\0';
	}
	if (key == PRESS_ESCAPE || key == PRESS_ENTER)
		state->prompt = PROMPT_NONE;
	return key == PRESS_ENTER ? prompt : PROMPT_NONE;
}
