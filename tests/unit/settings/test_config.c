#include <ctype.h>

#include "settings/config.h"
#include "unit/unit.h"

#define PICK(seed, ...)                                         \
	({                                                      \
		const char *choices_[] = { __VA_ARGS__ };       \
		choices_[random_below(seed, LENGTH(choices_))]; \
	})

static void parse(struct config *config, const char *text)
{
	struct hc_error error;

	assert_done(config_parse(config, "F", text, strlen(text), &error) == 0, error);
}

static void no_config_means_history_of_the_whole_host(void **state UNUSED)
{
	AUTO_CONFIG struct config config = { 0 };
	struct hc_error error;

	assert_done(config_load(&config, "", &error) == 0, error);
	assert_int_equal(config.sessions.count, 1);
	assert_true(config.sessions.items[0].is_history);
	assert_contains(config.sessions.items[0].run,
			"cgroup=/ event=cpu-clock frequency=99 unwind=auto waits=on "
			"wait-threshold=1ms max-size=1G max-age=7d");
	assert_null(config_next_warning(&config, NULL));
}

static void a_perf_config_has_its_sessions_and_no_history(void **state UNUSED)
{
	AUTO_CONFIG struct config config = { 0 };
	int count;

	parse(&config, "[report]\nchildren = no\n[session-B]\nrun = -a\n[session-off]\n"
		       "[session-a]\nrun = -e task-clock -a\n[session-b]\nrun = \"-g  -a\"");
	assert_int_equal(config.sessions.count, 2);
	assert_string_equal(config.sessions.items[0].name, "b");
	assert_string_equal(config.sessions.items[0].run, "-g  -a");
	assert_string_equal(config.sessions.items[1].name, "a");
	assert_null(config_next_warning(&config, NULL));

	AUTO_FREE char **arguments =
		plan_arguments(config.sessions.items, (const char *[]){ "record", NULL }, &count);

	assert_int_equal(count, 3);
	assert_string_equal(arguments[1], "-g");
	assert_string_equal(arguments[2], "-a");
	assert_null(arguments[3]);
}

static void an_error_names_its_line_and_cause(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "[history]\nmax-size = lots", "F:2: [history] max-size: 'lots' is not a size" },
		{ "[history]\nmax-size = 1,5G", "F:2: [history] max-size: '1,5G' is not a size" },
		{ "[history]\nwaits = maybe",
		  "F:2: [history] waits: 'maybe' is neither on nor off" },
		{ "[history]\nwait-threshold = 1us", "F:2: [history] wait-threshold: " },
		{ "[history]\ncpu-budget = 0.05",
		  "F:2: [history] cpu-budget: '0.05' is not a percentage" },
		{ "[history]\ncpu-budget = 0.5%",
		  "F:2: [history] cpu-budget: cpu-budget is 0.5%; the least" },
		{ "[history]\nmax-size = 10", "F:2: [history] max-size: " },
		{ "[history]\n\nmax-age = 7", "F:3: [history] max-age: '7' is not a duration" },
		{ "[history]\nmax-age = 6M", "F:2: [history] max-age: '6M' could be minutes or" },
		{ "[history]\ncgroup = '/a'", "F:2: [history] cgroup: single quotes would be" },
		{ "[history]\nfrequency = -1", "F:2: [history] frequency: '-1' is not a whole" },
		{ "[history]\nfrequency = 0", "F:2: [history] frequency: " },
		{ "[history]\nevent = cpu-clack", "F:2: [history] event: " },
		{ "[history]\ncgroup = # later", "F:2: [history] cgroup: the value is missing" },
		{ "[daemon]\nbase = ~/perf", "F:2: [daemon] base: '~/perf' is not an absolute" },
		{ "[session-a]\nrnu = -a", "F:2: [session-a] run: it is missing" },
		{ "[session-a]\n\nrun = -a --ovewrite", "F:3: [session-a] run: unknown option" },
		{ "[session-a.b]\nrun = -a", "F:2: [session-a.b] run: a session's name is" },
		{ "[session-history]\nrun = -a\n[history]", "F:3: [history]: [history] and" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		AUTO_CONFIG struct config config = { 0 };
		struct hc_error error;

		assert_int_equal(
			config_parse(&config, "F", cases[i][0], strlen(cases[i][0]), &error), -1);
		assert_contains(error.message, cases[i][1]);
	}
}

static void what_is_ignored_gets_a_warning(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "[history]\nmax_size = 1G", "F:2: [history] has no key max_size (did you mean" },
		{ "[daemon]\nbsae = /b", "F:2: [daemon] has no key bsae (did you mean base?)" },
		{ "[trigger-x]\nwhen = cpu > 1%", "F:1: [trigger-x] saves no snapshots" },
		{ "[histroy]", "F:1: [histroy] is not a section (did you mean history?)" },
		{ "[session \"a\"]\nrun = -a", "F:2: [session.a] run is ignored" },
		{ "[trigger_a]\nwhen = x",
		  "F:1: [trigger_a] is ignored; it is written [trigger-NAME]" },
		{ "[monitor \"a\"]", "F:1: [monitor.a] is ignored; it is written [monitor-NAME]" },
		{ "[session-a]\nrun = -a --max-size 1 GB",
		  "F:2: [session-a] run: 'GB' is taken as" },
		{ "[session-a]\nrun = -a // all",
		  "F:2: [session-a] run: '//' is taken as the program" },
		{ "[fleet]\nulr = x", "F:2: [fleet] has no key ulr (did you mean url?)" },
		{ "base = /b", "F:1: base comes before any [section]" },
		{ "[daemon]", "so nothing is recorded" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		AUTO_CONFIG struct config config = { 0 };

		parse(&config, cases[i][0]);
		assert_contains(config_next_warning(&config, NULL) ?: "", cases[i][1]);
	}
}

static void a_program_that_exists_and_perfs_own_quotes_pass_unremarked(void **state UNUSED)
{
	AUTO_CONFIG struct config config = { 0 };

	parse(&config, "[session-a]\nrun = sleep 1\n[session-b]\nrun = /bin/sh\n"
		       "[session-c]\nrun = ./later\n[pager]\nreport = 'less'");
	assert_null(config_next_warning(&config, NULL));
}

/* Writes one line, or two, as some person or editor might. `value` is NULL for a header. */
static void put_untidily(struct buffer *text, const char *name, const char *value, uint64_t *seed)
{
	const char *ending = PICK(seed, "\n", "\r\n", "\r");
	const char *quote = PICK(seed, "", "\"");

	buffer_printf(text, "%s", PICK(seed, "", "\t", "    "));
	for (; *name; name++)
		buffer_printf(text, "%c", random_below(seed, 3) ? *name : toupper(*name));
	if (value)
		buffer_printf(text, "%s%s%s%s", PICK(seed, "=", " = ", "\t=\t", " =\\\n  "), quote,
			      value, quote);
	buffer_printf(text, "%s%s", PICK(seed, "", " \t", " # a \"note", "; k = v\\"), ending);
	if (random_below(seed, 3) == 0)
		buffer_printf(text, "%s%s", PICK(seed, " ", "# [history]"), ending);
}

static void an_untidy_config_reads_as_the_tidy_one(void **state UNUSED)
{
	uint64_t seed = 7;

	for (int round = 0; round < 500; round++) {
		AUTO_BUFFER struct buffer text = { 0 };
		AUTO_CONFIG struct config config = { 0 };

		buffer_printf(&text, "%s", PICK(&seed, "", "\xef\xbb\xbf"));
		put_untidily(&text, "[daemon]", NULL, &seed);
		put_untidily(&text, "base", "/Var/my base", &seed);
		put_untidily(&text, PICK(&seed, "[history]", "[ history ]"), NULL, &seed);
		put_untidily(&text, "cgroup", "/A\\x2db.slice/*", &seed);
		put_untidily(&text, "frequency", PICK(&seed, "49", "49 Hz", "049"), &seed);
		put_untidily(&text, "unwind", PICK(&seed, "auto", "Auto", "AUTO"), &seed);
		put_untidily(&text, "max-size", PICK(&seed, "2G", "2g", "2Gi", "2 GB", "2048MiB"),
			     &seed);
		put_untidily(&text, "max-age", PICK(&seed, "36h", "1.5 days", "1d 12H"), &seed);
		put_untidily(&text, "[session-one]", NULL, &seed);
		put_untidily(&text, "run", "-F 9 -a", &seed);
		parse(&config, buffer_text(&text));

		assert_string_equal(config.base, "/Var/my base");
		assert_int_equal(config.sessions.count, 2);
		assert_contains(config_find(&config, "history")->run,
				"cgroup=/A\\x2db.slice/* event=cpu-clock frequency=49 unwind=auto "
				"waits=on wait-threshold=1ms max-size=2G max-age=36h");
		assert_string_equal(config_find(&config, "one")->run, "-F 9 -a");
		assert_null(config_next_warning(&config, NULL));
	}
}

static void monitors_are_checked_and_leave_the_history_session_as_it_was(void **state UNUSED)
{
	AUTO_CONFIG struct config plain = { 0 };
	AUTO_CONFIG struct config config = { 0 };
	static const char *const faults[][2] = {
		{ "[monitor-]", "the name is missing" },
		{ "[monitor-a]\ncache = maybe", "F:2: [monitor-a] cache: 'maybe' is neither" },
		{ "[monitor-a]\n[session-history]\nrun = -a",
		  "[monitor-a] and [session-history] clash" },
		{ "[monitor-a]\ndepth = -1", "not a number of levels" },
		{ "[monitor-a]\ncgroup = /a/../b", "has . or .. in it" },
		{ "[monitor-a]\nevents = r1,r2,r3,r4,r5,r6,r7,r8,r9\n"
		  "[monitor-b]\nevents = r9,r10,r11,r12,r13,r14,r15,r16,r17",
		  "F:4: [monitor-b] events: more than 16" },
	};

	parse(&plain, "[history]");
	parse(&config, "[history]\n[monitor-a]\nevents = cs, faults\n[monitor-b]\n"
		       "[monitor-a]\ncgroup = /x/*\nCache = Yes");
	assert_string_equal(config.sessions.items[0].run, plain.sessions.items[0].run);
	assert_string_equal(config.monitors.items[0].events, "cs,faults");
	assert_true(config.monitors.items[0].cache);
	assert_contains(config_next_warning(&config, NULL), "F:4: [monitor-b] measures nothing");
	for (size_t i = 0; i < LENGTH(faults); i++) {
		AUTO_CONFIG struct config broken = { 0 };
		struct hc_error error;

		assert_int_equal(
			config_parse(&broken, "F", faults[i][0], strlen(faults[i][0]), &error), -1);
		assert_contains(error.message, faults[i][1]);
	}
}

static void monitors_alone_get_a_history_without_samples(void **state UNUSED)
{
	AUTO_CONFIG struct config config = { 0 };

	parse(&config, "[monitor-a]\nevents = cs\n[trigger-b]\nwhen = cpu > 1%");
	assert_contains(config_find(&config, "history")->run, "event=dummy");
	assert_contains(config_find(&config, "history")->run, "unwind=fp waits=off");
	assert_contains(config_next_warning(&config, NULL), "F:3: [trigger-b] saves no stacks");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_config_means_history_of_the_whole_host),
		cmocka_unit_test(monitors_are_checked_and_leave_the_history_session_as_it_was),
		cmocka_unit_test(monitors_alone_get_a_history_without_samples),
		cmocka_unit_test(a_perf_config_has_its_sessions_and_no_history),
		cmocka_unit_test(an_error_names_its_line_and_cause),
		cmocka_unit_test(what_is_ignored_gets_a_warning),
		cmocka_unit_test(a_program_that_exists_and_perfs_own_quotes_pass_unremarked),
		cmocka_unit_test(an_untidy_config_reads_as_the_tidy_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
