#include <stdio.h>

#include "base/clock.h"
#include "base/units.h"
#include "perfrecord/record_parse.h"
#include "unit.h"

struct line {
	char text[256];
	char *words[32];
	struct record_options options;
	struct hc_error error;
};

static void line_free(struct line *line)
{
	record_options_free(&line->options);
}

#define AUTO_LINE CLEANUP(line_free)

static bool parse(struct line *line, const char *text)
{
	int count = 0;

	record_options_free(&line->options);
	snprintf(line->text, sizeof(line->text), "record %s", text);
	for (char *rest = line->text; (line->words[count] = strsep(&rest, " "));)
		count++;
	return record_options_parse(&line->options, count, line->words, &line->error) == 0;
}

static const struct record_options *parsed(struct line *line, const char *text)
{
	assert_done(parse(line, text), line->error);
	return &line->options;
}

static const struct hc_event *event_at(const struct line *line, size_t index)
{
	return line->options.events->list.items[index];
}

static void a_mistake_is_named(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "--ovewrite", "unknown option --ovewrite (did you mean --overwrite?)" },
		{ "--switch", "--switch could be" },
		{ "-aY", "unknown option -Y" },
		{ "-m", "--mmap-pages needs a value" },
		{ "--overwrite=1", "--overwrite takes no value" },
		{ "--aio=2", "--aio is not supported" },
		{ "--threads=numa", "'numa' is not a number of threads" },
		{ "--threads=0", "'0' is not a number of threads" },
		{ "-j any", "-j (--branch-filter) is not supported" },
		{ "-m 1k", "-m: '1k'" },
		{ "-m 0", "-m: '0'" },
		{ "-m 4,8", "AUX" },
		{ "--max-size 99999999999999G", "not a size" },
		{ "--switch-output=10", "'10' is not" },
		{ "-z23", "1 to 22" },
		{ "-p 1,,2", "not a list" },
		{ "-p 0", "not a list" },
		{ "-D -2", "neither" },
		{ "-k sundial", "unknown clock" },
		{ "-F 99 -c 5", "choose one" },
		{ "--filter a==1", "there is none" },
		{ "-e cs --filter a==1", "cs is no tracepoint" },
		{ "-e cs -G a,b", "no event to go with" },
		{ "-e cs -G a true", "add -a" },
		{ "--switch-max-files 2", "add --switch-output" },
		{ "--switch-output -o -", "pipe" },
		{ "--overwrite -k raw", "monotonic_raw" },
		{ "--control pipe:a", "--control: " },
	};

	for (size_t index = 0; index < LENGTH(cases); index++) {
		AUTO_LINE struct line line = { 0 };

		assert_false(parse(&line, cases[index][0]));
		assert_contains(line.error.message, cases[index][1]);
	}
}

static void a_suffix_s_case_tells_a_size_from_a_time(UNUSED void **state)
{
	AUTO_LINE struct line line = { 0 };

	assert_int_equal(parsed(&line, "--switch-output=1M")->rotation.cause, ROTATE_BY_SIZE);
	assert_int_equal(line.options.rotation.every, MIB);
	assert_int_equal(parsed(&line, "--switch-output=1m")->rotation.cause, ROTATE_BY_TIME);
	assert_int_equal(line.options.rotation.every, MINUTE);
	assert_int_equal(
		parsed(&line, "--switch-output-event cs --switch-output=1m")->rotation.cause,
		ROTATE_ON_SIGNAL);
	assert_int_equal(parsed(&line, "-m 10M")->pages * (size_t)getpagesize(), 16 * MIB);
	assert_int_equal(parsed(&line, "-m 3")->pages, 4);
}

static void options_end_at_the_command(UNUSED void **state)
{
	AUTO_LINE struct line line = { 0 };

	assert_string_equal(parsed(&line, "--overw ls -a")->command[1], "-a");
	assert_false(record_watches_cpus(&line.options));
	assert_true(event_at(&line, 0)->attr.inherit && event_at(&line, 0)->attr.enable_on_exec);
	assert_true(record_watches_cpus(parsed(&line, "-g")));
	assert_false(record_watches_cpus(parsed(&line, "-a -t 5")));
	assert_false(event_at(&line, 0)->attr.inherit);
}

static void cgroups_go_with_events_in_order(UNUSED void **state)
{
	AUTO_LINE struct line line = { 0 };

	parsed(&line, "-e cs,faults,migrations -G a,,/b/c -e cpu-clock,task-clock -G d -e dummy");
	assert_string_equal(event_at(&line, 0)->cgroup, "/a");
	assert_null(event_at(&line, 1)->cgroup);
	assert_string_equal(event_at(&line, 2)->cgroup, "/b/c");
	assert_string_equal(event_at(&line, 3)->cgroup, "/d");
	assert_string_equal(event_at(&line, 4)->cgroup, "/d");
	assert_null(event_at(&line, 5)->cgroup);
}

static void terms_beat_options(UNUSED void **state)
{
	AUTO_LINE struct line line = { 0 };

	parsed(&line,
	       "-F 99 -g --overwrite --all-user -e cs,cs/period=5,call-graph=no,no-overwrite/k");

	const struct perf_event_attr *plain = &event_at(&line, 0)->attr;
	const struct perf_event_attr *fixed = &event_at(&line, 1)->attr;

	assert_true(plain->freq && plain->write_backward && plain->exclude_kernel);
	assert_int_equal(plain->sample_freq, 99);
	assert_true(plain->sample_type & PERF_SAMPLE_CALLCHAIN);
	assert_false(fixed->freq || fixed->write_backward || fixed->exclude_kernel);
	assert_int_equal(fixed->sample_period, 5);
	assert_false(fixed->sample_type & PERF_SAMPLE_CALLCHAIN);
}

static void a_session_must_record(UNUSED void **state)
{
	struct hc_error error;

	const char *program;

	assert_done(record_check(2, (char *[]){ "record", "-a", NULL }, &program, &error) == 0,
		    error);
	assert_int_equal(
		record_check(2, (char *[]){ "record", "--dry-run", NULL }, &program, &error), -1);
	assert_contains(error.message, "--dry-run");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mistake_is_named),
		cmocka_unit_test(a_suffix_s_case_tells_a_size_from_a_time),
		cmocka_unit_test(options_end_at_the_command),
		cmocka_unit_test(cgroups_go_with_events_in_order),
		cmocka_unit_test(terms_beat_options),
		cmocka_unit_test(a_session_must_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
