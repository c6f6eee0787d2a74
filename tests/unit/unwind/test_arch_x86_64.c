#include "unit/unit.h"
#include "unwind/arch.h"
#include "unwind/rule_map.h"

#define CODE(bytes) reader_make(bytes, sizeof(bytes) - 1)

/* `expected` has a character a byte: how many words are on the stack. */
static void expect_rules(struct rule_map *map, const char *expected)
{
	char found[64] = "";

	rule_map_finish_layer(map);
	array_for_each(span, &map->spans) {
		const struct rule *rule = &map->rules.items[span->rule - 1];

		memset(found + span->start, '0' + rule->cfa.offset / 8, span->end - span->start);
	}
	rule_map_free(map);
	assert_string_equal(found, expected);
}

static void stubs_are_followed_through_their_pushes(UNUSED void **state)
{
	struct rule_map map = { 0 };

	arch_infer_stubs(CODE("\xff\x35...."
			      "\xff\x25...."
			      "\x0f\x1f\x40\0"
			      "\xff\x25...."
			      "\x68...."
			      "\xe9...."),
			 0, &map);
	expect_rules(&map, "2222223333333333"
			   "1111111111122222");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stubs_are_followed_through_their_pushes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
