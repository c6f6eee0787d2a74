#include "fleet/address.h"
#include "unit/unit.h"

static void a_url_has_a_server_a_user_and_a_database(void **state UNUSED)
{
	static const char *const cases[][4] = {
		{ "http://ch", "http://ch", "", "hindcast" },
		{ "http://ch:8123/", "http://ch:8123", "", "hindcast" },
		{ "https://ops@ch.example:8443/perf-eu/", "https://ch.example:8443", "ops",
		  "perf-eu" },
		{ "http://me@corp@[::1]:8123/a_b", "http://[::1]:8123", "me@corp", "a_b" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct fleet_address address;
		struct hc_error error;

		assert_done(fleet_address_parse(cases[i][0], &address, &error) == 0, error);
		assert_string_equal(address.server, cases[i][1]);
		assert_string_equal(address.user, cases[i][2]);
		assert_string_equal(address.database, cases[i][3]);
	}
}

static void a_faulty_url_is_refused_and_never_repeated(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "secret:8123", "does not begin with" },
		{ "file:///secret", "does not begin with" },
		{ "http://me:secret@ch", "holds a password" },
		{ "http://me:se/c@ret#secret@ch", "holds a password" },
		{ "http://ch/?password=secret", "holds a password" },
		{ "http://ch/?secret=1", "has parameters" },
		{ "http://me:secret", "host or port" },
		{ "http://", "host or port" },
		{ "http://[::1", "host or port" },
		{ "http://ch:65536", "host or port" },
		{ "http://ch/secret'--", "path is not one name" },
		{ "http://ch/a/secret", "path is not one name" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct hc_error error;

		assert_int_equal(
			fleet_address_parse(cases[i][0], &(struct fleet_address){ 0 }, &error), -1);
		assert_contains(error.message, cases[i][1]);
		assert_null(strstr(error.message, "secret"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_url_has_a_server_a_user_and_a_database),
		cmocka_unit_test(a_faulty_url_is_refused_and_never_repeated),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
