/* The line on which a search or a time is typed. */
#pragma once

#include "top/view_state.h"

void prompt_open(struct view_state *state, enum prompt prompt);

/* Edits the open prompt. Returns it if Enter has closed it, else PROMPT_NONE. */
enum prompt prompt_press(struct view_state *state, int key);
