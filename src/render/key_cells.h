/* The keys of --by as the columns of a table, and as the members of a row in JSON. */
#pragma once

#include "render/json.h"
#include "render/text_table.h"
#include "scan/coverage.h"
#include "scan/keys.h"

/* What an answer's values are to be read with. All are borrowed. */
struct key_cells {
	const struct keys *keys;
	const struct string_pool *strings;
	const struct coverage *coverage;
};

void key_cells_add_columns(struct text_table *table, const struct keys *keys);

/* `key` is an index in the keys. */
void key_cells_put(struct text_table *table, struct key_cells cells, size_t key, int64_t value);
void key_cells_put_json(struct json *json, struct key_cells cells, size_t key, int64_t value);
