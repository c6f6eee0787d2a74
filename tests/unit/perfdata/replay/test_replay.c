#include <sys/utsname.h>

#include "unit/perfdata/pipe_form.h"

#include "base/clock.h"
#include "chunk/merge.h"
#include "chunk/plausible.h"
#include "perfdata/replay/replay.h"
#include "symbols/kernel/kallsyms.h"

#define WALL (1798192800 * SECOND)
#define FAR_TEXT UINT64_C(0xffffffff10000000)

struct played {
	struct chunk *chunk; /* all of them, merged */
	struct string_pool warnings;
};

#define AUTO_PLAYED CLEANUP(played_free)

static void played_free(struct played *played)
{
	chunk_free(played->chunk);
	string_pool_free(&played->warnings);
}

static int keep(const struct chunk *chunk, void *all, UNUSED struct hc_error *error)
{
	chunk_merge(all, chunk);
	return 0;
}

static struct played play(const struct buffer *bytes)
{
	AUTO_PERFDATA struct perfdata *data = must_open(bytes);
	struct played played = { .chunk = chunk_new() };
	struct replay_request request = { .data = data,
					  .name = "test.data",
					  .until = INT64_MAX,
					  .visit = keep,
					  .context = played.chunk,
					  .warnings = &played.warnings };
	struct hc_error error;

	assert_done(replay_run(&request, &error) == 0, error);
	return played;
}

static bool warns(const struct played *played, const char *part)
{
	for (uint32_t i = 1; i < string_pool_count(&played->warnings); i++)
		if (strstr(string_pool_get(&played->warnings, i), part))
			return true;
	return false;
}

static uint64_t lost(const struct played *played, const char *kind)
{
	uint64_t count = 0;

	array_for_each(loss, &played->chunk->losses)
		count += strcmp(chunk_text(played->chunk, loss->kind), kind) == 0 ? loss->count : 0;
	return count;
}

static const struct chunk_frame *leaf_of(const struct chunk *chunk, uint32_t sample)
{
	return &chunk->frames.items[chunk->stacks.items[chunk->samples.items[sample].stack].frame];
}

static const char *binary_of(const struct chunk *chunk, uint32_t sample)
{
	return chunk_text(chunk, chunk->binaries.items[leaf_of(chunk, sample)->binary].path);
}

static const char *comm_of(const struct chunk *chunk, uint32_t sample)
{
	return chunk_text(chunk, chunk->threads.items[chunk->samples.items[sample].thread].comm);
}

static void put_lost_samples(struct buffer *bytes, uint64_t count, uint64_t time)
{
	size_t start = synthesis_begin(bytes, PERF_RECORD_LOST_SAMPLES, 0);

	buffer_put(bytes, (uint64_t[]){ count, 0, time, EVENT_ID }, 4 * sizeof(uint64_t));
	synthesis_end(bytes, start);
}

/* Without the mark of a made-up one. */
static void put_fork(struct buffer *bytes, const struct stamp *stamp, pid_t parent)
{
	size_t start = bytes->size;

	synthesise_fork(bytes, stamp, (struct hc_parent){ parent, parent });
	((struct perf_event_header *)(bytes->data + start))->misc = 0;
}

static void the_totals_at_the_end_add_only_what_the_kernel_had_not_told(UNUSED void **state)
{
	static const uint64_t totals[] = { 0, 103, 110 };
	static const uint64_t expected[] = { 100, 100, 107 };

	for (size_t i = 0; i < LENGTH(totals); i++) {
		AUTO_BUFFER struct buffer bytes = pipe_of(clock_attr());

		synthesise_loss(&bytes, STAMP(7, 10), 60);
		synthesise_loss(&bytes, STAMP(7, 20), 40);
		put_lost_samples(&bytes, 3, 30);
		put_lost_samples(&bytes, totals[i], 0);

		AUTO_PLAYED struct played played = play(&bytes);

		assert_int_equal(lost(&played, "lost-records"), expected[i]);
		assert_int_equal(lost(&played, "lost-samples"), 3);
	}
}

static void times_come_from_the_clock_data_or_else_end_at_the_last_write(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = pipe_of(clock_attr());
	struct buffer clock = { 0 };

	put_sample(&bytes, .time = 5 * SECOND);
	put_sample(&bytes, .time = 5 * SECOND + DAY);

	int64_t before = clock_wall();
	AUTO_PLAYED struct played guessed = play(&bytes);

	assert_in_range(guessed.chunk->samples.items[1].time, before - SECOND, clock_wall());
	assert_int_equal(
		guessed.chunk->samples.items[1].time - guessed.chunk->samples.items[0].time, DAY);
	assert_true(warns(&guessed, "no clock data"));

	buffer_put_u32(&clock, 1);
	buffer_put_u32(&clock, CLOCK_MONOTONIC);
	buffer_put_u64(&clock, WALL);
	buffer_put_u64(&clock, 2 * SECOND);
	put_feature(&bytes, FEATURE_CLOCK_DATA, &clock);

	AUTO_PLAYED struct played exact = play(&bytes);

	assert_int_equal(exact.chunk->samples.items[0].time, WALL + 3 * SECOND);
	assert_false(warns(&exact, "no clock data"));
}

static void names_hold_at_their_time_wherever_they_lie_in_the_file(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = pipe_of(clock_attr());

	for (uint64_t i = 0; i < 100000; i++)
		put_sample(&bytes, .pid = 7, .time = 10 + 2 * i);
	synthesise_comm(&bytes, STAMP(7, 180001), "renamed", false);
	synthesise_comm(&bytes, STAMP(7, 0), "found", false);

	AUTO_PLAYED struct played played = play(&bytes);

	assert_int_equal(played.chunk->samples.count, 100000);
	assert_string_equal(comm_of(played.chunk, 0), "found");
	assert_string_equal(comm_of(played.chunk, 89995), "found");
	assert_string_equal(comm_of(played.chunk, 89996), "renamed");
}

static void an_old_made_up_fork_leaves_the_childs_mappings(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = pipe_of(clock_attr());
	struct hc_mmap parent = { .start = 0x2000, .size = 0x1000, .path = "/no/parent" };
	struct hc_mmap child = {
		.start = 0x1000, .size = 0x3000, .offset = 0x500, .path = "/no/child"
	};

	synthesise_mmap(&bytes, STAMP(7, 0), &parent);
	put_fork(&bytes, STAMP(8, 0), 7);
	synthesise_mmap(&bytes, STAMP(8, 0), &child);
	put_sample(&bytes, .pid = 8, .address = 0x2800, .time = 1);

	AUTO_PLAYED struct played played = play(&bytes);

	assert_string_equal(binary_of(played.chunk, 0), "/no/child");
	assert_int_equal(leaf_of(played.chunk, 0)->offset, 0x1d00);
	assert_int_equal(lost(&played, "unreadable-binaries"), 1);
	assert_true(warns(&played, "/no/child"));
}

static void a_repeated_address_follows_a_new_mapping(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = pipe_of(clock_attr());
	static const char *const paths[] = { "/no/first", "/no/second" };

	for (uint64_t i = 0; i < 4; i++) {
		if (i % 2 == 0)
			synthesise_mmap(&bytes, STAMP(7, 10 + 2 * i),
					&(struct hc_mmap){ .size = 0x1000, .path = paths[i / 2] });
		put_sample(&bytes, .pid = 7, .address = 0x800, .time = 11 + 2 * i);
	}

	AUTO_PLAYED struct played played = play(&bytes);

	for (uint32_t i = 0; i < 4; i++)
		assert_string_equal(binary_of(played.chunk, i), paths[i / 2]);
}

static void clock_data_that_leads_past_the_latest_time_is_not_believed(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = pipe_of(clock_attr());
	struct buffer clock = { 0 };

	put_sample(&bytes, .time = SECOND);
	buffer_put_u32(&clock, 1);
	buffer_put_u32(&clock, CLOCK_MONOTONIC);
	buffer_put_u64(&clock, LATEST_TIME - 1);
	buffer_put_u64(&clock, 0);
	put_feature(&bytes, FEATURE_CLOCK_DATA, &clock);

	AUTO_PLAYED struct played played = play(&bytes);

	assert_in_range(played.chunk->samples.items[0].time, 1, clock_wall());
	assert_true(warns(&played, "no clock data"));
}

static void forks_that_would_copy_too_many_mappings_are_refused(UNUSED void **state)
{
	AUTO_BUFFER struct buffer bytes = pipe_of(clock_attr());
	struct hc_mmap mmap = { .size = 1, .path = "//anon" };
	struct string_pool warnings = { 0 };
	struct hc_error error;

	for (; mmap.start < 10000; mmap.start++)
		synthesise_mmap(&bytes, STAMP(7, 1), &mmap);
	for (pid_t child = 8; child < 2000; child++) {
		put_fork(&bytes, STAMP(child, 2), 7);
		synthesise_mmap(&bytes, STAMP(child, 2), &mmap);
	}

	AUTO_PERFDATA struct perfdata *data = must_open(&bytes);
	struct replay_request request = { .data = data, .name = "bomb", .warnings = &warnings };

	assert_int_equal(replay_run(&request, &error), -1);
	assert_contains(error.message, "mappings at once");
}

/* Plays one sample at `offset` in a kernel loaded at FAR_TEXT, and one in a module. */
static struct played play_kernel(const char *build_id, uint64_t offset)
{
	AUTO_BUFFER struct buffer bytes = pipe_of(clock_attr());
	struct buffer release = { 0 };
	struct utsname here;
	uint8_t id[BUILD_ID_ROOM];
	struct hc_mmap kernel = { .start = FAR_TEXT,
				  .size = 1 << 28,
				  .offset = FAR_TEXT,
				  .path = PERFDATA_KERNEL_NAME,
				  .build_id = id,
				  .build_id_size = MIN(strlen(build_id) / 2, sizeof(id)) };
	struct hc_mmap module = { .start = FAR_TEXT + (1 << 29),
				  .size = 4096,
				  .path = "/lib/modules/0/not-loaded.ko.xz" };

	for (size_t i = 0; i < kernel.build_id_size; i++)
		id[i] = (uint8_t)strtoul((char[]){ build_id[2 * i], build_id[2 * i + 1], 0 }, NULL,
					 16);
	uname(&here);
	describe_string(&release, here.release);
	put_feature(&bytes, FEATURE_OS_RELEASE, &release);
	describe_build_id(&bytes, &kernel, true);
	kernel.path = PERFDATA_KERNEL_NAME "_text";
	synthesise_kernel_mmap(&bytes, STAMP(0, 0), &kernel);
	synthesise_kernel_mmap(&bytes, STAMP(0, 0), &module);
	put_sample(&bytes, .address = FAR_TEXT + offset, .time = 1, .in_kernel = true);
	put_sample(&bytes, .address = module.start, .time = 2, .in_kernel = true);
	return play(&bytes);
}

static void only_this_kernel_is_named_wherever_it_was_loaded(UNUSED void **state)
{
	CLEANUP(kallsyms_free) struct kallsyms here = { 0 };
	struct location expected;
	struct hc_error error;

	if (kallsyms_read(&here, "/proc/kallsyms", "/sys/kernel/notes", &error) < 0) {
		print_message("%s\n", error.message);
		skip();
	}
	kallsyms_locate(&here, here.text + 0x500000, &expected);
	assert_true(*expected.symbol && *expected.build_id);

	AUTO_PLAYED struct played same = play_kernel(expected.build_id, 0x500000);
	AUTO_PLAYED struct played other = play_kernel("0123456789abcdef", 0x500000);
	AUTO_PLAYED struct played unsure = play_kernel("", 0x500000);

	assert_string_equal(chunk_text(same.chunk, leaf_of(same.chunk, 0)->symbol),
			    expected.symbol);
	assert_string_equal(binary_of(same.chunk, 1), "[not_loaded]");
	assert_int_equal(leaf_of(same.chunk, 1)->symbol, 0);
	assert_int_equal(leaf_of(other.chunk, 0)->symbol, 0);
	assert_int_equal(leaf_of(other.chunk, 0)->offset, 0x500000);
	assert_true(warns(&other, "another kernel"));
	assert_int_equal(leaf_of(unsure.chunk, 0)->symbol, 0);
	assert_true(warns(&unsure, "another boot"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_totals_at_the_end_add_only_what_the_kernel_had_not_told),
		cmocka_unit_test(times_come_from_the_clock_data_or_else_end_at_the_last_write),
		cmocka_unit_test(names_hold_at_their_time_wherever_they_lie_in_the_file),
		cmocka_unit_test(an_old_made_up_fork_leaves_the_childs_mappings),
		cmocka_unit_test(a_repeated_address_follows_a_new_mapping),
		cmocka_unit_test(clock_data_that_leads_past_the_latest_time_is_not_believed),
		cmocka_unit_test(forks_that_would_copy_too_many_mappings_are_refused),
		cmocka_unit_test(only_this_kernel_is_named_wherever_it_was_loaded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
