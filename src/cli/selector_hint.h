/* Saying which selector matched nothing, and what may have been meant. */
#pragma once

#include "analysis/inventory/inventory.h"
#include "base/buffer.h"
#include "scan/selectors.h"

/* Appends one sentence if that selector was given and matched nothing, and says whether it did. */
bool selector_hint_describe(const struct selectors *selectors, const struct inventory *inventory,
			    enum selector selector, struct buffer *line);

/* Appends a selector as it was given: "--comm 'a' or 'b'". */
void selector_hint_put_selector(const struct selectors *selectors, enum selector selector,
				struct buffer *line);

/* Appends the first few, and how many more there are. */
void selector_hint_put_names(const struct string_pool *names, struct buffer *line);
