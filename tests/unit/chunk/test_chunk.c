#include "unit/store/recording.h"

#include "chunk/merge.h"
#include "chunk/schema.h"
#include "store/payload.h"

#define AUTO_PAYLOAD CLEANUP(payload_free)

static uint64_t awkward_number(uint64_t *seed)
{
	static const uint64_t edges[] = { 0, 1, INT64_MAX, (uint64_t)INT64_MIN, UINT64_MAX };

	if (random_below(seed, 2))
		return edges[random_below(seed, LENGTH(edges))];
	return random_below(seed, UINT32_MAX) << random_below(seed, 40);
}

static void fill_table(struct chunk *chunk, const struct table_schema *table, uint64_t *seed)
{
	struct row_set *set = table_rows(table, chunk);

	for (uint64_t left = random_below(seed, 1 << random_below(seed, 10)); left; left--) {
		void *row = row_set_extend(set, 1);

		for (size_t index = 0; index < table->column_count; index++) {
			const struct column *column = &table->columns[index];
			const struct table_schema *target = schema_find_table(column->refers_to);
			uint32_t limit =
				target ? table_rows(target, chunk)->count - (target == table)
				       : string_pool_count(&chunk->strings);

			column_set(column, row,
				   column->refers_to ? random_below(seed, limit)
						     : awkward_number(seed));
		}
	}
}

static void any_values_survive_encoding(UNUSED void **state)
{
	AUTO_CHUNK struct chunk *decoded = chunk_new();

	for (uint64_t round = 0, seed = 1; round < 200; round++) {
		AUTO_CHUNK struct chunk *chunk = chunk_new();
		AUTO_PAYLOAD struct payload payload = { 0 };
		struct hc_error error;

		chunk->clock_offset = (int64_t)awkward_number(&seed);
		chunk->scope = numbered(chunk, "\xff\n", round);
		for (size_t index = 0; index < schema_table_count; index++)
			fill_table(chunk, &schema_tables[index], &seed);
		chunk_sort(chunk);
		assert_done(payload_encode(&payload, chunk, &error) == 0, error);
		assert_done(payload_decode(payload.bytes.data, payload.bytes.size, 0, decoded,
					   &error) == 0,
			    error);
		assert_int_equal(decoded->clock_offset, chunk->clock_offset);
		assert_string_equal(chunk_text(decoded, decoded->scope),
				    chunk_text(chunk, chunk->scope));
		for (size_t index = 0; index < schema_table_count; index++) {
			const struct row_set *before = table_rows(&schema_tables[index], chunk);
			const struct row_set *after = table_rows(&schema_tables[index], decoded);

			assert_int_equal(after->count, before->count);
			assert_memory_equal(after->rows, before->rows,
					    before->count * before->row_size);
		}
	}
}

/* A field added to a row and not to the schema would be dropped without a word. */
static void the_schema_covers_every_field(UNUSED void **state)
{
	for (size_t index = 0; index < schema_table_count; index++) {
		const struct table_schema *table = &schema_tables[index];
		size_t covered = 0;

		for (size_t column = 0; column < table->column_count; column++)
			covered += table->columns[column].width;
		assert_true(covered == table->row_size || roundup(covered, 8) == table->row_size);
	}
}

static int decode(const char *bytes, size_t size, struct chunk *chunk)
{
	struct hc_error error;

	return payload_decode(bytes, size, 0, chunk, &error) < 0 ? error.code : 0;
}

#define DECODE(literal, chunk) decode(literal, sizeof(literal) - 1, chunk)

static void unknown_parts_are_skipped_and_missing_ones_are_zero(UNUSED void **state)
{
	AUTO_CHUNK struct chunk *chunk = chunk_new();

	/* Table 99; then one loss, with a count of 7 and a column 50. */
	assert_int_equal(DECODE("\x63\2\0\0\0?!"
				"\x0c\x0e\0\0\0\1"
				"\3\2\0\0\0\0\7"
				"\x32\1\0\0\0?",
				chunk),
			 0);
	assert_int_equal(chunk->losses.count, 1);
	assert_int_equal(chunk->losses.items[0].count, 7);
	assert_int_equal(chunk->losses.items[0].since, 0);
}

static void bad_references_and_counts_are_refused(UNUSED void **state)
{
	AUTO_CHUNK struct chunk *chunk = chunk_new();

	/* A stack called by the root, then by itself. */
	assert_int_equal(DECODE("\6\x08\0\0\0\1\1\2\0\0\0\0\0", chunk), 0);
	assert_int_equal(DECODE("\6\x08\0\0\0\1\1\2\0\0\0\0\1", chunk), EBADMSG);
	/* A loss whose kind is a string that is there, then one that is not. */
	assert_int_equal(DECODE("\1\2\0\0\0a\0\x0c\x08\0\0\0\1\4\2\0\0\0\0\1", chunk), 0);
	assert_int_equal(DECODE("\1\2\0\0\0a\0\x0c\x08\0\0\0\1\4\2\0\0\0\0\2", chunk), EBADMSG);
	/* 127 samples in no bytes, then 268 million. */
	assert_int_equal(DECODE("\x0b\1\0\0\0\x7f", chunk), 0);
	assert_int_equal(DECODE("\x0b\4\0\0\0\xff\xff\xff\x7f", chunk), EBADMSG);
}

static void mangled_bytes_are_refused_or_safe_to_use(UNUSED void **state)
{
	AUTO_CHUNK struct chunk *part = make_second(0, 2, 3);
	AUTO_PAYLOAD struct payload payload = { 0 };
	size_t refused = 0;

	assert_int_equal(payload_encode(&payload, part, NULL), 0);
	for (size_t bit = 0; bit < payload.bytes.size * 8; bit++) {
		AUTO_CHUNK struct chunk *merged = chunk_new();

		payload.bytes.data[bit / 8] ^= (char)(1 << bit % 8);
		if (decode(payload.bytes.data, payload.bytes.size, part) == 0) {
			chunk_merge(merged, part);
			tally_chunk(merged, &(struct tally){ 0 }, NULL);
			assert_true(schema_check(merged));
		} else {
			refused++;
		}
		payload.bytes.data[bit / 8] ^= (char)(1 << bit % 8);
	}
	assert_true(refused > 0);
}

static void merging_keeps_every_sample_and_each_name_once(UNUSED void **state)
{
	AUTO_CHUNK struct chunk *merged = chunk_new();
	struct tally apart = { 0 }, together = { 0 };

	for (int second = 0; second < 5; second++) {
		AUTO_CHUNK struct chunk *part = make_second(second, 2, 99);

		chunk_add(part, losses, .count = 1);
		tally_chunk(part, &apart, NULL);
		chunk_merge(merged, part);
	}
	tally_chunk(merged, &together, NULL);
	assert_int_equal(together.digest, apart.digest);
	assert_int_equal(merged->losses.count, 5);
	assert_int_equal(merged->threads.count, 1 + 8);
	assert_int_equal(merged->since, at(0));
	assert_int_equal(merged->until, at(5));
	assert_string_equal(chunk_text(merged, merged->host), "host");
}

static void merge_task(struct chunk *merged, struct chunk_task task)
{
	AUTO_CHUNK struct chunk *later = chunk_new();

	chunk_add(later, names, .time = 5, .task = chunk_add_row(later, &later->tasks.set, &task),
		  .name = chunk_add_string(later, "sh"));
	chunk_merge(merged, later);
}

static void later_rows_add_to_a_task(UNUSED void **state)
{
	AUTO_CHUNK struct chunk *merged = chunk_new();

	merge_task(merged, (struct chunk_task){ 5, 9, 9, .ppid = 1 });
	merge_task(merged, (struct chunk_task){ 5, 9, 9, .end = 8, .flags = CHUNK_TASK_ROUGH_END });
	merge_task(merged, (struct chunk_task){ 5, 9, 9, .flags = CHUNK_TASK_ROUGH_START });
	assert_int_equal(merged->tasks.items[1].flags, CHUNK_TASK_ROUGH_END);
	merge_task(merged, (struct chunk_task){ 5, 9, 9, .end = 7 });
	assert_int_equal(merged->tasks.count, 2);
	assert_int_equal(merged->names.count, 1);
	assert_int_equal(merged->tasks.items[1].ppid, 1);
	assert_int_equal(merged->tasks.items[1].end, 7);
	assert_int_equal(merged->tasks.items[1].flags, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_values_survive_encoding),
		cmocka_unit_test(the_schema_covers_every_field),
		cmocka_unit_test(unknown_parts_are_skipped_and_missing_ones_are_zero),
		cmocka_unit_test(bad_references_and_counts_are_refused),
		cmocka_unit_test(mangled_bytes_are_refused_or_safe_to_use),
		cmocka_unit_test(merging_keeps_every_sample_and_each_name_once),
		cmocka_unit_test(later_rows_add_to_a_task),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
