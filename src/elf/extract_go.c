#include "elf/extract.h"
#include "elf/go_function.h"
#include "unwind/arch.h"

/* Any function that moves the stack pointer also saves the frame pointer. */
static struct rule rule_at_depth(int32_t depth)
{
	struct rule rule = depth ? arch.framed : arch.at_entry;

	rule.cfa = arch.at_entry.cfa;
	rule.cfa.offset += depth;
	return rule;
}

static void add_rules(const struct go_module *module, const struct go_function *function,
		      uint64_t start, uint64_t end, struct rule_map *rules)
{
	struct go_sequence depths = go_sequence_begin(module, function->depths);

	if (function->flags & GO_TOP_OF_STACK) {
		rule_map_add(rules, start, end, &(struct rule){ .flags = RULE_OUTERMOST });
		return;
	}
	if (function->flags & GO_SWITCHES_STACK) {
		rule_map_add(rules, start, end, &arch.framed);
		return;
	}
	for (uint64_t from = start; from < end && go_sequence_next(&depths) && depths.value >= 0 &&
				    depths.value <= INT32_MAX / 2;
	     from = start + depths.end) {
		struct rule rule = rule_at_depth(depths.value);

		rule_map_add(rules, from, MIN(start + depths.end, end), &rule);
	}
}

void extract_go(const struct elf_file *file, struct table_builder *builder)
{
	struct go_module module;

	if (!go_module_find(file, &module))
		return;
	for (uint64_t i = 0; i < module.function_count; i++) {
		struct go_function function;
		uint64_t start;

		if (!go_function_at(&module, i, &function) ||
		    !elf_file_offset(file, function.start, function.size, &start))
			continue;

		struct symbol symbol = { function.name, start, start + function.size, false,
					 SYMBOL_GLOBAL };

		table_builder_add_symbol(builder, &symbol);
		if (elf_file_is_native(file))
			add_rules(&module, &function, symbol.start, symbol.end, &builder->rules);
	}
	rule_map_finish_layer(&builder->rules);
}
