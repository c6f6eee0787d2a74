#include "../unit.h"
#include "symbols/arch.h"
#include "symbols/rule_map.h"

#define CODE(bytes) reader_make(bytes, sizeof(bytes) - 1)

/* `expected` has a character a byte: how many words are on the stack, or f for a frame pointer. */
static void expect_rules(struct rule_map *map, const char *expected)
{
	char found[64] = "";

	rule_map_finish_layer(map);
	array_for_each(span, &map->spans) {
		const struct rule *rule = &map->rules.items[span->rule - 1];

		memset(found + span->start,
		       rule->flags & RULE_FRAMED ? 'f' : '0' + rule->cfa.offset / 8,
		       span->end - span->start);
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

static void a_frame_pointer_counts_only_between_prologue_and_return(UNUSED void **state)
{
	struct rule_map map = { 0 };

	arch_infer_function(CODE("\x55"
				 "\x48\x89\xe5"
				 "\x90"
				 "\x5d\xc3"
				 "\x90"
				 "\xc9\xc3"),
			    0, &map);
	expect_rules(&map, "1222ff1ff1");
	map = (struct rule_map){ 0 };
	arch_infer_function(CODE("\x55\x53\x90\x5b\x5d\xc3"), 0, &map);
	expect_rules(&map, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stubs_are_followed_through_their_pushes),
		cmocka_unit_test(a_frame_pointer_counts_only_between_prologue_and_return),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
