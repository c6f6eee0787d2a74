#include "symbols/kernel/kallsyms.h"
#include "unit/elf/fixture.h"

static int read_list(struct kallsyms *kallsyms, const char *text, struct hc_error *error)
{
	AUTO_CLOSE int file = memfd_create("kallsyms", 0);
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	write_file(path, text, strlen(text));
	return kallsyms_read(kallsyms, path, "/dev/null", error);
}

static void expect(const struct kallsyms *kallsyms, uint64_t address, const char *binary,
		   const char *symbol)
{
	struct location location;

	kallsyms_locate(kallsyms, address, &location);
	assert_string_equal(location.binary, binary);
	assert_string_equal(location.symbol, symbol);
}

static void functions_are_found_with_their_modules(UNUSED void **state)
{
	CLEANUP(kallsyms_free) struct kallsyms kallsyms;
	struct location location;
	struct hc_error error;

	assert_done(read_list(&kallsyms,
			      "0000000000001000 A per_cpu_thing\n"
			      "ffffffff81000000 T _text\n"
			      "ffffffff81000000 T startup_64\n"
			      "ffffffff81000100 t schedule\n"
			      "ffffffff81000200 T _etext\n"
			      "ffffffff81000300 D jiffies\n"
			      "ffffffffc0002000 t xfs_read\t[xfs]\n"
			      "ffffffffc0001000 t ext4_read\t[ext4]\n"
			      "no line at all\n",
			      &error) == 0,
		    error);
	expect(&kallsyms, 0xffffffff810000ff, "[kernel]", "startup_64");
	expect(&kallsyms, 0xffffffff81000100, "[kernel]", "schedule");
	expect(&kallsyms, 0xffffffff81000300, "[kernel]", "");
	expect(&kallsyms, 0xffffffffc0001010, "[ext4]", "ext4_read");
	expect(&kallsyms, 0xffffffffc0002010, "[xfs]", "xfs_read");
	expect(&kallsyms, 0xffffffffc1000000, "[kernel]", "");
	kallsyms_locate(&kallsyms, 0xffffffff81000123, &location);
	assert_int_equal(location.offset, 0x123);
}

static void hidden_addresses_give_a_warning_and_no_names(UNUSED void **state)
{
	CLEANUP(kallsyms_free) struct kallsyms kallsyms;
	struct hc_error error;

	assert_int_equal(read_list(&kallsyms,
				   "0000000000000000 T _text\n0000000000000000 t schedule\n",
				   &error),
			 -1);
	assert_contains(error.message, "kptr_restrict");
	expect(&kallsyms, 0xffffffff81000100, "[kernel]", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(functions_are_found_with_their_modules),
		cmocka_unit_test(hidden_addresses_give_a_warning_and_no_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
