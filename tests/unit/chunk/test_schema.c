/*
 * Two tables that the program lacks, an occurrence and a histogram, get by with their rows in the
 * schema. This file's list of tables takes the place of the program's when it is linked, and the
 * new ones are kept where two tables of waits would be.
 */
#include "unit/store/recording.h"

#include "chunk/merge.h"
#include "chunk/plausible.h"
#include "store/payload.h"
#include "store/summary.h"

#define schema_tables stored_tables
#define schema_table_count stored_table_count
extern const struct table_schema stored_tables[];
extern const size_t stored_table_count;
#include "chunk/schema_tables.c" /* NOLINT(bugprone-suspicious-include) */
#undef schema_tables
#undef schema_table_count

struct occurrence {
	int64_t time;
	chunk_string kind;
	uint32_t thread;
	uint32_t cgroup;
	uint32_t stack;
};

struct bucket {
	uint32_t period;
	uint32_t cgroup;
	uint64_t below_us;
	uint64_t count;
};

static const struct column occurrences[] = {
	{ 1, FIELD(occurrence, time), CODING_DELTA, .unit = UNIT_TIME, .role = ROLE_TIME },
	{ 2, FIELD(occurrence, kind), .refers_to = TABLE_STRINGS },
	{ 3, FIELD(occurrence, thread), .refers_to = TABLE_THREADS, .role = ROLE_THREAD },
	{ 4, FIELD(occurrence, cgroup), .refers_to = TABLE_CGROUPS, .role = ROLE_CGROUP },
	{ 5, FIELD(occurrence, stack), .refers_to = TABLE_STACKS },
};

static const struct column buckets[] = {
	{ 1, FIELD(bucket, period), .refers_to = TABLE_WAIT_PERIODS, .role = ROLE_PERIOD },
	{ 2, FIELD(bucket, cgroup), .refers_to = TABLE_CGROUPS, .role = ROLE_CGROUP },
	{ 3, FIELD(bucket, below_us), .unit = UNIT_MICROSECONDS },
	{ 4, FIELD(bucket, count), .unit = UNIT_COUNT },
};

enum {
	OCCURRENCES = 16,
	BUCKETS = 18,
};

const struct table_schema schema_tables[] = {
	{ TABLE_EVENTS, KEYED(events, base_period), .first_row = 1 },
	{ TABLE_BINARIES, KEYED(binaries, bias), .first_row = 1 },
	{ TABLE_FRAMES, KEYED(frames, line), .first_row = 1 },
	{ TABLE_STACKS, KEYED(stacks, frame), .first_row = 1 },
	{ TABLE_CGROUPS, KEYED(cgroups, path), .first_row = 1 },
	{ TABLE_THREADS, KEYED(threads, flags), .first_row = 1 },
	{ TABLE_FIELDS, KEYED(fields, kind), .first_row = 1 },
	{ TABLE_VALUES, KEYED(values, thread), .first_row = 1 },
	{ TABLE_SAMPLES, ROWS(samples), .in_summary = SUMMARY_ADDS_UP },
	{ TABLE_WAIT_PERIODS, KEYED(wait_periods, threshold_us), .first_row = 1 },
	{ (enum table_tag)OCCURRENCES, "occurrences", offsetof(struct chunk, contenders),
	  sizeof(struct occurrence), .columns = occurrences, LENGTH(occurrences), SUMMARY_KEEPS },
	{ (enum table_tag)BUCKETS, "buckets", offsetof(struct chunk, wait_sums),
	  sizeof(struct bucket), .columns = buckets, LENGTH(buckets) },
};

const size_t schema_table_count = LENGTH(schema_tables);

static uint32_t add_cgroup(struct chunk *chunk, const char *path)
{
	return chunk_add(chunk, cgroups, .path = chunk_add_string(chunk, path));
}

/* In its second, thread 101 crashes, /db gets a new limit, and /db and /web have a bucket each. */
static struct chunk *make_incident(int64_t second)
{
	struct chunk *chunk = make_second(second, 1, 3);
	uint64_t seed = 7;
	uint32_t period = chunk_add(chunk, wait_periods, at(second), .until = at(second + 1));
	uint32_t database = add_cgroup(chunk, "/db");
	struct occurrence crash = { at(second) + 1, chunk_add_string(chunk, "crash"),
				    add_thread(chunk, 101), .stack = add_stack(chunk, &seed) };
	struct occurrence limit = { at(second) + 2, chunk_add_string(chunk, "limit"),
				    .cgroup = database };

	chunk_add_row(chunk, &chunk->contenders.set, &crash);
	chunk_add_row(chunk, &chunk->contenders.set, &limit);
	chunk_add_row(chunk, &chunk->wait_sums.set, &(struct bucket){ period, database, 64, 5 });
	chunk_add_row(chunk, &chunk->wait_sums.set,
		      &(struct bucket){ period, add_cgroup(chunk, "/web"), 250, 9 });
	chunk_sort(chunk);
	return chunk;
}

static const char *path_of(const struct chunk *chunk, uint32_t cgroup)
{
	return chunk_text(chunk, chunk->cgroups.items[cgroup].path);
}

static void assert_holds(const struct chunk *chunk, const char *expected)
{
	AUTO_BUFFER struct buffer text = { 0 };

	assert_true(schema_check(chunk));
	for (uint32_t row = 0; row < chunk->contenders.count; row++) {
		const struct occurrence *it = row_set_at(&chunk->contenders.set, row);
		int depth = 0;

		for (uint32_t stack = it->stack; stack; stack = chunk->stacks.items[stack].caller)
			depth++;
		buffer_printf(&text, "%" PRId64 " %s %d%s %d; ", (it->time - EPOCH) / SECOND,
			      chunk_text(chunk, it->kind), chunk->threads.items[it->thread].tid,
			      path_of(chunk, it->cgroup), depth);
	}
	for (uint32_t row = 0; row < chunk->wait_sums.count; row++) {
		const struct bucket *it = row_set_at(&chunk->wait_sums.set, row);

		buffer_printf(&text, "%" PRId64 " %s %" PRIu64 "<%" PRIu64 "; ",
			      (chunk->wait_periods.items[it->period].since - EPOCH) / SECOND,
			      path_of(chunk, it->cgroup), it->count, it->below_us);
	}
	assert_string_equal(buffer_text(&text), expected);
}

static struct chunk *merge_two_seconds(void)
{
	AUTO_CHUNK struct chunk *later = make_incident(2);
	struct chunk *merged = make_incident(1);

	chunk_merge(merged, later);
	return merged;
}

static void new_tables_are_merged_and_encoded(UNUSED void **state)
{
	AUTO_CHUNK struct chunk *merged = merge_two_seconds();
	AUTO_CHUNK struct chunk *decoded = chunk_new();
	CLEANUP(payload_free) struct payload payload = { 0 };

	assert_int_equal(payload_encode(&payload, merged, NULL), 0);
	assert_int_equal(payload_decode(payload.bytes.data, payload.bytes.size, 0, decoded, NULL),
			 0);
	assert_holds(decoded, "1 crash 101 9; 1 limit 0/db 0; 2 crash 101 9; 2 limit 0/db 0; "
			      "1 /db 5<64; 1 /web 9<250; 2 /db 5<64; 2 /web 9<250; ");
}

static void assert_selects(int64_t second, int32_t tid, const char *path, const char *expected)
{
	AUTO_CHUNK struct chunk *merged = merge_two_seconds();
	AUTO_CHUNK struct chunk *copy = chunk_new();
	bool wanted_threads[32] = { false };
	bool wanted_cgroups[32] = { false };

	wanted_threads[add_thread(merged, tid)] = true;
	wanted_cgroups[add_cgroup(merged, path)] = true;
	chunk_merge_selected(
		copy, merged,
		&(struct row_filter){ at(second), at(second + 1), wanted_threads, wanted_cgroups },
		TABLE_BIT(TABLE_SAMPLES));
	assert_int_equal(copy->samples.count, 0);
	assert_holds(copy, expected);
}

static void new_tables_are_selected_by_time_thread_and_cgroup(UNUSED void **state)
{
	assert_selects(1, 101, "/web", "1 crash 101 9; 1 /web 9<250; ");
	assert_selects(2, 102, "/db", "2 limit 0/db 0; 2 /db 5<64; ");
	assert_selects(3, 101, "/db", "");
}

static int check_summary(const struct chunk *sums, void *calls, UNUSED struct hc_error *error)
{
	assert_holds(sums, "1 crash 101 9; 1 limit 0/db 0; 2 crash 101 9; 2 limit 0/db 0; ");
	array_for_each(sample, &sums->samples) {
		assert_int_equal(sums->threads.items[sample->thread].tid, -1);
		assert_int_equal(sums->stacks.items[sample->stack].caller, 0);
	}
	++*(int *)calls;
	return 0;
}

static void a_summary_keeps_whole_what_the_schema_says(UNUSED void **state)
{
	AUTO_CHUNK struct chunk *merged = merge_two_seconds();
	int calls = 0;
	struct summary *summary = summary_new(MINUTE, check_summary, &calls);

	assert_int_equal(summary_add(merged, summary, NULL), 0);
	assert_int_equal(summary_flush(summary, NULL), 0);
	assert_int_equal(calls, 1);
	summary_free(summary);
}

static void new_columns_are_bounded_by_their_units(UNUSED void **state)
{
	AUTO_CHUNK struct chunk *chunk = make_incident(1);
	struct occurrence *crash = row_set_at(&chunk->contenders.set, 0);
	struct bucket *bucket = row_set_at(&chunk->wait_sums.set, 0);

	assert_int_equal(chunk_check_plausible(chunk, NULL), 0);
	crash->time = INT64_MIN;
	assert_int_equal(chunk_check_plausible(chunk, NULL), -1);
	crash->time = at(1);
	bucket->below_us = UINT64_MAX;
	assert_int_equal(chunk_check_plausible(chunk, NULL), -1);
}

static void stored_columns_have_names_and_roles_that_fit(UNUSED void **state)
{
	for (size_t index = 0; index < stored_table_count; index++) {
		const struct table_schema *table = &stored_tables[index];

		table_for_each(column, table) {
			assert_int_equal(
				strspn(column->name, "abcdefghijklmnopqrstuvwxyz_0123456789"),
				strlen(column->name));
			for (const struct column *other = table->columns; other < column; other++) {
				assert_string_not_equal(other->name, column->name);
				assert_true(!column->role || other->role != column->role);
			}
			if (column->unit == UNIT_TIME)
				assert_true(column->is_signed && column->width == sizeof(int64_t));
			if (column->role >= ROLE_TIME && column->role <= ROLE_UNTIL)
				assert_int_equal(column->unit, UNIT_TIME);
			if (column->role == ROLE_THREAD)
				assert_int_equal(column->refers_to, TABLE_THREADS);
			if (column->role == ROLE_CGROUP)
				assert_int_equal(column->refers_to, TABLE_CGROUPS);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(new_tables_are_merged_and_encoded),
		cmocka_unit_test(new_tables_are_selected_by_time_thread_and_cgroup),
		cmocka_unit_test(a_summary_keeps_whole_what_the_schema_says),
		cmocka_unit_test(new_columns_are_bounded_by_their_units),
		cmocka_unit_test(stored_columns_have_names_and_roles_that_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
