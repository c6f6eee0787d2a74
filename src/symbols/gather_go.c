#include "symbols/arch.h"
#include "symbols/gather.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

enum function_flag {
	TOP_OF_STACK = 1,
	SWITCHES_STACK = 2,
};

struct go_table {
	bool has_start_lines;
	uint8_t instruction_size;
	uint64_t count;
	uint64_t text;
	struct reader names;
	struct reader sequences; /* of values that change with the program counter */
	struct reader functions; /* an index, and then the records that it points to */
};

struct go_function {
	const char *name;
	uint32_t depths; /* the sequence that says how far the stack pointer has moved */
	uint8_t flags;
};

static struct reader from(struct reader reader, uint64_t offset)
{
	reader_bytes(&reader, offset);
	return reader;
}

static bool open_table(const struct elf_file *file, struct go_table *table)
{
	enum {
		COUNT,
		FILE_COUNT,
		TEXT,
		NAMES,
		UNITS,
		FILES,
		SEQUENCES,
		FUNCTIONS,
		WORD_COUNT
	};
	struct reader whole = elf_file_section(file, ".gopclntab").bytes;
	uint64_t words[WORD_COUNT];

	if (!whole.left)
		whole = elf_file_section(file, ".data.rel.ro.gopclntab").bytes;

	struct reader header = whole;
	uint32_t magic = reader_u32(&header);

	reader_u16(&header);
	table->instruction_size = reader_u8(&header);

	uint8_t word_size = reader_u8(&header);

	for (size_t i = 0; i < WORD_COUNT; i++)
		words[i] = word_size == 8 ? reader_u64(&header) : reader_u32(&header);
	table->has_start_lines = magic == MAGIC_GO_1_20;
	table->count = words[COUNT];
	table->text = words[TEXT] ?: elf_file_section(file, ".text").header.sh_addr;
	table->names = from(whole, words[NAMES]);
	table->sequences = from(whole, words[SEQUENCES]);
	table->functions = from(whole, words[FUNCTIONS]);
	return !header.failed && (magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20);
}

static bool read_function(const struct go_table *table, uint32_t offset,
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
	struct reader record = from(table->functions, offset);
	uint32_t fields[FIELD_COUNT];

	reader_copy(&record, fields, sizeof(fields));
	if (table->has_start_lines)
		reader_u32(&record);
	reader_u8(&record); /* which of the runtime's special functions it is */

	struct reader name = from(table->names, fields[NAME]);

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
static void add_rules(const struct go_table *table, const struct go_function *function,
		      uint64_t start, uint64_t end, struct rule_map *rules)
{
	struct reader sequence = from(table->sequences, function->depths);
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
		uint64_t length = reader_varint(&sequence) * table->instruction_size;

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
	struct go_table table;

	if (!open_table(file, &table))
		return;

	struct reader index = table.functions;
	uint32_t next = reader_u32(&index);

	for (uint64_t i = 0; i < table.count && !index.failed; i++) {
		struct go_function function;
		uint32_t entry = next;
		uint32_t record = reader_u32(&index);
		uint64_t start;

		next = reader_u32(&index);
		if (!read_function(&table, record, &function) ||
		    !elf_file_offset(file, table.text + entry, next - entry, &start))
			continue;

		struct symbol symbol = { function.name, start, start + (next - entry), false,
					 SYMBOL_GLOBAL };

		table_builder_add_symbol(builder, &symbol);
		if (elf_file_is_native(file))
			add_rules(&table, &function, symbol.start, symbol.end, &builder->rules);
	}
	rule_map_finish_layer(&builder->rules);
}
