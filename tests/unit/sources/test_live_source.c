#include "unit/scan/recording.h"

#include "analysis/profile/profile.h"
#include "sources/live_source.h"

static void what_does_not_fit_in_memory_is_counted(UNUSED void **state)
{
	struct live_options options = {
		.command = (char *[]){ "sh", "-c",
				       "dd if=/dev/zero of=/dev/null bs=1 count=200000 "
				       "status=none; sleep 0.5",
				       NULL },
		.only_command = true,
		.code = LIVE_NO_CODE,
	};
	struct selection selection = { .until = AFTER_ALL_TIME };
	AUTO_PROFILE struct profile profile = { 0 };
	struct hc_error error;
	int going;

	if (geteuid() != 0) {
		print_message("tracepoints take root\n");
		skip();
	}
	live_events_add(&options.events, "syscalls:sys_enter_write", false);

	AUTO_SOURCE struct source *source = live_source_keep(&options, 2 * MIB, &error);

	assert_done(source, error);

	int64_t began = source->spans->since;

	while ((going = live_source_step(source, 20, &error)) > 0)
		continue;
	keys_parse("comm", &profile.keys, NULL);
	assert_done(going == 0 &&
			    scan_alone(source, &error, profile_scan, &profile, &selection) == 0,
		    error);
	assert_int_equal(profile.coverage.losses.count, 1);
	assert_string_equal(profile.coverage.losses.items[0].kind, "memory-limit");
	assert_true(profile.coverage.since > began);

	uint64_t kept = profile.events.count ? profile.events.items[0].total.samples : 0;

	assert_int_equal(profile.coverage.losses.items[0].count + kept, 200000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_does_not_fit_in_memory_is_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
