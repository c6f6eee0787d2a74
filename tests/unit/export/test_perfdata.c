#include <sys/mman.h>

#include "unit/scan/recording.h"

#include "chunk/merge.h"
#include "export/perfdata.h"
#include "sources/perfdata_source.h"

static int keep(const struct chunk *chunk, void *all, UNUSED struct hc_error *error)
{
	chunk_merge(all, chunk);
	return 0;
}

/* Exports the recording and reads that back as one chunk, which the recording then owns. */
static const struct chunk *round_trip(struct recording *recording, bool as_pipe)
{
	CLEANUP(coverage_free) struct coverage coverage = { 0 };
	AUTO_CLOSE int file = memfd_create("export", MFD_CLOEXEC);
	struct selection selection = everything();
	bool found = false;
	struct hc_error error;

	assert_done(scan_alone(&recording->source, &error, perfdata_export_scan, &selection, file,
			       as_pipe, &coverage, &found) == 0 &&
			    found,
		    error);

	AUTO_SOURCE struct source *source = perfdata_source_open(file, "export", NULL, &error);
	struct chunk *all = add_chunk(recording, 0, 0);

	assert_done(source && read_all(source, keep, all, &error) == 0, error);
	return all;
}

static const struct chunk_thread *thread_of(const struct chunk *chunk, uint32_t sample)
{
	return &chunk->threads.items[chunk->samples.items[sample].thread];
}

static void samples_come_back_with_their_threads_cgroups_and_offsets(UNUSED void **state)
{
	for (int as_pipe = 0; as_pipe < 2; as_pipe++) {
		RECORDING(recording);
		struct chunk *chunk = add_chunk(&recording, 0, 10);

		add_sample(chunk, .time = 1, .pid = 7, .comm = "before", .cgroup = "/a", .cpu = 3,
			   .stack = "main;work");
		add_sample(chunk, .time = 2, .pid = 7, .comm = "after", .event = "off-cpu",
			   .period = 123);

		const struct chunk *back = round_trip(&recording, as_pipe);
		const struct chunk_sample *samples = back->samples.items;
		const struct chunk_stack *leaf = &back->stacks.items[samples[0].stack];

		assert_int_equal(back->samples.count, 2);
		assert_int_equal(samples[0].time, AT(1));
		assert_int_equal(samples[0].cpu, 3);
		assert_string_equal(chunk_text(back, thread_of(back, 0)->comm), "before");
		assert_string_equal(
			chunk_text(back, back->cgroups.items[thread_of(back, 0)->cgroup].path),
			"/a");
		assert_int_equal(back->frames.items[leaf->frame].offset, 0x1f0);
		assert_int_equal(back->stacks.items[leaf->caller].frame, leaf->frame);
		assert_string_equal(chunk_text(back, thread_of(back, 1)->comm), "after");
		assert_string_equal(chunk_text(back, back->events.items[samples[1].event].name),
				    "off-cpu");
		assert_int_equal(samples[1].period, 123);
	}
}

static void a_late_sample_keeps_its_time_and_its_name(UNUSED void **state)
{
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 70);

	for (int i = 0; i < 70000; i++)
		add_sample(chunk, .time = i / 1000.0, .pid = 7, .comm = i < 69500 ? "old" : "new");
	add_sample(add_chunk(&recording, 70, 71), .time = 69.2, .pid = 7, .comm = "old",
		   .period = 1);

	const struct chunk *back = round_trip(&recording, false);

	assert_int_equal(back->samples.count, 70001);
	for (uint32_t i = 0; i < back->samples.count; i++) {
		const struct chunk_sample *sample = &back->samples.items[i];

		assert_true(sample->period != 1 || sample->time == AT(69.2));
		assert_string_equal(chunk_text(back, thread_of(back, i)->comm),
				    sample->time < AT(69.5) ? "old" : "new");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_come_back_with_their_threads_cgroups_and_offsets),
		cmocka_unit_test(a_late_sample_keeps_its_time_and_its_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
