#include "render/why.h"

#include "../query/waits.h"
#include "base/text.h"
#include "page.h"
#include "render/why_words.h"

/* A quiet second, and then one behind a hog and a lock. */
static void explain_incident(struct explanation *explanation, const char *hog)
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
	chunk_add(chunk, rivals, 1, api, add_thread(chunk, 8, hog, "/batch"), 450000);
	chunk_add(chunk, wait_sums, 1, api, add_stack(chunk, LOCK_STACK),
		  add_thread(chunk, 9, "backup", "/cron"), .count = 1, .us = 300000,
		  .longest_age_us = 400000, .longest_us = 300000);
	assert_int_equal(explanation_build(explanation, &recording.source, &selection, NULL), 0);
}

static void the_finding_names_the_causes_and_the_change(void **state UNUSED)
{
	AUTO_EXPLANATION struct explanation explanation = { 0 };
	PAGE(page);

	explain_incident(&explanation, "hog");
	assert_int_equal(why_print_json(&explanation, 0, page.stream, NULL), 0);
	assert_contains(page_text(&page), "These threads spent 500 ms (3 ms before) waiting for a "
					  "CPU, 90% of it behind hog in "
					  "/batch. Also, these threads spent 300 ms (none before) "
					  "blocked on a lock in flock, "
					  "until woken by backup in /cron (pid 9).");
}

static void a_hostile_name_stays_text_and_lines_fit(void **state UNUSED)
{
	AUTO_EXPLANATION struct explanation explanation = { 0 };
	PAGE(page);

	explain_incident(&explanation, "\x1b[2J\n\xff");
	assert_int_equal(why_print(&explanation, 0, 72, page.stream, NULL), 0);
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
	const char *waker; /* "api" is the same process, and NULL an interrupt */
	double each_ms;
	double blocked; /* this and the rest are shares of a thread's second */
	double running;
	double cpu_wait;
	double throttled;
	double brief;
	double unexplained;
};

enum {
	API_PID = 7,
	MOST_HABITS = 5,
};

static void add_habit(struct chunk *chunk, const struct habit *habit, int32_t tid, double noise)
{
	chunk_string api = chunk_add_string(chunk, "api");
	uint32_t thread =
		chunk_add(chunk, threads, API_PID, tid, api, api, add_cgroup(chunk, "/api"), 0);
	bool is_own = habit->waker && strcmp(habit->waker, "api") == 0;
	uint32_t waker = habit->waker ? add_thread(chunk, is_own ? API_PID : 9, habit->waker,
						   is_own ? "/api" : "/peers")
				      : 0;
	uint64_t each_us = microseconds(habit->each_ms / 1000 * noise);

	chunk_add(chunk, thread_times, 1, thread, microseconds(habit->running * noise),
		  microseconds(habit->cpu_wait * noise), microseconds(habit->throttled),
		  microseconds(habit->brief), microseconds(habit->unexplained),
		  .cpu_waits = { 5000 });
	if (habit->stack)
		chunk_add(chunk, wait_sums, 1, thread, add_stack(chunk, habit->stack), waker,
			  waker ? 0 : CHUNK_WAIT_INTERRUPT,
			  (uint32_t)MAX(microseconds(habit->blocked) / each_us, 1),
			  microseconds(habit->blocked), each_us, each_us);
}

/* Records the seconds from `first` up to 40, and asks about the last 20. */
static void find(struct buffer *text, const struct habit *habits, int first, uint64_t *seed)
{
	AUTO_EXPLANATION struct explanation explanation = { 0 };
	struct selection selection = { .since = AT(20), .until = AT(40) };
	struct findings findings;
	RECORDING(recording);

	for (int second = first; second < 40; second++) {
		struct chunk *chunk = add_period(&recording, second, second + 1);

		for (int index = 0; index < MOST_HABITS; index++)
			for (int thread = 0; thread < habits[index].threads; thread++)
				if (second >= habits[index].since && second < habits[index].until)
					add_habit(chunk, &habits[index],
						  1000 * (index + 1) + thread,
						  seed ? 0.7 + (double)random_below(seed, 60) / 100
						       : 1);
	}
	assert_int_equal(explanation_build(&explanation, &recording.source, &selection, NULL), 0);
	assert_true(findings_choose(&findings, &explanation));
	why_put_finding(text, &explanation, &findings);
}

static void the_first_sentence_says_what_the_figures_support(void **state UNUSED)
{
	static const struct {
		const char *start;
		struct habit habits[MOST_HABITS];
		int first;
	} cases[] = {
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
		  { { 0, 20, 1, .unexplained = 1 },
		    { 20, 40, 1, LOCK_STACK, "db", 100, .blocked = 1 } },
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
		/* Half of the period before is enough, and is scaled up. */
		{ "Nothing stands out against the period before",
		  { { 10, 40, 1, .running = 0.9 } },
		  0 },
	};

	for (size_t index = 0; index < LENGTH(cases); index++) {
		AUTO_BUFFER struct buffer text = { 0 };

		find(&text, cases[index].habits, cases[index].first, NULL);
		if (strncmp(buffer_text(&text), cases[index].start, strlen(cases[index].start)) !=
		    0)
			fail_msg("got: %s\nnot: %s", buffer_text(&text), cases[index].start);
	}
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

static void advice_fits_the_reason_for_missing_waits(void **state UNUSED)
{
	AUTO_EXPLANATION struct explanation explanation = { 0 };
	struct selection selection = everything();
	RECORDING(recording);

	add_chunk(&recording, 0, 60)->flags = CHUNK_SUMMARY;
	assert_int_equal(explanation_build(&explanation, &recording.source, &selection, NULL), 0);
	assert_contains(why_waits_are_missing(&explanation), "max-size");
	assert_null(strstr(why_waits_are_missing(&explanation), "waits = on"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_finding_names_the_causes_and_the_change),
		cmocka_unit_test(the_first_sentence_says_what_the_figures_support),
		cmocka_unit_test(a_service_that_only_jitters_has_no_cause),
		cmocka_unit_test(advice_fits_the_reason_for_missing_waits),
		cmocka_unit_test(a_hostile_name_stays_text_and_lines_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
