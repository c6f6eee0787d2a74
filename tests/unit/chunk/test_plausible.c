#include "unit/store/recording.h"

#include "chunk/plausible.h"
#include "store/block.h"
#include "store/catalog.h"

/* What a reader makes of a sound second with the chunk after it, under true checksums. */
static struct tally read_back(struct chunk *chunk)
{
	AUTO_CHUNK struct chunk *sound = make_second(0, 1, 1);
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct segment_header segment = segment_header_make(0);
	struct block_header header;

	buffer_put(&bytes, &segment, sizeof(segment));
	assert_int_equal(block_pack(sound, BLOCK_QUICK, &bytes, &header, NULL), 0);
	assert_int_equal(block_pack(chunk, BLOCK_QUICK, &bytes, &header, NULL), 0);
	scratch_write("file", bytes.data, bytes.size);
	return tally_all("file");
}

static void assert_costs_its_block(struct chunk *chunk)
{
	struct tally tally = read_back(chunk);

	assert_int_equal(tally.samples, 1);
	assert_int_equal(tally.damaged, 1);
	chunk_free(chunk);
}

static void a_time_that_could_overflow_costs_its_block(UNUSED void **state)
{
	static const int64_t times[] = { LATEST_TIME + 1, INT64_MAX, INT64_MIN };

	for (size_t i = 0; i < LENGTH(times); i++) {
		struct chunk *chunk = make_second(1, 1, 1);

		chunk->until = times[i];
		assert_costs_its_block(chunk);
		chunk = make_second(1, 1, 1);
		chunk->samples.items[0].time = times[i];
		assert_costs_its_block(chunk);
		chunk = make_second(1, 1, 1);
		chunk_add(chunk, tasks, .start = times[i], .pid = 1, .tid = 1);
		assert_costs_its_block(chunk);
	}
}

static void a_wait_of_centuries_costs_its_block(UNUSED void **state)
{
	struct chunk *chunk = make_second(1, 1, 1);

	chunk_add(chunk, wait_spans, .start = at(1), .thread = 1, .length_us = UINT64_MAX / 1000);
	assert_costs_its_block(chunk);
}

static void a_task_may_have_started_before_1970(UNUSED void **state)
{
	AUTO_CHUNK struct chunk *chunk = make_second(1, 1, 1);

	chunk_add(chunk, tasks, .start = -HOUR, .pid = 1, .tid = 1);
	assert_int_equal(read_back(chunk).samples, 2);
}

static void a_list_of_values_is_bounded(UNUSED void **state)
{
	AUTO_CHUNK struct chunk *chunk = make_second(1, 1, 1);
	struct hc_error error;
	uint32_t field = chunk_add(chunk, fields, .name = chunk_add_string(chunk, "pid"));
	uint32_t last = 0;

	for (int i = 0; i < PLAUSIBLE_VALUES; i++)
		last = chunk_add(chunk, values, .previous = last, .field = field);
	assert_int_equal(read_back(chunk).samples, 2);
	chunk_add(chunk, values, .previous = last, .field = field);
	assert_int_equal(chunk_check_plausible(chunk, &error), -1);
	assert_contains(error.message, "more than 256 fields");
}

static void a_file_named_for_an_absurd_time_is_no_segment(UNUSED void **state)
{
	catalog segments = { 0 };
	AUTO_CLOSE int directory = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	scratch_write("0000000001_1_2_0_0.segment", "", 0);
	scratch_write("0000000002_2_9223372036854775807_0_0.segment", "", 0);
	assert_int_equal(catalog_read(&segments, directory, ".", NULL), 0);
	assert_int_equal(segments.count, 1);
	array_free(&segments);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_time_that_could_overflow_costs_its_block),
		scratch_test(a_wait_of_centuries_costs_its_block),
		scratch_test(a_task_may_have_started_before_1970),
		scratch_test(a_list_of_values_is_bounded),
		scratch_test(a_file_named_for_an_absurd_time_is_no_segment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
