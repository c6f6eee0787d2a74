#include "store/payload.h"

#include "store/column.h"

/* Tables and columns are both sections: a tag, a size, and that many bytes. */
static size_t begin_section(struct payload *payload, unsigned tag)
{
	buffer_put_varint(&payload->bytes, tag);
	buffer_put_u32(&payload->bytes, 0);
	return payload->bytes.size;
}

static void end_section(struct payload *payload, size_t start)
{
	uint32_t size = (uint32_t)(payload->bytes.size - start);

	if (!array_append(&payload->seams, payload->bytes.size))
		payload->bytes.failed = true;
	if (!payload->bytes.failed)
		memcpy(payload->bytes.data + start - sizeof(size), &size, sizeof(size));
}

static struct reader read_section(struct reader *input, uint64_t *tag)
{
	*tag = reader_varint(input);
	return reader_part(input, reader_u32(input));
}

static void encode_table(struct payload *payload, const struct column_rows *rows)
{
	size_t table_start = begin_section(payload, rows->table->tag);

	buffer_put_varint(&payload->bytes, rows->count);
	for (size_t index = 0; index < rows->table->column_count; index++) {
		const struct column *column = &rows->table->columns[index];

		if (column_is_zero(column, rows))
			continue;

		size_t start = begin_section(payload, column->tag);

		column_encode(column, rows, &payload->bytes);
		end_section(payload, start);
	}
	end_section(payload, table_start);
}

int payload_encode(struct payload *payload, const struct chunk *chunk, struct hc_error *error)
{
	if (!schema_check(chunk))
		return error_set(error, EINVAL, "a chunk refers to a row that it lacks");

	size_t start = begin_section(payload, TABLE_STRINGS);

	buffer_put(&payload->bytes, chunk->strings.bytes.items, chunk->strings.bytes.count);
	end_section(payload, start);
	encode_table(payload, &(struct column_rows){ &schema_head, (char *)chunk, 1 });
	for (size_t index = 0; index < schema_table_count; index++) {
		const struct table_schema *table = &schema_tables[index];
		const struct row_set *set = table_rows(table, chunk);

		if (set->count > table->first_row)
			encode_table(payload, &(struct column_rows){
						      table, row_set_at(set, table->first_row),
						      set->count - table->first_row });
	}
	if (payload->bytes.failed)
		return error_memory(error);
	if (MAX(payload->bytes.size, schema_weigh(chunk)) > PAYLOAD_LIMIT)
		return error_set(error, EFBIG, "a chunk is larger than the limit of %s",
				 size_format(PAYLOAD_LIMIT).text);
	return 0;
}

void payload_free(struct payload *payload)
{
	buffer_free(&payload->bytes);
	array_free(&payload->seams);
}

static bool decode_strings(struct reader input, struct chunk *chunk)
{
	size_t weight = schema_weigh(chunk) + input.left;

	while (input.left && !chunk->failed) {
		const char *text = reader_string(&input);

		weight += sizeof(uint32_t);
		if (!*text || weight > PAYLOAD_LIMIT)
			return false;
		chunk->failed = !string_pool_append(&chunk->strings, text, strlen(text));
	}
	return !chunk->failed;
}

static bool decode_columns(struct reader input, const struct column_rows *rows)
{
	for (uint64_t tag, previous = 0; input.left; previous = tag) {
		struct reader section = read_section(&input, &tag);
		const struct column *column = schema_find_column(rows->table, tag);

		if (tag <= previous || (column && !column_decode(column, rows, section)))
			return false;
	}
	return !input.failed;
}

static bool decode_table(struct reader input, uint64_t tag, struct chunk *chunk)
{
	if (tag == TABLE_STRINGS)
		return decode_strings(input, chunk);

	const struct table_schema *table = schema_find_table(tag);
	uint64_t count = reader_varint(&input);

	if (tag == TABLE_HEAD)
		return count == 1 &&
		       decode_columns(input,
				      &(struct column_rows){ &schema_head, (char *)chunk, 1 });
	if (!table)
		return true;
	if (count > (PAYLOAD_LIMIT - schema_weigh(chunk)) / table->row_size)
		return false;

	char *first = row_set_extend(table_rows(table, chunk), (uint32_t)count);

	chunk->failed = !first;
	return first &&
	       decode_columns(input, &(struct column_rows){ table, first, (uint32_t)count });
}

_Static_assert(TABLE_LIMIT <= 64, "a set of tables is 64 bits");

static bool decode_tables(struct reader input, uint64_t skipped, struct chunk *chunk)
{
	bool seen[TABLE_LIMIT] = { false };

	while (input.left) {
		uint64_t tag;
		struct reader section = read_section(&input, &tag);

		if (tag >= TABLE_LIMIT || skipped >> tag & 1)
			continue;
		if (seen[tag] || !decode_table(section, tag, chunk))
			return false;
		seen[tag] = true;
	}
	return !input.failed;
}

int payload_decode(const void *bytes, size_t size, uint64_t skipped, struct chunk *chunk,
		   struct hc_error *error)
{
	chunk_clear(chunk);
	if (!decode_tables(reader_make(bytes, size), skipped, chunk) || !schema_check(chunk))
		return chunk->failed ? error_memory(error)
				     : error_set(error, EBADMSG, "a chunk is malformed");
	chunk_sort(chunk);
	return 0;
}
