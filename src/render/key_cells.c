#include "render/key_cells.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/times.h"
#include "render/answer.h"
#include "scan/values.h"

void key_cells_add_columns(struct text_table *table, const struct keys *keys)
{
	static const enum column_kind kinds[] = { [KEY_NAME] = COLUMN_TEXT,
						  [KEY_PATH] = COLUMN_PATH,
						  [KEY_NUMBER] = COLUMN_NUMBER,
						  [KEY_INSTANT] = COLUMN_FIXED };

	for (size_t key = 0; key < keys->count; key++) {
		const char *name = keys_field(keys, key) ?: keys->items[key]->name;
		char title[sizeof(*keys->field_names)] = "";

		for (size_t i = 0; name[i] && i < sizeof(title) - 1; i++)
			title[i] = (char)toupper(name[i]);
		/* A method's own name comes last, and is what tells it from the rest of its class.
		 */
		text_table_add_column(table, title,
				      keys->items[key] == key_named("symbol")
					      ? COLUMN_PATH
					      : kinds[keys->items[key]->type]);
	}
}

static struct short_text step_format(struct key_cells cells, int64_t time)
{
	int digits = 0;

	for (int64_t unit = SECOND; cells.keys->step_ns % unit; unit /= 1000)
		digits += 3;
	if (cells.coverage->until - cells.coverage->since < DAY)
		return time_format_clock(time, digits);
	return time_format_local(time, digits);
}

void key_cells_put(struct text_table *table, struct key_cells cells, size_t key, int64_t value)
{
	const struct key *described = cells.keys->items[key];

	if (value == NO_VALUE)
		text_table_put(table, described->optional ? "-" : answer_name(NULL));
	else if (described->type == KEY_NUMBER)
		text_table_printf(table, "%" PRId64, value);
	else if (described->type == KEY_INSTANT)
		text_table_put(table, step_format(cells, value).text);
	else
		text_table_put(table, answer_name(string_pool_get(cells.strings, (uint32_t)value)));
}

void key_cells_put_json(struct json *json, struct key_cells cells, size_t key, int64_t value)
{
	const struct key *described = cells.keys->items[key];
	bool is_field = described->level == KEY_OF_FIELD;
	const char *name = is_field ? cells.keys->field_names[key] : described->name;
	uint64_t number = 0;
	enum chunk_field_kind kind = is_field && value != NO_VALUE
					     ? value_recall(cells.strings, (uint32_t)value, &number)
					     : CHUNK_FIELD_TEXT;

	if (value == NO_VALUE) {
		json_put_null(json, name);
	} else if (described->type == KEY_NUMBER) {
		json_put_signed(json, name, value);
	} else if (described->type == KEY_INSTANT) {
		/* One name for scripts that look up the keys they gave, one for any step. */
		json_put_time(json, cells.keys->time_name, value);
		json_put_time(json, name, value);
	} else if (kind == CHUNK_FIELD_SIGNED) {
		json_put_signed(json, name, (int64_t)number);
	} else if (kind != CHUNK_FIELD_TEXT) {
		json_put_unsigned(json, name, number);
	} else {
		json_put_text(json, name, string_pool_get(cells.strings, (uint32_t)value));
	}
}
