#include "render/why/why.h"

#include "analysis/waits/breakdown_scan.h"
#include "base/text.h"
#include "chunk/measures.h"
#include "render/why/why_words.h"
#include "unit/render/page.h"
#include "unit/scan/waits/waits.h"

/* A quiet second, and then one behind a hog and a lock. */
static void explain_incident(struct breakdown *breakdown, const char *hog)
{
	struct selection selection = { .since = AT(1),
				       .until = AT(2),
				       .cgroups = { { "/api" }, .count = 1 } };
	RECORDING(recording);
	struct chunk *chunk = add_period(&recording, 0, 1);

	chunk_add(chunk, thread_times, 1, add_thread(chunk, 7, "api", "/api"), .on_cpu_us = 200000,
		  .cpu_wait_us = 3000);
	chunk = add_period(&recording, 1, 2);

	uint32_t api = add_thread(chunk, 7, "api", "/api");

	chunk_add(chunk, thread_times, 1, api, .on_cpu_us = 200000, .cpu_wait_us = 500000);
	chunk_add(chunk, contenders, 1, api, add_thread(chunk, 8, hog, "/batch"), 450000);
	chunk_add(chunk, wait_sums, 1, api, add_stack(chunk, LOCK_STACK),
		  add_thread(chunk, 9, "backup", "/cron"), .count = 1, .us = 300000,
		  .longest_age_us = 400000, .longest_us = 300000);
	assert_int_equal(scan_alone(&recording.source, NULL, breakdown_scan, breakdown, &selection),
			 0);
}

static void the_finding_names_the_causes_and_the_change(void **state UNUSED)
{
	AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
	PAGE(page);

	explain_incident(&breakdown, "hog");
	assert_int_equal(why_print_json(&breakdown, 0, page.stream, NULL), 0);
	assert_contains(page_text(&page), "These threads spent 500 ms (3 ms before) waiting for a "
					  "CPU, 90% of it behind hog in "
					  "/batch. Also, these threads spent 300 ms (none before) "
					  "blocked on a lock in flock, "
					  "until woken by backup in /cron (pid 9).");
}

static void a_hostile_name_stays_text_and_lines_fit(void **state UNUSED)
{
	AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
	PAGE(page);

	explain_incident(&breakdown, "\x1b[2J\n\xff");
	assert_int_equal(why_print(&breakdown, 0, 72, page.stream, NULL), 0);
	assert_contains(page_text(&page), "\\x1b[2J\\n");
	assert_null(strpbrk(page.text, "\x1b\xff"));
	for (char *rest = page.text; rest;)
		assert_in_range(text_width(strsep(&rest, "\n")), 0, 72);
}

#define POLL "main;ask;__x64_sys_poll!;do_sys_poll!"
#define FUTEX "main;take;+;__x64_sys_futex!;futex_wait!"

/* What some threads of "api" do in each second from `since` up to `until`. */
struct habit {
	int since;
	int until;
	int threads;
	const char *stack;
	const char *waker; /* "api" is the same process, NULL an interrupt, and "" not known */
	double each_ms;
	double blocked; /* this and the rest are shares of a thread's second */
	double running;
	double cpu_wait;
	double throttled;
	double brief;
	double unexplained;
	bool at_a_stretch; /* it is one wait, which has not ended if `until` is the recording's */
};

enum {
	API_PID = 7,
	MOST_HABITS = 5,
};

static void add_habit(struct chunk *chunk, const struct habit *habit, int32_t tid, int second,
		      double noise)
{
	chunk_string api = chunk_add_string(chunk, "api");
	uint32_t thread =
		chunk_add(chunk, threads, API_PID, tid, api, api, add_cgroup(chunk, "/api"), 0);
	bool is_own = habit->waker && strcmp(habit->waker, "api") == 0;
	uint32_t waker = habit->waker && *habit->waker
				 ? add_thread(chunk, is_own ? API_PID : 9, habit->waker,
					      is_own ? "/api" : "/peers")
				 : 0;
	uint64_t each_us = microseconds(habit->each_ms / 1000 * noise);

	chunk_add(chunk, thread_times, 1, thread, microseconds(habit->running * noise),
		  microseconds(habit->cpu_wait * noise), microseconds(habit->throttled),
		  microseconds(habit->brief), microseconds(habit->unexplained),
		  .cpu_waits = { 5000 });
	if (habit->at_a_stretch) {
		bool ends = second + 1 == habit->until && habit->until < 40;

		chunk_add(chunk, wait_spans, AT(habit->since), thread,
			  add_stack(chunk, habit->stack), .waker = ends ? waker : 0,
			  .length_us = ends ? microseconds(habit->until - habit->since) : 0);
	} else if (habit->stack) {
		chunk_add(chunk, wait_sums, 1, thread, add_stack(chunk, habit->stack), waker,
			  habit->waker ? 0 : CHUNK_WAIT_INTERRUPT,
			  (uint32_t)MAX(microseconds(habit->blocked) / each_us, 1),
			  microseconds(habit->blocked), each_us, .longest_us = each_us);
	}
}

/* Records the seconds from `first` up to 40, and asks about the last 20. */
static void find(struct buffer *text, const struct habit *habits, int first, uint64_t *seed)
{
	AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
	struct selection selection = { .since = AT(20), .until = AT(40) };
	struct findings findings;
	RECORDING(recording);

	for (int second = first; second < 40; second++) {
		struct chunk *chunk = add_period(&recording, second, second + 1);

		for (int index = 0; index < MOST_HABITS; index++)
			for (int thread = 0; thread < habits[index].threads; thread++)
				if (second >= habits[index].since && second < habits[index].until)
					add_habit(chunk, &habits[index],
						  1000 * (index + 1) + thread, second,
						  seed ? 0.7 + (double)random_below(seed, 60) / 100
						       : 1);
	}
	assert_int_equal(
		scan_alone(&recording.source, NULL, breakdown_scan, &breakdown, &selection), 0);
	assert_true(findings_choose(&findings, &breakdown));
	why_put_finding(text, &breakdown, &findings);
}

static const struct {
	const char *start;
	struct habit habits[MOST_HABITS];
	int first;
} incidents[] = {
	/* A tenth of the range is slow, which leaves the mean as it was. */
	{ "Threads of api had longer waits that db in /peers (pid 9) ended: 200 ms each (2 "
	  "ms "
	  "before) in ask.",
	  { { 0, 37, 1, POLL, "db", 2, 0.95, .cpu_wait = 0.02 },
	    { 37, 40, 1, POLL, "db", 200, 1, .cpu_wait = 0 } },
	  0 },
	{ "Threads of api had longer waits that db in /peers (pid 9) ended: 200 ms each "
	  "(under "
	  "1 ms before)",
	  { { 0, 20, 1, .running = 0.3, .brief = 0.7 },
	    { 20, 40, 1, POLL, "db", 200, .blocked = 1 } },
	  0 },
	/* The peer is on another host, and a hundred callers wait behind one selector. */
	{ "Threads of api had longer waits that a packet, a device or a timeout ended",
	  { { 0, 20, 1, POLL, NULL, 2, .blocked = 0.9 },
	    { 20, 40, 1, POLL, NULL, 200, .blocked = 1 },
	    { 0, 20, 100, FUTEX, "api", 2, .blocked = 0.9 },
	    { 20, 40, 100, FUTEX, "api", 200, .blocked = 1 } },
	  0 },
	/* An idle pool gets work, and runs into its quota. */
	{ "These threads spent 40 s (none before) throttled",
	  { { 0, 20, 200, FUTEX, NULL, 1000, .blocked = 1 },
	    { 20, 40, 200, FUTEX, "api", 100, 0.98, 0.01, .throttled = 0.01 } },
	  0 },
	/* What changed comes before what is large. */
	{ "Threads of api had longer waits that db",
	  { { 0, 40, 2, .running = 0.5, .cpu_wait = 0.5 },
	    { 0, 20, 1, POLL, "db", 2, .blocked = 1 },
	    { 20, 40, 1, POLL, "db", 100, .blocked = 1 } },
	  0 },
	{ "As in the period before, these threads spent 10 s throttled",
	  { { 0, 40, 1, .running = 0.5, .throttled = 0.5 } },
	  0 },
	/* The same time, in another place. */
	{ "Threads of api spent 2m24s (none before) in waits that another thread of the "
	  "same "
	  "process ended, 20 ms each in lock_cache.",
	  { { 0, 20, 8, FUTEX, "api", 20, .blocked = 0.9 },
	    { 20, 40, 8, "main;lock_cache;+;futex_wait!", "api", 20, .blocked = 0.9 } },
	  0 },
	{ "Threads of api spent 18 s (none before) in waits that standby in /peers",
	  { { 0, 20, 1, POLL, "db", 5, .blocked = 0.9 },
	    { 20, 40, 1, POLL, "standby", 5, .blocked = 0.9 } },
	  0 },
	{ "No cause stands out, though threads of api had shorter waits that db",
	  { { 0, 20, 1, POLL, "db", 200, .blocked = 1 },
	    { 20, 40, 1, POLL, "db", 5, .blocked = 1 } },
	  0 },
	{ "These threads spent 18 s (2 s before) running.",
	  { { 0, 20, 1, POLL, "db", 5, 0.9, .running = 0.1 },
	    { 20, 40, 1, POLL, "db", 5, 0.1, .running = 0.9 } },
	  0 },
	/* Each of many threads waits a moment for a CPU. */
	{ "The data cannot tell: 50% of the time is unexplained",
	  { { 20, 40, 500, "main;do_nanosleep!", NULL, 500, 0.495, 0.0001, 0.005,
	      .unexplained = 0.5 } },
	  20 },
	/* The lock's time was there before, but did not fit in the maps. */
	{ "As in the period before, these threads spent 20 s blocked on a lock",
	  { { 0, 20, 1, .unexplained = 1 }, { 20, 40, 1, LOCK_STACK, "db", 100, .blocked = 1 } },
	  0 },
	{ "Nothing stands out: these threads ran for 18 s, and were not seen to be held "
	  "up. Too "
	  "little of the period before was recorded to compare.",
	  { { 0, 20, 1, .running = 0.01 }, { 20, 40, 1, .running = 0.9 } },
	  18 },
	{ "Nothing stands out: these threads ran for 18 s, and were not seen to be held "
	  "up. These "
	  "threads are too new",
	  { { 19, 40, 1, .running = 0.9 } },
	  0 },
	/* Each thread of a healthy pool is in a wait when the recording ends. */
	{ "Nothing stands out",
	  { { 0, 39, 200, FUTEX, "api", 1000, .blocked = 1 },
	    { 39, 40, 200, FUTEX, .at_a_stretch = true } },
	  0 },
	/* The kernel did not report some of a timer's wake-ups. */
	{ "Nothing stands out",
	  { { 0, 35, 1, POLL, NULL, 500, .blocked = 1 },
	    { 35, 40, 1, POLL, "", 500, .blocked = 1 } },
	  0 },
	/* The server hangs. */
	{ "The data cannot tell being stuck from having no work: threads of api spent 10 s "
	  "(none before) in waits that nothing has ended, in ask. In the period before, db "
	  "in /peers ended 10,000 of their waits; in this range, 5,000.",
	  { { 0, 30, 1, POLL, "db", 2, .blocked = 1 }, { 30, 40, 1, POLL, .at_a_stretch = true } },
	  0 },
	/* A deadlock lasts until the service is killed. */
	{ "The data cannot tell being stuck from having no work: threads of api spent 2m "
	  "(none before) in waits that systemd in /peers (pid 9) ended, 15 s each in take. "
	  "That may have been by a signal, such as a kill.",
	  { { 0, 20, 8, .running = 1 }, { 20, 35, 8, FUTEX, "systemd", .at_a_stretch = true } },
	  0 },
	/* One reply takes seconds, in a client that spends little of its time on replies.
	 */
	{ "Threads of api had longer waits that db in /peers (pid 9) ended: mostly one of "
	  "3 s (2 ms before)",
	  { { 0, 30, 1, POLL, "db", 2, 0.3, .running = 0.7 },
	    { 30, 33, 1, POLL, "db", .at_a_stretch = true },
	    { 33, 40, 1, POLL, "db", 2, 0.3, .running = 0.7 } },
	  0 },
	/* Clients come to a server that had only its timer. */
	{ "No cause stands out, though threads of api spent 18 s (none before) in waits "
	  "that client",
	  { { 0, 20, 1, POLL, NULL, 100, .blocked = 1 },
	    { 20, 40, 1, POLL, "client", 10, .blocked = 0.9 } },
	  0 },
	{ "Threads of api spent 16 s (4 s before) in waits that db in /peers (pid 9) "
	  "ended, 5 ms each in ask. There were more such waits",
	  { { 0, 20, 1, POLL, "db", 5, 0.2, .running = 0.8 },
	    { 20, 40, 1, POLL, "db", 5, 0.8, .running = 0.2 } },
	  0 },
	/* A small change comes before all that stayed the same. */
	{ "No cause stands out, though threads of api spent 4 s (none before) in sleeps",
	  { { 0, 40, 1, POLL, "db", 5, .blocked = 1 },
	    { 0, 20, 1, .running = 0.01, .brief = 0.2 },
	    { 20, 40, 1, "main;do_nanosleep!", NULL, 100, 0.2, .running = 0.01 },
	    { 20, 40, 1, .brief = 0.2 },
	    { 0, 20, 1, FUTEX, NULL, 100, .blocked = 0.2 } },
	  0 },
	{ "As in the period before, these threads spent 10 s (16 s before) waiting for a "
	  "CPU",
	  { { 0, 20, 1, .running = 0.2, .cpu_wait = 0.8 },
	    { 20, 40, 1, .running = 0.2, .cpu_wait = 0.5 } },
	  0 },
	{ "These threads spent 20 s (none before) blocked on a lock in flock, until woken "
	  "by another thread of the same process.",
	  { { 0, 20, 1, .running = 1 }, { 20, 40, 1, LOCK_STACK, "api", 100, .blocked = 1 } },
	  0 },
	{ "The data cannot tell: 50% of the time is unexplained",
	  { { 0, 40, 2, FUTEX, "api", 100, 0.5, .unexplained = 0.5 } },
	  0 },
	/* With nothing to compare, helpers that wait for seconds come after the real work.
	 */
	{ "The data cannot tell a slow peer from a quiet one",
	  { { 20, 40, 1, POLL, "db", 200, .blocked = 1 },
	    { 20, 25, 4, FUTEX, "api", .at_a_stretch = true },
	    { 25, 30, 4, FUTEX, "api", .at_a_stretch = true } },
	  20 },
	/* Traffic rises on a host that is as busy as it was. */
	{ "These threads spent 10 s (2 s before) waiting for a CPU; they also ran more, "
	  "for 5 s (1 s before).",
	  { { 0, 20, 1, .running = 0.05, .cpu_wait = 0.1 },
	    { 20, 40, 1, .running = 0.25, .cpu_wait = 0.5 } },
	  0 },
	/* Half of the period before is enough, and is scaled up. */
	{ "Nothing stands out against the period before", { { 10, 40, 1, .running = 0.9 } }, 0 },
};

static void the_first_sentence_says_what_the_figures_support(void **state UNUSED)
{
	int wrong = 0;

	for (size_t index = 0; index < LENGTH(incidents); index++) {
		AUTO_BUFFER struct buffer text = { 0 };

		find(&text, incidents[index].habits, incidents[index].first, NULL);
		if (strncmp(buffer_text(&text), incidents[index].start,
			    strlen(incidents[index].start)) != 0) {
			print_error("got: %s\nnot: %s\n", buffer_text(&text),
				    incidents[index].start);
			wrong++;
		}
	}
	assert_int_equal(wrong, 0);
}

static void a_service_that_only_jitters_has_no_cause(void **state UNUSED)
{
	static const char *const stacks[] = { POLL, FUTEX, "main;do_nanosleep!",
					      "recv;sk_wait_data!" };
	static const char *const wakers[] = { "api", "db", NULL };

	for (uint64_t round = 0, seed = 3; round < 100; round++) {
		AUTO_BUFFER struct buffer text = { 0 };
		struct habit habits[MOST_HABITS];

		for (size_t index = 0; index < MOST_HABITS; index++)
			habits[index] = (struct habit){ 0,
							40,
							1 + (int)random_below(&seed, 4),
							stacks[random_below(&seed, LENGTH(stacks))],
							wakers[random_below(&seed, LENGTH(wakers))],
							(double)(2 << random_below(&seed, 8)),
							0.8,
							0.1,
							.cpu_wait = 0.005 };
		find(&text, habits, 0, &seed);
		if (strncmp(buffer_text(&text), "Nothing stands out",
			    strlen("Nothing stands out")) != 0)
			fail_msg("%s", buffer_text(&text));
	}
}

static void add_count(struct chunk *chunk, const char *cgroup, const char *name, uint64_t count)
{
	uint32_t measure = chunk_add(chunk, measures, chunk_add_string(chunk, name),
				     CHUNK_UNIT_COUNT, CHUNK_MEASURE_WHOLE);

	chunk_add(chunk, readings, chunk->since, chunk->until, count,
		  .series = chunk_add(chunk, series, chunk->since, measure,
				      .cgroup = add_cgroup(chunk, cgroup)));
}

static void a_kill_is_put_down_to_the_limit_that_ran_out(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "/pod", "1 process, as /pod/api ran out of memory at the memory limit of /pod." },
		{ "/po",
		  "1 process in /pod/api; no recorded cgroup's limit was seen to be reached" },
	};

	for (size_t index = 0; index < LENGTH(cases); index++) {
		AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
		struct selection selection = { .since = AT(0),
					       .until = AT(1),
					       .cgroups = { { "/pod/api" }, .count = 1 } };
		RECORDING(recording);
		PAGE(page);
		struct chunk *chunk = add_period(&recording, 0, 1);

		add_count(chunk, "/pod/api", MEASURE_OOM_KILLS, 1);
		/* Its page cache fills its own limit, as ever. */
		add_count(chunk, "/pod/api", MEASURE_MEMORY_LIMIT_HITS, 50);
		add_count(chunk, "/pod/api", MEASURE_OOM_EVENTS, 0);
		add_count(chunk, cases[index][0], MEASURE_OOM_EVENTS, 1);
		assert_int_equal(
			scan_alone(&recording.source, NULL, breakdown_scan, &breakdown, &selection),
			0);
		assert_int_equal(why_print_json(&breakdown, 0, page.stream, NULL), 0);
		assert_contains(page_text(&page), cases[index][1]);
	}
}

static void brief_waits_are_for_the_disk_if_the_pressure_says_so(void **state UNUSED)
{
	for (int64_t pressure_ms = 50; pressure_ms <= 650; pressure_ms += 600) {
		AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
		struct selection selection = { .since = AT(0), .until = AT(1) };
		RECORDING(recording);
		PAGE(page);
		struct chunk *chunk = add_period(&recording, 0, 1);

		add_habit(chunk, &(struct habit){ .running = 0.3, .brief = 0.7 }, 1, 0, 1);
		add_count(chunk, "/api", MEASURE_IO_PRESSURE,
			  (uint64_t)(pressure_ms * MILLISECOND));
		assert_int_equal(
			scan_alone(&recording.source, NULL, breakdown_scan, &breakdown, &selection),
			0);
		assert_int_equal(why_print_json(&breakdown, 0, page.stream, NULL), 0);
		assert_contains(
			page_text(&page),
			pressure_ms == 50
				? "Nothing stands out"
				: "These threads spent 700 ms in brief waits of under 1 ms, mostly "
				  "for the disk: their I/O pressure was 650 ms.");
	}
}

static void advice_fits_the_reason_for_missing_waits(void **state UNUSED)
{
	AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
	struct selection selection = everything();
	RECORDING(recording);

	add_chunk(&recording, 0, 60)->flags = CHUNK_SUMMARY;
	assert_int_equal(
		scan_alone(&recording.source, NULL, breakdown_scan, &breakdown, &selection), 0);
	assert_contains(why_waits_are_missing(&breakdown), "max-size");
	assert_null(strstr(why_waits_are_missing(&breakdown), "waits = on"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_finding_names_the_causes_and_the_change),
		cmocka_unit_test(the_first_sentence_says_what_the_figures_support),
		cmocka_unit_test(a_service_that_only_jitters_has_no_cause),
		cmocka_unit_test(a_kill_is_put_down_to_the_limit_that_ran_out),
		cmocka_unit_test(brief_waits_are_for_the_disk_if_the_pressure_says_so),
		cmocka_unit_test(advice_fits_the_reason_for_missing_waits),
		cmocka_unit_test(a_hostile_name_stays_text_and_lines_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
