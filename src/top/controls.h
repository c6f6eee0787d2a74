/* What each key does to the view state. */
#pragma once

#include "top/model.h"

/* Whether the key acts on the rows, and so should wait for those of a screen just entered. */
bool controls_need_rows(const struct view_state *state, int key);

/* `page` is the number of rows that fit on the screen. */
void controls_handle_key(struct view_state *state, const struct model *model, int key, size_t page);

/* Goes to a time, and leaves a notice if it was not recorded. */
void controls_jump(struct view_state *state, const struct source *source, int64_t time);
