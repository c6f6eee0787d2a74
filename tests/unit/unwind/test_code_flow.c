#include <dlfcn.h>

#include "elf/elf_recover.h"
#include "elf/extract.h"
#include "unit/elf/fixture.h"
#include "unwind/code_flow.h"

#define CODE(bytes) reader_make(bytes, sizeof(bytes) - 1)
#define ADDRESS 0x1000

static char letter_of(const struct rule *rule)
{
	return (char)(rule->flags & RULE_OUTERMOST ? 'o'
		      : rule->flags & RULE_SIGNAL  ? 's'
		      : rule->flags & RULE_FRAMED  ? (rule->cfa.load ? 'r' : 'f')
						   : '0' + rule->cfa.offset / 8);
}

/*
 * `code` begins with a function. `expected` has a character a byte: how many words are on the
 * stack, f for a frame pointer, r if that is realigned, o for outermost, s for a signal frame, .
 * for none.
 */
static void expect_rules(struct reader code, const char *expected)
{
	AUTO_CODE_FLOW struct code_flow flow = { 0 };
	CLEANUP(rule_map_free) struct rule_map map = { 0 };
	char found[64] = "";

	code_flow_add(&flow, ADDRESS, 0, code);
	code_flow_add_entry(&flow, ADDRESS);
	code_flow_infer(&flow, 0, &map);
	memset(found, '.', code.left);
	array_for_each(span, &map.spans)
		memset(found + span->start, letter_of(&map.rules.items[span->rule - 1]),
		       span->end - span->start);
	assert_string_equal(found, expected);
}

static void pushes_and_frame_pointers_are_followed(UNUSED void **state)
{
	/* push %rbp; push %rbx; sub $24,%rsp; add $24,%rsp; pop %rbx; pop %rbp; ret */
	expect_rules(CODE("\x55\x53\x48\x83\xec\x18\x48\x83\xc4\x18\x5b\x5d\xc3"), "1233336666321");
	/* push %rbp; mov %rsp,%rbp; sub %rax,%rsp; leave; ret */
	expect_rules(CODE("\x55\x48\x89\xe5\x48\x29\xc4\xc9\xc3"), "1222ffff1");
}

static void code_that_contradicts_itself_has_no_rules(UNUSED void **state)
{
	/* push %rax; ret */
	expect_rules(CODE("\x50\xc3"), "..");
	/* 1: push %rax; jne 1b; pop %rax; ret */
	expect_rules(CODE("\x50\x75\xfd\x58\xc3"), ".....");
}

static void rules_end_where_the_stack_is_switched(UNUSED void **state)
{
	/* mov %rdi,%rsp; call *%rsi; pop %rsp; ret */
	expect_rules(CODE("\x48\x89\xfc\xff\xd6\x5c\xc3"), "111....");
}

static void what_follows_a_call_that_never_returns_is_another_function(UNUSED void **state)
{
	/* push %rax; call *%rdi. Then: push %rbx; call *%rdi; pop %rbx; ret */
	expect_rules(CODE("\x50\xff\xd7\x53\xff\xd7\x5b\xc3"), "12212221");
}

static void the_cases_of_a_switch_have_its_frame(UNUSED void **state)
{
	/* push %rbx; jmp *%rax. Then: call *%rdi; pop %rbx; ret */
	expect_rules(CODE("\x53\xff\xe0\xff\xd7\x5b\xc3"), "1222221");
}

static void a_new_thread_has_no_caller_while_its_maker_has(UNUSED void **state)
{
	/* syscall; jne 1f; xor %ebp,%ebp; pop %rdi; call *%rsi; hlt; 1: ret */
	expect_rules(CODE("\x0f\x05\x75\x06\x31\xed\x5f\xff\xd6\xf4\xc3"), "111111oooo1");
}

static void a_signal_trampoline_begins_a_byte_early(UNUSED void **state)
{
	/* ret; nop; mov $15,%rax; syscall */
	expect_rules(CODE("\xc3\x90\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), "1ssssssssss");
}

static const struct rule *rule_at(const struct rule_map *map, uint64_t offset, size_t *from)
{
	while (*from < map->spans.count && map->spans.items[*from].end <= offset)
		++*from;

	const struct rule_span *span = *from < map->spans.count ? &map->spans.items[*from] : NULL;

	return span && span->start <= offset && span->rule ? &map->rules.items[span->rule - 1]
							   : NULL;
}

/* The compiler's own rules are the truth. Neither they nor any symbol are given to the inference.
 */
static void compare_with_eh_frame(const char *path)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_ELF_FILE struct elf_file file = { 0 };
	AUTO_TABLE_BUILDER struct table_builder truth = { 0 };
	AUTO_TABLE_BUILDER struct table_builder inferred = { 0 };
	uint64_t total = 0;
	uint64_t missing = 0;
	uint64_t wrong = 0;
	size_t from = 0;

	read_file(path, &bytes);
	assert_true(elf_recover_open(&file, reader_make(bytes.data, bytes.size)));
	extract_eh_frame(&file, "", true, &truth);
	extract_inferred(&file, &inferred);
	array_for_each(span, &truth.rules.spans) {
		struct instruction instruction;

		for (uint64_t at = span->start;
		     span->rule && at < span->end &&
		     instruction_decode(reader_from(file.bytes, at), at, &instruction);
		     at += instruction.size) {
			const struct rule *real = &truth.rules.rules.items[span->rule - 1];
			const struct rule *found = rule_at(&inferred.rules, at, &from);

			if (instruction.flow == FLOW_PADDING)
				continue;
			total++;
			missing += !found;
			wrong += found && found->cfa.base == real->cfa.base &&
				 found->cfa.offset != real->cfa.offset;
		}
	}
	print_message("%s: of %lu instructions, %lu have no rule and %lu a wrong one\n", path,
		      total, missing, wrong);
	assert_true(total > 100000);
	assert_true(missing * 100 < total * 4);
	assert_true(wrong * 1000 < total * 5);
}

static void inferred_rules_agree_with_those_of_real_files(UNUSED void **state)
{
	Dl_info libc;

	assert_true(dladdr(stdout, &libc));
	compare_with_eh_frame(libc.dli_fname);
	compare_with_eh_frame("/usr/bin/python3");
}

static void a_function_without_a_size_ends_where_its_branches_do(UNUSED void **state)
{
	/* je 1f; ret; 1: nop; ret. Then another function. */
	assert_int_equal(code_flow_extent(CODE("\x74\x01\xc3\x90\xc3\x53\x5b\xc3")), 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pushes_and_frame_pointers_are_followed),
		cmocka_unit_test(code_that_contradicts_itself_has_no_rules),
		cmocka_unit_test(rules_end_where_the_stack_is_switched),
		cmocka_unit_test(what_follows_a_call_that_never_returns_is_another_function),
		cmocka_unit_test(the_cases_of_a_switch_have_its_frame),
		cmocka_unit_test(a_new_thread_has_no_caller_while_its_maker_has),
		cmocka_unit_test(a_signal_trampoline_begins_a_byte_early),
		cmocka_unit_test(inferred_rules_agree_with_those_of_real_files),
		cmocka_unit_test(a_function_without_a_size_ends_where_its_branches_do),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
