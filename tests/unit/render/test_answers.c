/* Reports, folded stacks and lists of tasks, as they are printed. */
#include "unit/render/page.h"
#include "unit/scan/recording.h"

#include "export/folded.h"
#include "render/ps.h"
#include "render/report.h"

static void build(struct profile *profile, struct recording *recording, const char *by)
{
	struct selection selection = everything();
	struct hc_error error;

	setenv("TZ", "UTC", 1);
	assert_done(!by || keys_parse(by, &profile->keys, &error) == 0, error);
	assert_done(scan_alone(&recording->source, &error, profile_scan, profile, &selection) == 0,
		    error);
	if (by)
		profile_sort(profile);
}

static void assert_folded(struct recording *recording, const char *expected)
{
	AUTO_PROFILE struct profile profile = folded_profile();
	PAGE(page);

	build(&profile, recording, NULL);
	assert_int_equal(folded_print(&profile, 0, page.stream, NULL), 0);
	assert_string_equal(page_text(&page), expected);
}

static void every_thread_name_is_one_frame(void **state UNUSED)
{
	static const char *const names[] = { "a b 12",     "x [w]", "a;b", "a:b",
					     "two\nlines", "",      "\xff" };
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	for (size_t i = 0; i < LENGTH(names); i++)
		add_sample(chunk, .comm = names[i], .stack = "f");
	assert_folded(&recording,
		      "a b 12;f 1\nx [w];f 1\na:b;f 2\ntwo\\nlines;f 1\n[no name];f 1\n�;f 1\n");
}

static void stacks_run_from_the_root_and_join_across_chunks(void **state UNUSED)
{
	AUTO_BUFFER struct buffer deep = { 0 };
	AUTO_BUFFER struct buffer expected = { 0 };
	RECORDING(recording);

	for (int i = 0; i < 20000; i++)
		buffer_printf(&deep, "%sf%d", i ? ";" : "", i);
	add_sample(add_chunk(&recording, 0, 1), .stack = "main;+;read;read!");

	struct chunk *chunk = add_chunk(&recording, 1, 2);

	add_sample(chunk, .time = 1, .stack = buffer_text(&deep));
	add_sample(chunk, .time = 1, .stack = "main;+;read;read!");
	add_sample(chunk, .time = 1);
	buffer_printf(&expected, "app;main;app+0x1f0;read;read_[k] 2\napp;%s 1\napp 1\n",
		      buffer_text(&deep));
	assert_folded(&recording, buffer_text(&expected));
}

static void folded_counts_weigh_by_period_and_add_up(void **state UNUSED)
{
	RECORDING(recording);
	RECORDING(blocked);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	add_sample(chunk, .stack = "a", .period = PERIOD * 14 / 10);
	add_sample(chunk, .stack = "b", .period = PERIOD * 14 / 10);
	add_sample(chunk, .stack = "c", .period = PERIOD * 62 / 10);
	add_sample(chunk, .stack = "d", .event = "faults");
	assert_folded(&recording, "app;a 1\napp;b 2\napp;c 6\n");
	chunk->events.items[1].base_period = 0;
	assert_folded(&recording, "app;b 1\napp;c 2\n");
	add_sample(add_chunk(&blocked, 0, 1), .event = OFF_CPU_EVENT, .period = 3 * MILLISECOND);
	assert_folded(&blocked, "app 3000\n");
}

static void a_report_states_its_range_its_losses_and_what_it_left_out(void **state UNUSED)
{
	AUTO_PROFILE struct profile profile = { 0 };
	RECORDING(recording);
	PAGE(page);
	struct chunk *chunk = add_chunk(&recording, 0, 10);

	add_sample(chunk, .stack = "often", .period = SECOND);
	add_sample(chunk, .stack = "often", .period = SECOND);
	add_sample(chunk, .period = 7 * SECOND);
	add_sample(add_chunk(&recording, 50, 60), .time = 50, .stack = "rare", .period = SECOND);
	build(&profile, &recording, "container,symbol");
	assert_int_equal(report_print(&profile, 2, 0, page.stream, NULL), 0);
	assert_string_equal(page_text(&page),
			    "2026-12-25 10:00:00 to 10:01:00 UTC (1m), 20 s of it recorded\n"
			    "Lost: gap (1), 2026-12-25 10:00:10 to 10:00:50 UTC\n"
			    "cpu-clock: 4 samples, 10 s, 0.50 CPUs on average\n\n"
			    "SHARE  SPENT  SAMPLES  CONTAINER  SYMBOL\n"
			    "70.0%    7 s        1  -          [unknown]\n"
			    "20.0%    2 s        2  -          often\n"
			    "… and 1 more, with 10.0%; --limit 0 shows all\n");
}

static void json_keeps_events_apart_and_unknowns_null(void **state UNUSED)
{
	AUTO_PROFILE struct profile profile = { 0 };
	RECORDING(recording);
	PAGE(page);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	add_sample(chunk, .pid = -1, .cpu = -1, .comm = "", .period = 5);
	add_sample(chunk, .time = 0.5, .event = "faults", .comm = "swapper", .period = 7);
	build(&profile, &recording, "pid,cpu,comm,pod");
	assert_int_equal(report_print_json(&profile, 0, page.stream, NULL), 0);
	assert_contains(page_text(&page),
			"\"rows\":[{\"event\":\"cpu-clock\",\"pid\":null,\"cpu\":null,\"comm\":"
			"null,\"pod\":null,\"samples\":1,\"period\":5},"
			"{\"event\":\"faults\",\"pid\":0,\"cpu\":0,\"comm\":\"swapper\",\"pod\":"
			"null,\"samples\":1,\"period\":7}]");
}

static void ps_shows_each_rename_and_marks_reused_ids(void **state UNUSED)
{
	struct selection selection = everything();
	AUTO_TASK_LIST struct task_list lives = { 0 };
	RECORDING(recording);
	PAGE(page);
	struct chunk *chunk = add_chunk(&recording, 0, 60);
	uint32_t first =
		chunk_add(chunk, tasks, AT(1), 7, 7, AT(3), 1, add_cgroup(chunk, "/job"), 0);

	chunk_add(chunk, names, AT(1), first, chunk_add_string(chunk, "sh"), false);
	chunk_add(chunk, names, AT(2), first, chunk_add_string(chunk, "cc"), true);
	chunk_add(chunk, tasks, .start = AT(4), .pid = 7, .tid = 7, .ppid = -1);
	setenv("TZ", "UTC", 1);
	assert_int_equal(scan_alone(&recording.source, NULL, task_list_scan, &lives, &selection),
			 0);
	assert_int_equal(ps_print(&lives, 0, 0, page.stream, NULL), 0);
	assert_contains(page_text(&page),
			"PID  TID  PPID  START         LIVED  COMM       CGROUP\n"
			"  7   *7     1  10:00:01.000    2 s  cc         /job\n"
			"                10:00:02.000   exec  sh → cc\n"
			"  7   *7     ?  10:00:04.000  alive  [unknown]  [unknown]\n"
			"* a reused id");
}

static void ps_says_gone_by_only_of_an_exit_that_was_not_seen(void **state UNUSED)
{
	struct selection selection = everything();
	AUTO_TASK_LIST struct task_list lives = { 0 };
	RECORDING(recording);
	PAGE(page);
	struct chunk *chunk = add_chunk(&recording, 0, 60);

	chunk_add(chunk, tasks, .pid = 7, .tid = 7, .end = AT(3));
	chunk_add(chunk, tasks, .pid = 8, .tid = 8, .end = AT(4), .flags = CHUNK_TASK_ROUGH_END);
	setenv("TZ", "UTC", 1);
	assert_int_equal(scan_alone(&recording.source, NULL, task_list_scan, &lives, &selection),
			 0);
	assert_int_equal(ps_print(&lives, 0, 0, page.stream, NULL), 0);
	assert_contains(page_text(&page), "until 10:00:03.000");
	assert_contains(page_text(&page), "gone by 10:00:04.000");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_thread_name_is_one_frame),
		cmocka_unit_test(stacks_run_from_the_root_and_join_across_chunks),
		cmocka_unit_test(folded_counts_weigh_by_period_and_add_up),
		cmocka_unit_test(a_report_states_its_range_its_losses_and_what_it_left_out),
		cmocka_unit_test(json_keeps_events_apart_and_unknowns_null),
		cmocka_unit_test(ps_shows_each_rename_and_marks_reused_ids),
		cmocka_unit_test(ps_says_gone_by_only_of_an_exit_that_was_not_seen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
