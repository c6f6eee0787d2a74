#include <stdio.h>

#include "symbols/kernel/ksymbols.h"
#include "unit.h"

struct ksymbol_record {
	struct perf_event_header header;
	uint64_t start;
	uint32_t size;
	uint16_t type;
	uint16_t flags;
	char name[8];
};

static bool apply(struct code_map *map, uint64_t time, struct ksymbol_record bytes)
{
	bytes.header = (struct perf_event_header){ PERF_RECORD_KSYMBOL, 0, sizeof(bytes) };
	bytes.type = PERF_RECORD_KSYMBOL_TYPE_BPF;
	return ksymbols_apply(map, &(struct hc_record){ .time = time, .header = &bytes.header });
}

static const char *name_at(const struct code_map *map, uint64_t address, uint64_t time)
{
	const struct code *code = ksymbols_find(map, address, time);

	return code ? code->name : "";
}

static void a_program_owns_its_addresses_only_while_it_is_loaded(UNUSED void **state)
{
	CLEANUP(code_map_free) struct code_map map = { .max_bytes = KSYMBOLS_MAX_BYTES };

	assert_true(
		apply(&map, 10, (struct ksymbol_record){ .start = 64, .size = 32, .name = "a" }));
	assert_true(apply(
		&map, 20,
		(struct ksymbol_record){
			.start = 64, .size = 8, .flags = PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER }));
	assert_true(
		apply(&map, 30, (struct ksymbol_record){ .start = 64, .size = 8, .name = "b" }));

	assert_string_equal(name_at(&map, 64, 9), "");
	assert_string_equal(name_at(&map, 64, 10), "a");
	assert_string_equal(name_at(&map, 64, 20), "");
	assert_string_equal(name_at(&map, 64, 30), "b");
	assert_string_equal(name_at(&map, 72, 30), "");
}

static void a_name_without_an_end_is_refused(UNUSED void **state)
{
	CLEANUP(code_map_free) struct code_map map = { .max_bytes = KSYMBOLS_MAX_BYTES };
	struct ksymbol_record bytes = { .start = 64, .size = 8 };

	memset(bytes.name, 'x', sizeof(bytes.name));
	assert_false(apply(&map, 10, bytes));
	assert_string_equal(name_at(&map, 64, 10), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_program_owns_its_addresses_only_while_it_is_loaded),
		cmocka_unit_test(a_name_without_an_end_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
