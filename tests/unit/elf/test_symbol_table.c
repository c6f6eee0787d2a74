#include "elf/table_builder.h"
#include "unit/unit.h"

static struct symbol_table *finish(struct table_builder *builder)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	table_builder_finish(builder, &bytes);
	table_builder_free(builder);
	assert_false(bytes.failed);
	return symbol_table_copy(bytes.data, bytes.size);
}

static struct symbol_table *build(const struct symbol *symbols, size_t count)
{
	struct table_builder builder = { 0 };

	for (size_t i = 0; i < count; i++)
		table_builder_add_symbol(&builder, &symbols[i]);
	return finish(&builder);
}

static void the_plainest_alias_is_chosen(UNUSED void **state)
{
	static const struct symbol symbols[] = {
		{ "__libc_read", 16, 32, false, SYMBOL_GLOBAL },
		{ "rd", 16, 32, false, SYMBOL_LOCAL },
		{ "read@@GLIBC_2.2.5", 16, 32, false, SYMBOL_WEAK },
		{ "c+0x10", 16, 32, false, SYMBOL_PLACEHOLDER },
	};
	struct symbol_table *table = build(symbols, LENGTH(symbols));

	assert_string_equal(table_symbol(table, 15), "");
	assert_string_equal(table_symbol(table, 16), "read");
	assert_string_equal(table_symbol(table, 31), "read");
	assert_string_equal(table_symbol(table, 32), "");
	assert_string_equal(table_symbol(table, 16 + (UINT64_C(1) << 32)), "");
	symbol_table_free(table);
}

static void overlapping_symbols_each_keep_their_own_code(UNUSED void **state)
{
	static const struct symbol symbols[] = {
		{ "outer", 100, 200, false, SYMBOL_GLOBAL },
		{ "inner", 120, 130, false, SYMBOL_GLOBAL },
		{ "loop_label", 140, 999, true, SYMBOL_LOCAL },
		{ "x+0x96", 150, 160, false, SYMBOL_PLACEHOLDER },
		{ "no_size", 300, 999, true, SYMBOL_GLOBAL },
		{ "x+0x190", 400, 410, false, SYMBOL_PLACEHOLDER },
		{ "sized_by_its_rules", 500, 999, true, SYMBOL_GLOBAL },
		{ "x+0x1f4", 500, 510, false, SYMBOL_PLACEHOLDER },
	};
	static const struct {
		uint64_t offset;
		const char *name;
	} expected[] = {
		{ 119, "outer" },   { 120, "inner" }, { 130, "outer" },
		{ 155, "outer" },   { 200, "" },      { 399, "no_size" },
		{ 400, "x+0x190" }, { 410, "" },      { 509, "sized_by_its_rules" },
		{ 510, "" },
	};
	struct symbol_table *table = build(symbols, LENGTH(symbols));

	for (size_t i = 0; i < LENGTH(expected); i++)
		assert_string_equal(table_symbol(table, expected[i].offset), expected[i].name);
	symbol_table_free(table);
}

static void names_are_demangled(UNUSED void **state)
{
	static const char *const names[][2] = {
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi",
		  "std::vector<int, std::allocator<int> >::push_back" },
		{ "_Znwm@plt", "operator new@plt" },
		{ "_ZN4core3ptr13drop_in_place17h0123456789abcdefE", "core::ptr::drop_in_place" },
		{ "_RNvCs1234_7mycrate3foo", "mycrate::foo" },
		{ "_Znonsense", "_Znonsense" },
		{ "example.com/tool@v2.Run", "example.com/tool@v2.Run" },
	};

	for (size_t i = 0; i < LENGTH(names); i++) {
		struct symbol_table *table =
			build(&(struct symbol){ .name = names[i][0], .end = 1 }, 1);

		assert_string_equal(table_symbol(table, 0), names[i][1]);
		symbol_table_free(table);
	}
}

/* "_Z1fI", `count` times `opening`, "i", as many times `closing`, and "Evv". */
static struct symbol_table *build_nested(const char *opening, const char *closing, size_t count)
{
	AUTO_BUFFER struct buffer name = { 0 };

	buffer_printf(&name, "_Z1fI");
	for (size_t i = 0; i < 2 * count; i++)
		buffer_printf(&name, "%s%s", i == count ? "i" : "", i < count ? opening : closing);
	buffer_printf(&name, "Evv");
	return build(&(struct symbol){ .name = buffer_text(&name), .end = 1 }, 1);
}

static void no_symbol_takes_all_the_stack(UNUSED void **state)
{
	static const char *const nests[][2] = {
		{ "P", "" }, { "J", "E" }, { "1aI", "E" }, { "Xng", "" }
	};

	for (size_t i = 0; i < LENGTH(nests); i++) {
		size_t fits = (16384 - 9) / (strlen(nests[i][0]) + strlen(nests[i][1]));

		for (size_t count = fits; count <= 100 * fits; count *= 100) {
			struct symbol_table *table = build_nested(nests[i][0], nests[i][1], count);

			assert_memory_equal(table_symbol(table, 0), "_Z1fI", 5);
			symbol_table_free(table);
		}
	}
}

/* Each argument names the one before it twice. */
static void a_symbol_that_would_grow_without_bound_stays_mangled(UNUSED void **state)
{
	AUTO_BUFFER struct buffer name = { 0 };

	buffer_printf(&name, "_Z1fI1aIiiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		buffer_printf(&name, "S0_IS%c_S%c_E", *digit, *digit);
	buffer_printf(&name, "Evv");

	struct symbol_table *table =
		build(&(struct symbol){ .name = buffer_text(&name), .end = 1 }, 1);

	assert_string_equal(table_symbol(table, 0), name.data);
	symbol_table_free(table);
}

/* Spreads the spans over several pages. */
#define SCALE 4096

static void a_later_layer_of_rules_fills_only_the_gaps(UNUSED void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 200; round++) {
		struct table_builder builder = { 0 };
		int32_t expected[256] = { 0 };

		for (int32_t layer = 1; layer <= 3; layer++) {
			for (int span = 0; span < 6; span++) {
				uint64_t start = random_below(&seed, 200);
				uint64_t end = start + random_below(&seed, 40);

				rule_map_add(&builder.rules, start * SCALE, end * SCALE,
					     &(struct rule){ .cfa_addend = layer });
				for (uint64_t at = start; at < end; at++)
					expected[at] = expected[at] ?: layer;
			}
			rule_map_finish_layer(&builder.rules);
		}

		struct symbol_table *table = finish(&builder);

		for (uint64_t at = 0; at < LENGTH(expected); at++) {
			const struct rule *rule =
				table_rule(table, at * SCALE + random_below(&seed, SCALE));

			assert_int_equal(rule ? rule->cfa_addend : 0, expected[at]);
		}
		symbol_table_free(table);
	}
}

static void a_forged_table_cannot_point_outside_itself(UNUSED void **state)
{
	struct forgery {
		struct table_header header;
		struct table_symbol symbol;
		uint32_t page_end;
		struct table_step step;
		char names[4];
	} good = { { .symbol_count = 1, .page_count = 1, .step_count = 1, .names_size = 4 },
		   { 0, UINT32_MAX },
		   UINT32_MAX,
		   { 0, 1 },
		   "abc" };
	struct forgery bad[] = { good, good, good };
	struct symbol_table *table = symbol_table_copy(&good, sizeof(good));

	assert_string_equal(table_symbol(table, 0), "");
	assert_null(table_rule(table, 0));
	symbol_table_free(table);

	bad[0].header.symbol_count = UINT32_MAX;
	bad[1].names[3] = 'd';
	memset(bad[2].header.build_id, 'f', BUILD_ID_TEXT_SIZE);
	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_null(symbol_table_copy(&bad[i], sizeof(bad[i])));
}

static void a_forged_table_cannot_give_an_endless_name(UNUSED void **state)
{
	struct {
		struct table_header header;
		struct table_symbol symbol;
		char names[8192];
	} forgery = { .header = { .symbol_count = 1, .names_size = sizeof(forgery.names) } };

	memset(forgery.names, 'a', sizeof(forgery.names) - 1);

	struct symbol_table *table = symbol_table_copy(&forgery, sizeof(forgery));

	assert_int_equal(strlen(table_symbol(table, 0)), 0);
	symbol_table_free(table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_plainest_alias_is_chosen),
		cmocka_unit_test(overlapping_symbols_each_keep_their_own_code),
		cmocka_unit_test(names_are_demangled),
		cmocka_unit_test(no_symbol_takes_all_the_stack),
		cmocka_unit_test(a_symbol_that_would_grow_without_bound_stays_mangled),
		cmocka_unit_test(a_later_layer_of_rules_fills_only_the_gaps),
		cmocka_unit_test(a_forged_table_cannot_point_outside_itself),
		cmocka_unit_test(a_forged_table_cannot_give_an_endless_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
