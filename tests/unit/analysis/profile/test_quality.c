#include "unit/scan/recording.h"

#include <stdio.h>

#include "analysis/profile/quality.h"

#define QUALITY(name) CLEANUP(quality_free) struct quality name = { 0 }

static void assert_blamed(const struct quality *quality, enum defect defect, size_t rank,
			  const char *path, uint64_t count)
{
	const struct blamed_binary *blamed = &quality->defects[defect].binaries.items[rank];

	assert_true(rank < quality->defects[defect].binaries.count);
	assert_string_equal(quality_text(quality, blamed->path) ?: "?", path);
	assert_int_equal(blamed->count, count);
}

static void a_cut_stack_is_blamed_on_its_outermost_frame(void **state UNUSED)
{
	struct selection selection = everything();
	RECORDING(recording);
	QUALITY(quality);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	add_sample(chunk, .flags = CHUNK_SAMPLE_TRUNCATED);
	add_sample(chunk, .stack = "work;read!");
	add_sample(chunk, .stack = "work;read!", .flags = CHUNK_SAMPLE_TRUNCATED);
	add_sample(add_chunk(&recording, 1, 2), 1, .stack = "work",
		   .flags = CHUNK_SAMPLE_TRUNCATED);
	assert_int_equal(scan_alone(&recording.source, NULL, quality_scan, &quality, &selection),
			 0);
	assert_int_equal(quality.defects[DEFECT_TRUNCATED].count, 3);
	assert_int_equal(quality.defects[DEFECT_TRUNCATED].total, 4);
	assert_blamed(&quality, DEFECT_TRUNCATED, 0, "/bin/app", 2);
	assert_blamed(&quality, DEFECT_TRUNCATED, 1, "?", 1);
}

static void stand_ins_are_unnamed_in_each_selected_sample(void **state UNUSED)
{
	struct selection selection = everything();
	RECORDING(recording);
	QUALITY(quality);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	selection.comms = (struct patterns){ { "app" }, .count = 1 };
	add_sample(chunk, .stack = "main;libstdc++.so+0x1a;operator+;+!");
	add_sample(chunk, .stack = "main;libstdc++.so+0x1a;f<1+0x2>;+");
	add_sample(chunk, .stack = "+;+", .comm = "other");
	assert_int_equal(scan_alone(&recording.source, NULL, quality_scan, &quality, &selection),
			 0);
	assert_int_equal(quality.defects[DEFECT_UNNAMED].count, 4);
	assert_int_equal(quality.defects[DEFECT_UNNAMED].total, 8);
	assert_blamed(&quality, DEFECT_UNNAMED, 0, "/bin/app", 3);
	assert_blamed(&quality, DEFECT_UNNAMED, 1, "[kernel]", 1);
}

static void the_list_of_binaries_is_bounded_and_the_count_whole(void **state UNUSED)
{
	struct selection selection = everything();
	RECORDING(recording);
	QUALITY(quality);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	for (int i = 0; i < MOST_BLAMED_BINARIES + 9; i++) {
		char path[24];

		snprintf(path, sizeof(path), "/%d", i);

		uint32_t binary = chunk_add(chunk, binaries, .path = chunk_add_string(chunk, path));

		chunk_add(chunk, samples, .time = AT(0),
			  .stack = chunk_add(chunk, stacks,
					     .frame = chunk_add(chunk, frames, .binary = binary)));
	}
	assert_int_equal(scan_alone(&recording.source, NULL, quality_scan, &quality, &selection),
			 0);
	assert_int_equal(quality.defects[DEFECT_UNNAMED].count, MOST_BLAMED_BINARIES + 9);
	assert_int_equal(quality.defects[DEFECT_UNNAMED].binaries.count, MOST_BLAMED_BINARIES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_stack_is_blamed_on_its_outermost_frame),
		cmocka_unit_test(stand_ins_are_unnamed_in_each_selected_sample),
		cmocka_unit_test(the_list_of_binaries_is_bounded_and_the_count_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
