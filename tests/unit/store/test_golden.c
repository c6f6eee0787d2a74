/* Each value that a release stored in tests/golden still reads as it did then. */
#include <glob.h>

#include "chunk/schema.h"
#include "unit/store/recording.h"

#define READINGS_WRITER "columns.txt"

enum {
	COLUMN_LIMIT = 32
};

/* Of the values other than zero, in the order stored. */
struct column_sum {
	uint64_t count;
	uint64_t digest;
};

struct readings_writer {
	struct column_sum sums[TABLE_LIMIT][COLUMN_LIMIT];
};

static void add_row(struct readings_writer *writer, const struct chunk *chunk,
		    const struct table_schema *table, const void *row, uint32_t number)
{
	for (size_t index = 0; index < table->column_count; index++) {
		const struct column *column = &table->columns[index];
		struct column_sum *sum = &writer->sums[table->tag][column->tag];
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

static int add_chunk(const struct chunk *chunk, void *writer, UNUSED struct hc_error *error)
{
	add_row(writer, chunk, &schema_head, chunk, 0);
	for (const struct table_schema *table = schema_tables;
	     table < schema_tables + schema_table_count; table++) {
		const struct row_set *rows = table_rows(table, chunk);

		for (uint32_t number = table->first_row; number < rows->count; number++)
			add_row(writer, chunk, table, row_set_at(rows, number), number);
	}
	return 0;
}

static void add_files(struct readings_writer *writer)
{
	glob_t files;

	assert_int_equal(
		glob("{base/history/*,base/*/*.hindcast,*.hindcast}", GLOB_BRACE, NULL, &files), 0);
	for (size_t index = 0; index < files.gl_pathc; index++) {
		struct store *store = must_open(files.gl_pathv[index]);

		assert_int_equal(store_read(store, STORE_REQUEST(INT64_MIN, .until = INT64_MAX),
					    add_chunk, writer, NULL),
				 0);
		store_close(store);
	}
	globfree(&files);
}

static void write_readings_writer(const struct readings_writer *writer, FILE *file)
{
	for (unsigned table = 0; table < TABLE_LIMIT; table++)
		for (unsigned column = 0; column < COLUMN_LIMIT; column++) {
			const struct column_sum *sum = &writer->sums[table][column];

			if (sum->count)
				fprintf(file, "table %u column %u: %" PRIu64 " %016" PRIx64 "\n",
					table, column, sum->count, sum->digest);
		}
	fclose(file);
}

static void check_release(void)
{
	static const size_t limit = 64 * 1024;
	AUTO_FREE struct readings_writer *writer = calloc(1, sizeof(*writer));
	AUTO_FREE char *found = calloc(1, limit);
	AUTO_BUFFER struct buffer promised = { 0 };
	struct hc_error error;

	add_files(writer);
	write_readings_writer(writer, fmemopen(found, limit, "w"));
	if (getenv("HINDCAST_EXTEND_BASELINE") && access(READINGS_WRITER, F_OK) < 0)
		write_readings_writer(writer, fopen(READINGS_WRITER, "w"));
	assert_done(file_read(AT_FDCWD, READINGS_WRITER, limit, &promised, &error) == 0, error);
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

static void check_tags(const struct table_schema *table, const void *row, size_t count,
		       size_t bytes)
{
	size_t found_bytes = 0;

	assert_int_equal(table->column_count, count);
	for (size_t index = 0; index < count; index++) {
		assert_int_equal(column_get(&table->columns[index], row),
				 table->columns[index].tag);
		found_bytes += table->columns[index].width;
	}
	assert_int_equal(found_bytes, bytes);
}

/* A table, the count and bytes of its columns, and a row in which each member holds its tag. */
#define CHECK_TAGS(tag, rows, count, bytes, ...)                                              \
	(assert_int_equal(schema_find_table(tag)->offset, offsetof(struct chunk, rows)),      \
	 check_tags(schema_find_table(tag),                                                   \
		    &(__typeof__(*((struct chunk *)NULL)->rows.items)){ __VA_ARGS__ }, count, \
		    bytes))

/*
 * The writer goes by tag, so it cannot see two members change places. Nor has any recording a value
 * in every column. These are the tables of docs/internals/store.md: add to them, and change
 * nothing.
 */
static void every_tag_keeps_its_member(void **state UNUSED)
{
	check_tags(&schema_head,
		   &(struct chunk){ .since = 1,
				    .until = 2,
				    .clock_offset = 3,
				    .host = 4,
				    .boot_id = 5,
				    .scope = 6,
				    .flags = 7 },
		   7, 40);
	CHECK_TAGS(3, events, 3, 16, .name = 1, .flags = 2, .base_period = 3);
	CHECK_TAGS(4, binaries, 5, 24, .path = 1, .build_id = 2, .kind = 3, .flags = 4, .bias = 5);
	CHECK_TAGS(5, frames, 5, 24, .offset = 1, .binary = 2, .symbol = 3, .file = 4, .line = 5);
	CHECK_TAGS(6, stacks, 2, 8, .caller = 1, .frame = 2);
	CHECK_TAGS(7, cgroups, 7, 32, .id = 1, .hierarchy = 2, .path = 3, .container_id = 4,
		   .container = 5, .pod = 6, .unit = 7);
	CHECK_TAGS(8, threads, 6, 24, .pid = 1, .tid = 2, .comm = 3, .process = 4, .cgroup = 5,
		   .flags = 6);
	CHECK_TAGS(9, tasks, 7, 36, .start = 1, .pid = 2, .tid = 3, .end = 4, .ppid = 5,
		   .cgroup = 6, .flags = 7);
	CHECK_TAGS(10, names, 4, 20, .time = 1, .task = 2, .name = 3, .exec = 4);
	CHECK_TAGS(11, samples, 9, 40, .cpu = 1, .time = 2, .period = 3, .event = 4, .thread = 5,
		   .stack = 6, .flags = 7, .values = 8, .repeats = 9);
	CHECK_TAGS(12, losses, 5, 32, .since = 1, .until = 2, .count = 3, .kind = 4, .cgroup = 5);
	CHECK_TAGS(13, measures, 3, 12, .name = 1, .unit = 2, .flags = 3);
	CHECK_TAGS(14, series, 6, 32, .since = 1, .measure = 2, .cgroup = 3, .pid = 4, .domain = 5,
		   .until = 6);
	CHECK_TAGS(15, readings, 6, 40, .series = 1, .since = 2, .until = 3, .value = 4, .flags = 5,
		   .peak = 6);
	CHECK_TAGS(17, marks, 5, 24, .time = 1, .trigger = 2, .cgroup = 3, .reason = 4,
		   .snapshot = 5);
	CHECK_TAGS(19, wait_periods, 3, 24, .since = 1, .until = 2, .threshold_us = 3);
	CHECK_TAGS(20, thread_times, 22, 120, .period = 1, .thread = 2, .on_cpu_us = 3,
		   .cpu_wait_us = 4, .throttled_us = 5, .brief_us = 6, .longest_age_us = 7,
		   .longest_us = 8, .longest_flags = 9,
		   .cpu_waits = { 10, 11, 12, 13, 14, 15, 16, 17, 18, 19 }, .unexplained_us = 20,
		   .longest_tid = 21, .busy_cpu_wait_us = 22);
	CHECK_TAGS(21, contenders, 4, 20, .period = 1, .thread = 2, .holder = 3, .us = 4);
	CHECK_TAGS(22, wait_sums, 11, 60, .period = 1, .thread = 2, .stack = 3, .waker = 4,
		   .flags = 5, .count = 6, .us = 7, .longest_age_us = 8, .longest_us = 9,
		   .earlier_us = 10, .longest_tid = 11);
	CHECK_TAGS(23, wait_spans, 8, 44, .start = 1, .thread = 2, .stack = 3, .flags = 4,
		   .waker = 5, .end_flags = 6, .length_us = 7, .summed_us = 8);
	CHECK_TAGS(25, fields, 2, 8, .name = 1, .kind = 2);
	CHECK_TAGS(26, values, 5, 24, .field = 1, .number = 2, .previous = 3, .text = 4,
		   .thread = 5);
	assert_int_equal(schema_table_count, 21);
}

#define KINDS(...) check_numbers((int[]){ __VA_ARGS__ }, LENGTH(((int[]){ __VA_ARGS__ })), false)
#define FLAGS(...) check_numbers((int[]){ __VA_ARGS__ }, LENGTH(((int[]){ __VA_ARGS__ })), true)

/* Kinds count from 0, and flags from the lowest bit. */
static void check_numbers(const int *numbers, size_t count, bool are_flags)
{
	for (size_t index = 0; index < count; index++)
		assert_int_equal(numbers[index], are_flags ? 1U << index : index);
}

static void every_stored_number_keeps_its_meaning(void **state UNUSED)
{
	static const int bounds_us[] = { 16, 64, 250, 1000, 4000, 16000, 64000, 250000, 1000000 };

	assert_memory_equal(((int[]){ WAIT_CLASS_BOUNDS_US }), bounds_us, sizeof(bounds_us));
	FLAGS(CHUNK_CHECKPOINT, CHUNK_SUMMARY, CHUNK_MINUTES, CHUNK_HOURS);
	FLAGS(CHUNK_EVENT_NANOSECONDS);
	KINDS(CHUNK_BINARY_FILE, CHUNK_BINARY_KERNEL, CHUNK_BINARY_ANONYMOUS);
	FLAGS(CHUNK_BINARY_HAS_BIAS, CHUNK_BINARY_INLINED, CHUNK_BINARY_READ, CHUNK_BINARY_LATE,
	      CHUNK_BINARY_UNREAD, CHUNK_BINARY_UNLISTED);
	FLAGS(CHUNK_THREAD_COMM_UNKNOWN, CHUNK_THREAD_PROCESS_UNKNOWN, CHUNK_THREAD_AND_BELOW);
	FLAGS(CHUNK_TASK_ROUGH_START, CHUNK_TASK_ROUGH_END);
	FLAGS(CHUNK_SAMPLE_TRUNCATED);
	KINDS(CHUNK_CUT_UNKNOWN, CHUNK_CUT_DEPTH, CHUNK_CUT_CHAIN_DEPTH, CHUNK_CUT_NO_RULE,
	      CHUNK_CUT_NO_FRAME_POINTER, CHUNK_CUT_BROKEN_CHAIN, CHUNK_CUT_SHORT_COPY,
	      CHUNK_CUT_EMPTY_COPY, CHUNK_CUT_BAD_FRAME);
	assert_int_equal(chunk_cut_flags(CHUNK_CUT_BAD_FRAME), 17);
	KINDS(CHUNK_UNIT_COUNT, CHUNK_UNIT_NANOSECONDS, CHUNK_UNIT_BYTES);
	FLAGS(CHUNK_MEASURE_LEVEL, CHUNK_MEASURE_INCLUSIVE, CHUNK_MEASURE_WHOLE);
	FLAGS(CHUNK_READING_SCALED, CHUNK_READING_MISSING);
	FLAGS(CHUNK_WAIT_IO, CHUNK_WAIT_CONDITION, CHUNK_WAIT_TRUNCATED, CHUNK_WAIT_INTERRUPT,
	      CHUNK_WAIT_ROUGH_START, CHUNK_WAIT_THROTTLED, CHUNK_WAIT_UNFINISHED);
	KINDS(CHUNK_FIELD_UNSIGNED, CHUNK_FIELD_SIGNED, CHUNK_FIELD_HEXADECIMAL, CHUNK_FIELD_TEXT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_column_of_every_release_reads_whole),
		cmocka_unit_test(every_tag_keeps_its_member),
		cmocka_unit_test(every_stored_number_keeps_its_meaning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
