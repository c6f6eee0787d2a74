/*
 * A crafted snapshot, through every command. The input is a list of edits to a sound recording, so
 * that it gets past the checksums and the codings, and spends its time in the queries.
 */
#include "chunk/schema.h"
#include "history.h"
#include "store/block.h"

enum action {
	SET,
	ADD,
	SCALE,
	REPEAT_ROW,
	ACTION_COUNT
};

struct edit {
	uint8_t second;
	uint8_t table;
	uint8_t row;
	uint8_t column;
	uint8_t action;
	uint8_t value[8];
};

static uint64_t new_value(struct chunk *chunk, const struct column *column, const struct edit *edit,
			  uint64_t old)
{
	char text[sizeof(edit->value) + 1] = "";
	uint64_t value;

	memcpy(&value, edit->value, sizeof(value));
	memcpy(text, edit->value, sizeof(value));
	if (column->refers_to == TABLE_STRINGS)
		return edit->action % 2 ? chunk_add_string(chunk, text)
					: value % string_pool_count(&chunk->strings);
	if (column->refers_to)
		return value % table_rows(schema_find_table(column->refers_to), chunk)->count;
	if (edit->action % ACTION_COUNT == SCALE)
		return old + ((uint64_t)(int8_t)edit->value[0] << edit->value[1] % 64);
	return edit->action % ACTION_COUNT == ADD ? old + value : value;
}

static void apply(struct chunk *chunk, const struct edit *edit)
{
	size_t index = edit->table % (schema_table_count + 1);
	const struct table_schema *table =
		index < schema_table_count ? &schema_tables[index] : &schema_head;
	const struct column *column = &table->columns[edit->column % table->column_count];
	void *row = chunk;

	if (table != &schema_head) {
		struct row_set *rows = table_rows(table, chunk);
		uint32_t number = table->first_row + edit->row % (rows->count - table->first_row);

		if (edit->action % ACTION_COUNT == REPEAT_ROW) {
			require((row = row_set_extend(rows, 1)));
			memcpy(row, row_set_at(rows, number), table->row_size);
			return;
		}
		row = row_set_at(rows, number);
	}
	column_set(column, row, new_value(chunk, column, edit, column_get(column, row)));
}

static void put_second(int second, struct reader edits, struct buffer *file)
{
	struct chunk *chunk = history_second(second);
	struct block_header header;
	struct hc_error error;

	for (const struct edit *edit; (edit = reader_bytes(&edits, sizeof(*edit)));)
		if (edit->second % HISTORY_SECONDS == second)
			apply(chunk, edit);
	block_pack(chunk, BLOCK_QUICK, file, &header, &error);
	chunk_free(chunk);
}

bool fuzz_one(struct reader input)
{
	uint8_t question = reader_u8(&input);
	struct segment_header header = segment_header_make(0);
	AUTO_BUFFER struct buffer file = { 0 };

	buffer_put(&file, &header, sizeof(header));
	for (int second = 0; second < HISTORY_SECONDS; second++)
		put_second(second, input, &file);
	return fuzz_ask(question, fuzz_file(reader_of(&file)));
}

void fuzz_seeds(void)
{
	AUTO_BUFFER struct buffer edits = { 0 };

	for (uint8_t table = 0; table <= schema_table_count; table += 2)
		buffer_put(&edits, &(struct edit){ table, table, .action = REPEAT_ROW },
			   sizeof(struct edit));
	for (uint8_t question = 0; question < fuzz_question_count; question++)
		fuzz_seed_with(question, &edits);
}
