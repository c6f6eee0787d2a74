#include "top/prompt.h"

#include <unistr.h>

#include "top/keystroke.h"

static uint8_t *text_of(struct outlook *outlook)
{
	return (uint8_t *)(outlook->prompt == PROMPT_SEARCH ? outlook_arrangement(outlook)->search
							    : outlook->typed_time);
}

void prompt_open(struct outlook *outlook, enum prompt prompt)
{
	outlook->prompt = prompt;
	*text_of(outlook) = '\0';
}

enum prompt prompt_press(struct outlook *outlook, int key)
{
	enum prompt prompt = outlook->prompt;
	uint8_t *text = text_of(outlook);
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
		outlook->prompt = PROMPT_NONE;
	return key == PRESS_ENTER ? prompt : PROMPT_NONE;
}
