#include "unit/unit.h"

#include "base/clock.h"
#include "settings/config.h"

static int parse(struct config *config, const char *keys, struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_printf(&text, "[trigger-t]\n%s\n[history]\n[session-sched]\nrun = -a\n", keys);
	return config_parse(config, "F", text.data, text.size, error);
}

static void a_condition_holds_on_one_side_of_its_threshold(void **state UNUSED)
{
	/* The amounts are those of two seconds. */
	static const struct {
		const char *when;
		double unmet;
		double met;
		const char *reason;
	} cases[] = {
		{ "cpu-pressure > 20%", 0.4e9, 0.5e9, "cpu-pressure 25.0% > 20%" },
		{ "CPU>150.5 % for 1m", 3e9, 4e9, "CPU 200.0% > 150.5% for 1m" },
		{ "cpu-usage < 1%", 0.02e9, 0, "cpu-usage 0.0% < 1%" },
		{ "page-faults > 1.5k/s", 3000, 3002, "page-faults 1501.0/s > 1500/s" },
		{ "major-faults", 0, 3, "major-faults happened 3 times" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct rise met = { cases[i].met, 2 * SECOND };
		struct condition condition;
		struct hc_error error;

		assert_done(condition_parse(&condition, cases[i].when, &error) == 0, error);
		assert_false(
			condition_holds(&condition, (struct rise){ cases[i].unmet, 2 * SECOND }));
		assert_true(condition_holds(&condition, met));
		assert_string_equal(condition_explain(&condition, met).text, cases[i].reason);
	}
}

static void every_key_is_read(void **state UNUSED)
{
	AUTO_CONFIG struct config config = { 0 };
	struct hc_error error;

	assert_done(parse(&config,
			  "when = io-pressure > 5%\ncgroup = /a/*\nbefore = 2m\nafter = 0\n"
			  "cooldown = 1h\nquota = 1 GB\nfrequency = 999 Hz\nsignal = Sched, sched",
			  &error) == 0,
		    error);

	const struct trigger_rule *rule = config_find_trigger(&config, "t");

	assert_int_equal(rule->condition.subject, GAUGE_IO_PRESSURE);
	assert_string_equal(rule->cgroup, "/a/*");
	assert_true(rule->before_ns == 2 * MINUTE && rule->after_ns == 0 &&
		    rule->cooldown_ns == HOUR);
	assert_true(rule->quota == GIB && rule->frequency == 999);
	assert_null(config_next_warning(&config, NULL));
}

static void a_fault_names_its_line_and_the_way_out(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "after = 1s", "F:1: [trigger-t]: `when` is missing" },
		{ "when = > 5%", "F:2: [trigger-t] when: begin with what to watch" },
		{ "when = cpu-presure > 5%", "(did you mean cpu-pressure?)" },
		{ "when = cpu-pressure", "needs > or < and a threshold" },
		{ "when = cpu-pressure > 0.2", "takes a percentage" },
		{ "when = cpu-pressure > 2,5%", "takes a percentage" },
		{ "when = cpu-pressure > nan%", "a number must follow >" },
		{ "when = cpu-pressure > 100%", "is never above 100%" },
		{ "when = cpu < 0%", "nothing is below 0" },
		{ "when = cpu > 5% for 5", "when: for: '5' is not a duration" },
		{ "when = cpu > 5% and more", "'and more' is left over" },
		{ "when = page-faults > 5", "takes a rate" },
		{ "when = page-faults > 5m/s", "takes a rate" },
		{ "when = page-fualts > 5/s", "page-fualts" },
		{ "when = page-faults,cpu-clock > 5/s", "counters do not add up" },
		{ "when = page-faults\nfilter = a == 1",
		  "filter: page-faults is not a tracepoint" },
		{ "when = cpu > 5%\nsignal = shed", "no [session-shed] (did you mean sched?)" },
		{ "when = cpu > 5%\nsignal = history", "there is no [session-history]" },
		{ "when = cpu > 5%\nquota = 5",
		  "F:3: [trigger-t] quota: it is the room for snapshots" },
		{ "when = cpu > 5%\nbefore = 2d", "the most is 1d" },
		{ "when = cpu > 5%\ncgroup = /a/../b", "give its plain path" },
		{ "[trigger-a.b]", "a trigger's name is" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		AUTO_CONFIG struct config config = { 0 };
		struct hc_error error = { 0 };

		parse(&config, cases[i][0], &error);
		assert_contains(error.message, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_condition_holds_on_one_side_of_its_threshold),
		cmocka_unit_test(every_key_is_read),
		cmocka_unit_test(a_fault_names_its_line_and_the_way_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
