/* Each value that a release stored in tests/golden still reads as it did then. */
#include <glob.h>

#include "recording.h"
#include "store/schema.h"

#define LEDGER "columns.txt"

enum {
	COLUMN_LIMIT = 32
};

/* Of the values other than zero, in the order stored. */
struct column_sum {
	uint64_t count;
	uint64_t digest;
};

struct ledger {
	struct column_sum sums[TABLE_LIMIT][COLUMN_LIMIT];
};

static void add_row(struct ledger *ledger, const struct chunk *chunk, const struct table *table,
		    const void *row, uint32_t number)
{
	for (size_t index = 0; index < table->column_count; index++) {
		const struct column *column = &table->columns[index];
		struct column_sum *sum = &ledger->sums[table->tag][column->tag];
		uint64_t value = column_get(column, row);

		assert_in_range(column->tag, 1, COLUMN_LIMIT - 1);
		if (value == 0)
			continue;
		sum->count++;
		sum->digest =
			column->refers_to == TABLE_STRINGS
				? digest_text(chunk, (chunk_string)value, sum->digest + number)
				: XXH64(&value, sizeof(value), sum->digest + number);
	}
}

static int add_chunk(const struct chunk *chunk, void *ledger, UNUSED struct hc_error *error)
{
	add_row(ledger, chunk, &schema_head, chunk, 0);
	for (const struct table *table = schema_tables; table < schema_tables + schema_table_count;
	     table++) {
		const struct row_set *rows = table_rows(table, chunk);

		for (uint32_t number = table->first_row; number < rows->count; number++)
			add_row(ledger, chunk, table, row_set_at(rows, number), number);
	}
	return 0;
}

static void add_files(struct ledger *ledger)
{
	glob_t files;

	assert_int_equal(
		glob("{base/history/*,base/*/*.hindcast,*.hindcast}", GLOB_BRACE, NULL, &files), 0);
	for (size_t index = 0; index < files.gl_pathc; index++) {
		struct store *store = must_open(files.gl_pathv[index]);

		assert_int_equal(
			store_read(store, INT64_MIN, INT64_MAX, 0, add_chunk, ledger, NULL), 0);
		store_close(store);
	}
	globfree(&files);
}

static void write_ledger(const struct ledger *ledger, FILE *file)
{
	for (unsigned table = 0; table < TABLE_LIMIT; table++)
		for (unsigned column = 0; column < COLUMN_LIMIT; column++) {
			const struct column_sum *sum = &ledger->sums[table][column];

			if (sum->count)
				fprintf(file, "table %u column %u: %" PRIu64 " %016" PRIx64 "\n",
					table, column, sum->count, sum->digest);
		}
	fclose(file);
}

static void check_release(void)
{
	static const size_t limit = 64 * 1024;
	AUTO_FREE struct ledger *ledger = calloc(1, sizeof(*ledger));
	AUTO_FREE char *found = calloc(1, limit);
	AUTO_BUFFER struct buffer promised = { 0 };
	struct hc_error error;

	add_files(ledger);
	write_ledger(ledger, fmemopen(found, limit, "w"));
	if (getenv("HINDCAST_EXTEND_BASELINE") && access(LEDGER, F_OK) < 0)
		write_ledger(ledger, fopen(LEDGER, "w"));
	assert_done(file_read(AT_FDCWD, LEDGER, limit, &promised, &error) == 0, error);
	assert_string_equal(found, buffer_text(&promised));
}

static void every_column_of_every_release_reads_whole(void **state UNUSED)
{
	glob_t releases;

	assert_int_equal(glob(GOLDEN_DIRECTORY "/*/base/..", 0, NULL, &releases), 0);
	for (size_t index = 0; index < releases.gl_pathc; index++) {
		assert_int_equal(chdir(releases.gl_pathv[index]), 0);
		check_release();
	}
	globfree(&releases);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_column_of_every_release_reads_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
