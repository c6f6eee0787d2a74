#include "elf/symbol_table.h"
#include "perfdata/dump_feature.h"
#include "unit.h"

#define AUTO_DUMP_FEATURE CLEANUP(dump_feature_free)

static const struct rule framed = { .cfa = { .base = 6, .offset = 16 }, .flags = RULE_FRAMED };

static void encode_example(struct buffer *body)
{
	AUTO_DUMP_FEATURE struct dump_feature feature = { 0 };

	dump_feature_keep(
		&feature,
		&(struct location){ .binary = "/app",
				    .build_id = "aa11",
				    .symbol = "first",
				    .offset = 0x40,
				    .rule = &framed,
				    .segment = &(struct table_segment){ .bias = 0x400000 } },
		false);
	dump_feature_keep(
		&feature,
		&(struct location){
			.binary = "/app", .build_id = "bb22", .symbol = "second", .offset = 0x40 },
		false);
	dump_feature_keep(
		&feature,
		&(struct location){
			.binary = "[ext4]", .build_id = "", .symbol = "ext4_sync", .offset = 0x40 },
		true);
	dump_feature_add_loss(&feature, LOSS_OVERWRITTEN, 1, 100, 200);
	dump_feature_add_loss(&feature, LOSS_LATE_NAMES, 0, 100, 200);
	dump_feature_encode(&feature, body);
}

static const char *recall(const struct dump_feature *feature, const char *binary,
			  const char *build_id, uint64_t offset)
{
	struct location location = { .binary = binary, .build_id = build_id, .offset = offset };

	return dump_feature_recall(feature, &location, false) ? location.symbol : "(nothing)";
}

static void what_was_kept_is_recalled_by_build(UNUSED void **state)
{
	AUTO_BUFFER struct buffer body = { 0 };
	AUTO_DUMP_FEATURE struct dump_feature feature = { 0 };
	struct location kernel = { .offset = 0x40 };
	struct location moved = { .binary = "/elsewhere", .build_id = "aa11", .offset = 0x40 };

	encode_example(&body);
	assert_true(dump_feature_decode(&feature, reader_make(body.data, body.size)));
	assert_string_equal(recall(&feature, "/app", "bb22", 0x40), "second");
	assert_string_equal(recall(&feature, "/app", "bb22", 0x41), "(nothing)");
	assert_string_equal(recall(&feature, "/app", "cc33", 0x40), "(nothing)");
	assert_true(dump_feature_recall(&feature, &moved, false));
	assert_string_equal(moved.binary, "/elsewhere");
	assert_int_equal(moved.segment->bias, 0x400000);
	assert_memory_equal(moved.rule, &framed, sizeof(framed));
	assert_true(dump_feature_recall(&feature, &kernel, true));
	assert_string_equal(kernel.binary, "[ext4]");
	assert_string_equal(kernel.symbol, "ext4_sync");
	assert_int_equal(feature.losses.count, 1);
	assert_string_equal(string_pool_get(&feature.strings, feature.losses.items->kind),
			    "overwritten");
	assert_int_equal(feature.losses.items->until, 200);
}

static void binaries_that_cannot_be_told_apart_get_no_name(UNUSED void **state)
{
	AUTO_DUMP_FEATURE struct dump_feature feature = { 0 };

	dump_feature_keep(&feature,
			  &(struct location){
				  .binary = "/app", .build_id = "", .symbol = "one", .offset = 8 },
			  false);
	assert_string_equal(recall(&feature, "/app", "", 8), "one");
	dump_feature_keep(
		&feature,
		&(struct location){
			.binary = "/app", .build_id = "", .symbol = "other", .offset = 8 },
		false);
	dump_feature_keep(&feature,
			  &(struct location){
				  .binary = "/app", .build_id = "", .symbol = "one", .offset = 8 },
			  false);
	assert_string_equal(recall(&feature, "/app", "", 8), "");
}

static void a_cut_section_is_refused_and_a_damaged_one_is_harmless(UNUSED void **state)
{
	AUTO_BUFFER struct buffer body = { 0 };

	encode_example(&body);
	for (size_t size = 0; size < body.size; size++) {
		AUTO_DUMP_FEATURE struct dump_feature feature = { 0 };

		assert_false(dump_feature_decode(&feature, reader_make(body.data, size)));
		assert_int_equal(feature.places.count + feature.losses.count, 0);
	}
	for (size_t at = 0; at < body.size; at++) {
		char before = body.data[at];

		for (int value = 0; value < 256; value++) {
			AUTO_DUMP_FEATURE struct dump_feature feature = { 0 };

			body.data[at] = (char)value;
			dump_feature_decode(&feature, reader_make(body.data, body.size));
			assert_true(strlen(recall(&feature, "/app", "aa11", 0x40)) < body.size);
		}
		body.data[at] = before;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_was_kept_is_recalled_by_build),
		cmocka_unit_test(binaries_that_cannot_be_told_apart_get_no_name),
		cmocka_unit_test(a_cut_section_is_refused_and_a_damaged_one_is_harmless),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
