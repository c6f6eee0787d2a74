#include "symbols/arch.h"
#include "symbols/gather.h"
#include "symbols/go_module.h"

enum function_flag {
	TOP_OF_STACK = 1,
	SWITCHES_STACK = 2,
};

struct go_function {
	const char *name;
	uint32_t depths; /* the sequence that says how far the stack pointer has moved */
	uint8_t flags;
};

static bool read_function(const struct go_module *module, uint32_t offset,
			  struct go_function *function)
{
	enum {
		ENTRY,
		NAME,
		ARGUMENTS,
		DEFER,
		DEPTHS,
		FILES,
		LINES,
		DATA_COUNT,
		UNIT,
		FIELD_COUNT
	};
	struct reader record = reader_from(module->functions, offset);
	uint32_t fields[FIELD_COUNT];

	reader_copy(&record, fields, sizeof(fields));
	if (module->has_start_lines)
		reader_u32(&record);
	reader_u8(&record); /* which of the runtime's special functions it is */

	struct reader name = reader_from(module->names, fields[NAME]);

	*function =
		(struct go_function){ reader_string(&name), fields[DEPTHS], reader_u8(&record) };
	return !record.failed;
}

/* Any function that moves the stack pointer also saves the frame pointer. */
static struct rule rule_at_depth(int32_t depth)
{
	struct rule rule = depth ? arch.framed : arch.at_entry;

	rule.cfa = arch.at_entry.cfa;
	rule.cfa.offset += depth;
	return rule;
}

/* A sequence is pairs of varints: a zigzag change of value, then for how many instructions. */
static void add_rules(const struct go_module *module, const struct go_function *function,
		      uint64_t start, uint64_t end, struct rule_map *rules)
{
	struct reader sequence = reader_from(module->sequences, function->depths);
	uint64_t depth = UINT64_MAX;

	if (function->flags & TOP_OF_STACK) {
		rule_map_add(rules, start, end, &(struct rule){ .flags = RULE_OUTERMOST });
		return;
	}
	if (function->flags & SWITCHES_STACK) {
		rule_map_add(rules, start, end, &arch.framed);
		return;
	}
	for (uint64_t change;
	     function->depths && start < end && (change = reader_varint(&sequence));) {
		uint64_t length = reader_varint(&sequence) * module->instruction_size;

		depth += (change >> 1) ^ -(change & 1);
		if (depth > INT32_MAX / 2 || length == 0)
			return;

		struct rule rule = rule_at_depth((int32_t)depth);

		length = MIN(length, end - start);
		rule_map_add(rules, start, start + length, &rule);
		start += length;
	}
}

void gather_go(const struct elf_file *file, struct table_builder *builder)
{
	struct go_module module;

	if (!go_module_find(file, &module))
		return;

	struct reader index = module.functions;
	uint32_t next = reader_u32(&index);

	for (uint64_t i = 0; i < module.function_count && !index.failed; i++) {
		struct go_function function;
		uint32_t entry = next;
		uint32_t record = reader_u32(&index);
		uint64_t start;

		next = reader_u32(&index);
		if (!read_function(&module, record, &function) ||
		    !elf_file_offset(file, module.text + entry, next - entry, &start))
			continue;

		struct symbol symbol = { function.name, start, start + (next - entry), false,
					 SYMBOL_GLOBAL };

		table_builder_add_symbol(builder, &symbol);
		if (elf_file_is_native(file))
			add_rules(&module, &function, symbol.start, symbol.end, &builder->rules);
	}
	rule_map_finish_layer(&builder->rules);
}
