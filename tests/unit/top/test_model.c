#include "unit/top/driver.h"

#include "chunk/measures.h"
#include "sources/store_source.h"

#define TENTH (100 * MILLISECOND)

static void add_reading(struct chunk *chunk, const char *cgroup, const char *name,
			struct chunk_measure measure, uint64_t value, uint32_t flags)
{
	measure.name = chunk_add_string(chunk, name);
	chunk_add(chunk, readings, chunk->since, chunk->until, value,
		  .series = chunk_add(
			  chunk, series, .since = chunk->since, .cgroup = add_cgroup(chunk, cgroup),
			  .measure = chunk_add_row(chunk, &chunk->measures.set, &measure)),
		  .flags = flags);
}

static void add_shop(struct recording *recording)
{
	struct chunk *chunk = add_chunk(recording, 0, 1);

	add_sample(chunk, 0.1, .period = 4 * TENTH, .cgroup = "/shop/api", .comm = "api", .pid = 7,
		   .stack = "main;serve;parse;parse;copy");
	add_sample(chunk, 0.2, .period = TENTH, .cgroup = "/shop/api", .comm = "api", .pid = 7,
		   .stack = "main;log;copy");
	add_sample(chunk, 0.3, .period = TENTH, .cgroup = "/shop/api", .comm = "sh", .pid = 7,
		   .stack = "before_exec");
	add_sample(chunk, 0.4, .period = 2 * TENTH, .cgroup = "/shop/*", .comm = "star", .pid = 8);
	add_sample(chunk, 0.5, .period = 3 * TENTH, .cgroup = "/shopping", .comm = "cart",
		   .pid = 9);
}

static void the_tree_has_totals_and_sorts_searches_and_folds(void **state UNUSED)
{
	RECORDING(recording);

	add_shop(&recording);
	DRIVER(top, &recording, 0, 1);

	assert_shows(top, "110.0% /\n80.0% ├ shop\n60.0% │ ├ api\n20.0% │ └ *\n30.0% └ shopping\n");
	type(top, "r");
	assert_shows(top, "30.0% ├ shopping\n80.0% └ shop\n20.0% ├ *\n");
	type(top, "s");
	assert_shows(top, "CGROUP▴\n110.0% /\n80.0% ├ shop\n20.0% │ ├ *\n");
	type(top, "j ");
	assert_shows(top, "80.0% ├ + shop\n30.0% └ shopping\n");
	type(top, "/API\n");
	assert_shows(top, "110.0% /\n80.0% └ shop\n60.0% └ api\n\n");
}

static void a_name_is_entered_as_it_is_and_not_as_a_glob_or_prefix(void **state UNUSED)
{
	RECORDING(recording);

	add_shop(&recording);
	DRIVER(top, &recording, 0, 1);

	type(top, "jjj\n");
	assert_shows(top, "20.0% 100.0% - [all processes]\n20.0% 100.0% 8 star\n\n");
	type(top, "\033kk\n");
	assert_shows(top, "80.0% 100.0% - [all processes]\n50.0% 62.5% 7 api api\n");
	assert_null(strstr(screen(top), "cart"));
}

static void callers_add_up_to_the_function_despite_recursion(void **state UNUSED)
{
	RECORDING(recording);

	add_shop(&recording);
	DRIVER(top, &recording, 0, 1);

	type(top, "\nj\n");
	assert_shows(top, "100.0% 100.0% 2 copy app\n");
	assert_null(strstr(screen(top), "before_exec"));
	type(top, "\n");
	assert_shows(top, "80.0% 80.0% 1 parse app\n20.0% 20.0% 1 log app\n");
	type(top, "\033/parse\n\n");
	assert_shows(top, "BINARY\n100.0% 80.0% 1 parse app\n\n");
	type(top, "\n\n\n\n");
	assert_shows(top, "parse ← parse ← serve ← main\n");
	assert_shows(top, "100.0% 80.0% 1 [no caller]\n");
}

static void samples_stand_in_for_cpu_time_that_was_cut_short(void **state UNUSED)
{
	const struct chunk_measure time = { 0, CHUNK_UNIT_NANOSECONDS, CHUNK_MEASURE_INCLUSIVE };
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 2);

	add_sample(chunk, 1, .period = 5 * TENTH, .cgroup = "/a");
	add_reading(chunk, "/a", MEASURE_CPU_USAGE, time, MILLISECOND, CHUNK_READING_MISSING);
	DRIVER(top, &recording, 0, 2);

	assert_shows(top, "~25.0% /a\n");
}

static void readings_give_columns_in_which_unknown_is_not_zero(void **state UNUSED)
{
	const struct chunk_measure time = { 0, CHUNK_UNIT_NANOSECONDS, CHUNK_MEASURE_INCLUSIVE };
	const struct chunk_measure level = { 0, CHUNK_UNIT_BYTES, CHUNK_MEASURE_LEVEL };
	const struct chunk_measure count = { 0 };
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 2);

	add_sample(chunk, 1, .period = TENTH, .cgroup = "/a", .pid = 5);
	add_reading(chunk, "/a", MEASURE_CPU_USAGE, time, SECOND, 0);
	add_reading(chunk, "/a", MEASURE_CPU_PRESSURE, time, 5 * TENTH, 0);
	add_reading(chunk, "/a", MEASURE_IO_PRESSURE, time, 0, 0);
	add_reading(chunk, "/a", MEASURE_MEMORY, level, 3 * MIB, 0);
	add_reading(chunk, "/a", MEASURE_LLC_OCCUPANCY, level, 2 * MIB, 0);
	add_reading(chunk, "/a", "cycles", count, 4000, 0);
	add_reading(chunk, "/a", "instructions", count, 6000, CHUNK_READING_SCALED);
	add_reading(chunk, "/a/b", MEASURE_CPU_USAGE, time, 0, 0);
	DRIVER(top, &recording, 0, 2);

	assert_shows(top, "CPU▾ PSI-CPU MEMORY LLC IPC CYCLES CGROUP (+2 col)\n"
			  "50.0% 25.0% 3 MiB 2 MiB ~1.50 2.0k/s /a\n"
			  "0.0% - - - - - └ b\n");
	type(top, "SS");
	assert_shows(top, "INSTRUCTIONS▾");
	assert_shows(top, "~3.0k/s");

	/* They are of the whole cgroup, so they would be wrong beside one process. */
	top->wanted.pids = (struct ids){ { 5 }, 1 };
	type(top, "-");
	assert_shows(top, "CPU▾ CGROUP\n5.0% /a\n");
}

static void a_monitor_outside_the_scope_is_given_no_cpu_time(void **state UNUSED)
{
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	add_sample(chunk, 0.5, .period = TENTH, .cgroup = "/scope");
	add_reading(chunk, "/", "faults", (struct chunk_measure){ 0 }, 50, 0);
	DRIVER(top, &recording, 0, 1);

	assert_shows(top, "- 50/s /\n10.0% - └ scope\n");
}

static void events_are_shown_one_at_a_time(void **state UNUSED)
{
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	add_sample(chunk, 0.1, OFF_CPU_EVENT, .period = 3 * TENTH);
	add_sample(chunk, 0.2, OFF_CPU_EVENT, .period = 4 * TENTH);
	add_sample(chunk, 0.3, .period = TENTH);
	DRIVER(top, &recording, 0, 1);

	assert_shows(top, "CPU▾ CGROUP\n10.0% /\n");
	type(top, "e");
	assert_shows(top, "off-cpu\nBLOCKED▾ CGROUP\n70.0% /\n");
	type(top, "e");
	assert_shows(top, "CPU▾ CGROUP\n10.0% /\n");
}

static void the_timeline_is_drawn_though_the_first_window_is_idle(void **state UNUSED)
{
	RECORDING(recording);

	add_sample(add_chunk(&recording, 0, 60), 1, .period = SECOND);
	DRIVER(top, &recording, 50, 60);

	assert_shows(top, "No samples in this window");
	assert_shows(top, "█");
}

static void add_seconds(struct recording *recording, int since, int until)
{
	for (int second = since; second < until; second++)
		add_sample(add_chunk(recording, second, second + 1), second + 0.5,
			   .period = (second % 9 + 1) * TENTH);
}

static void steps_cross_a_gap_and_stop_at_the_ends(void **state UNUSED)
{
	RECORDING(recording);

	add_seconds(&recording, 0, 10);
	add_seconds(&recording, 600, 610);
	DRIVER(top, &recording, 5, 10);

	press_key(top, KEYSTROKE_RIGHT);
	assert_shows(top, "10:10:00 to 10:10:05");
	press_key(top, KEYSTROKE_LEFT);
	press_key(top, KEYSTROKE_LEFT);
	press_key(top, KEYSTROKE_LEFT);
	assert_shows(top, "10:00:00 to 10:00:05");
	assert_shows(top, "The recording begins here");
	type(top, "t10:05\n");
	assert_shows(top, "This time was not recorded");
	type(top, "t2027-01-01\n");
	assert_shows(top, "10:10:05 to 10:10:10");
	assert_shows(top, "Nothing at 2027-01-01 00:00:00; the recording ends 2026-12-25 10:10:10");
	top->model.growing = true;
	press_key(top, KEYSTROKE_RIGHT);
	assert_shows(top, "STALE 6m30s");
}

static void live_follows_the_recorder_though_the_clock_was_once_ahead(void **state UNUSED)
{
	RECORDING(recording);

	add_seconds(&recording, 0, 10);
	add_seconds(&recording, 600, 610);
	recording.source.newest = AT(10);
	DRIVER(top, &recording, 600, 605);

	top->model.growing = true;
	press_key(top, KEYSTROKE_RIGHT);
	assert_true(top->state.window.live);
	assert_int_equal(top->state.window.until, AT(10));
}

static void the_timeline_leads_to_triggers_and_owns_up_to_losses(void **state UNUSED)
{
	RECORDING(recording);

	add_seconds(&recording, 0, 60);

	struct chunk *chunk = recording.chunks.items[20];

	chunk_add(chunk, marks, AT(20.5), chunk_add_string(chunk, "stall"), add_cgroup(chunk, "/a"),
		  .reason = chunk_add_string(chunk, "cpu 9% > 5%"));
	chunk_add(chunk, losses, AT(20.1), AT(20.2), 12,
		  .kind = chunk_add_string(chunk, "lost-samples"));
	chunk = recording.chunks.items[40];
	chunk_add(chunk, losses, AT(40.1), AT(40.2), 1,
		  .kind = chunk_add_string(chunk, "lost-samples"));
	DRIVER(top, &recording, 55, 60);

	assert_shows(top, "▲─");
	assert_shows(top, "─!─");
	type(top, "[");
	assert_shows(top, "10:00:18 to 10:00:23");
	assert_shows(top, "▲ 10:00:20 stall: cpu 9% > 5% in /a ! lost-samples (12)\n");
	type(top, "]");
	assert_shows(top, "no later trigger");
}

static void going_to_a_time_narrows_a_window_on_the_whole_file(void **state UNUSED)
{
	RECORDING(recording);

	add_seconds(&recording, 0, 100);
	DRIVER(top, &recording, 0, 100);

	type(top, "t10:00:30\n");
	assert_shows(top, "10:00:25 to 10:00:35");
}

static void zooming_keeps_to_the_time_that_was_typed(void **state UNUSED)
{
	RECORDING(recording);

	add_seconds(&recording, 0, 100);
	DRIVER(top, &recording, 0, 60);

	/* Near an end, the middle of the window is elsewhere. */
	type(top, "t10:00:03.25\n");
	for (const char *key = "++++++++++++----------------++++++++++++++++"; *key; key++) {
		press_key(top, *key);
		assert_in_range(AT(3.25), window_since(&top->state.window),
				top->state.window.until - 1);
	}
	type(top, "--------");
	press_key(top, KEYSTROKE_RIGHT);
	type(top, "+");
	assert_true(window_since(&top->state.window) > AT(3.25));
}

/* Without this, a read of a frame that has returned goes unnoticed. */
const char *__asan_default_options(void); /* NOLINT */
const char *__asan_default_options(void)  /* NOLINT */
{
	return "detect_stack_use_after_return=1";
}

static void why_reads_a_store_after_the_timeline_has(void **state UNUSED)
{
	RECORDING(recording);
	struct hc_error error;
	AUTO_SOURCE struct source *store =
		store_source_open(GOLDEN_DIRECTORY "/0.1.0/base/history", &error);

	assert_done(store != NULL, error);
	add_seconds(&recording, 0, 1);
	DRIVER(top, &recording, 0, 1);

	top->model.source = top->model.named_source = store;
	top->state.window = (struct window){ .length_ns = 10 * SECOND };
	type(top, "lw");
	assert_int_equal(screen_stack_top(&top->state.screens)->kind, LEVEL_WHY);
	assert_true(model_fits_level(&top->model, &top->state) &&
		    top->model.listing.rows.count > 0);
}

static int sometimes_gives_up(double share, int64_t time UNUSED, void *seed, struct hc_error *error)
{
	assert_true(share >= 0 && share <= 1);
	return random_below(seed, 200) ? 0 : error_set(error, ECANCELED, "given up");
}

static void kept_cells_equal_fresh_ones_though_reads_are_given_up(void **state UNUSED)
{
	RECORDING(recording);
	struct selection all = everything();
	struct window window = { AT(5), 5 * SECOND, .live = false };
	struct load_chart kept = { 0 };
	struct hc_error error;
	uint64_t seed = 7;
	int given_up = 0;

	add_seconds(&recording, 0, 100);
	add_seconds(&recording, 130, 200);

	struct source *source = &recording.source;
	struct scan scan = { source, .progress = { sometimes_gives_up, .context = &seed } };

	for (int round = 0; round < 300; round++) {
		if (random_below(&seed, 8) == 0)
			window.length_ns = (int64_t)(1 + random_below(&seed, 20)) * SECOND;
		window_jump(&window, source, AT(random_below(&seed, 200)));
		load_chart_place(&kept, &window, source, true, 60);
		load_chart_scan(&scan, &kept, &all, "cpu-clock", false);
		given_up += scan_run(&scan, &error) < 0;

		struct load_chart fresh = kept;

		load_chart_forget(&fresh);
		assert_int_equal(scan_alone(source, &error, load_chart_scan, &fresh, &all,
					    "cpu-clock", false),
				 0);
		for (size_t i = 0; i < kept.count; i++)
			if (kept.cells[i].known)
				assert_int_equal(kept.cells[i].period, fresh.cells[i].period);
		assert_true(kept.since < window.until);
		assert_true(load_chart_time(&kept, kept.count) > window_since(&window));
	}
	assert_in_range(given_up, 10, 290);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_tree_has_totals_and_sorts_searches_and_folds),
		cmocka_unit_test(a_name_is_entered_as_it_is_and_not_as_a_glob_or_prefix),
		cmocka_unit_test(callers_add_up_to_the_function_despite_recursion),
		cmocka_unit_test(samples_stand_in_for_cpu_time_that_was_cut_short),
		cmocka_unit_test(readings_give_columns_in_which_unknown_is_not_zero),
		cmocka_unit_test(a_monitor_outside_the_scope_is_given_no_cpu_time),
		cmocka_unit_test(events_are_shown_one_at_a_time),
		cmocka_unit_test(the_timeline_is_drawn_though_the_first_window_is_idle),
		cmocka_unit_test(steps_cross_a_gap_and_stop_at_the_ends),
		cmocka_unit_test(live_follows_the_recorder_though_the_clock_was_once_ahead),
		cmocka_unit_test(the_timeline_leads_to_triggers_and_owns_up_to_losses),
		cmocka_unit_test(going_to_a_time_narrows_a_window_on_the_whole_file),
		cmocka_unit_test(zooming_keeps_to_the_time_that_was_typed),
		cmocka_unit_test(why_reads_a_store_after_the_timeline_has),
		cmocka_unit_test(kept_cells_equal_fresh_ones_though_reads_are_given_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
