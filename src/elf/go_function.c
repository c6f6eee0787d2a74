#include "elf/go_function.h"
#include "base/array.h"

#define INLINED_SEQUENCE 2
#define INLINE_TREE_DATA 3
#define NO_DATA UINT32_MAX

/* "" unless one begins there. */
static const char *string_at(struct reader strings, uint32_t offset)
{
	struct reader rest = reader_from(strings, offset);

	return rest.left && (!offset || !rest.next[-1]) ? reader_string(&rest) : "";
}

/* The index has a pair for each function: where it starts, and where its record is. */
bool go_function_at(const struct go_module *module, uint64_t index, struct go_function *function)
{
	enum {
		ENTRY,
		NAME,
		ARGUMENTS,
		DEFER,
		DEPTHS,
		FILES,
		LINES,
		SEQUENCE_COUNT,
		UNIT,
		FIELD_COUNT
	};
	enum {
		SPECIAL_FUNCTION,
		FLAGS,
		DATA_COUNT = 3,
		BYTE_COUNT
	};
	struct reader record =
		reader_from(module->functions, reader_u32_at(module->functions, 2 * index + 1));
	uint32_t entry = reader_u32_at(module->functions, 2 * index);
	uint32_t fields[FIELD_COUNT];
	uint8_t bytes[BYTE_COUNT];

	reader_copy(&record, fields, sizeof(fields));
	if (module->has_start_lines)
		reader_u32(&record);
	reader_copy(&record, bytes, sizeof(bytes));
	*function = (struct go_function){
		.name = string_at(module->names, fields[NAME]),
		.start = module->text + entry,
		.size = reader_u32_at(module->functions, 2 * index + 2) - entry,
		.flags = bytes[FLAGS],
		.unit = fields[UNIT],
		.inline_tree = bytes[DATA_COUNT] > INLINE_TREE_DATA
				       ? reader_u32_at(record, (uint64_t)fields[SEQUENCE_COUNT] +
								       INLINE_TREE_DATA)
				       : NO_DATA,
		.depths = fields[DEPTHS],
		.files = fields[FILES],
		.lines = fields[LINES],
		.inlined = fields[SEQUENCE_COUNT] > INLINED_SEQUENCE
				   ? reader_u32_at(record, INLINED_SEQUENCE)
				   : 0,
	};
	return !record.failed;
}

struct go_sequence go_sequence_begin(const struct go_module *module, uint32_t offset)
{
	return (struct go_sequence){ offset ? reader_from(module->sequences, offset)
					    : reader_make("", 0),
				     module->instruction_size, -1, 0 };
}

/* Pairs of varints: a zigzag change of value, then for how many instructions. */
bool go_sequence_next(struct go_sequence *sequence)
{
	uint32_t change = (uint32_t)reader_varint(&sequence->rest);

	if (!change && sequence->end)
		return false;

	uint64_t length =
		(uint64_t)(uint32_t)reader_varint(&sequence->rest) * sequence->instruction_size;

	sequence->value = (int32_t)((uint32_t)sequence->value + ((change >> 1) ^ -(change & 1)));
	sequence->end += length;
	return length > 0;
}

static int32_t value_at(const struct go_module *module, uint32_t offset, uint64_t within)
{
	for (struct go_sequence sequence = go_sequence_begin(module, offset);
	     go_sequence_next(&sequence);)
		if (within < sequence.end)
			return sequence.value;
	return -1;
}

static bool find_function(const struct go_module *module, uint64_t address,
			  struct go_function *function)
{
	size_t low =
		partition_point(module->function_count, i,
				module->text + reader_u32_at(module->functions, 2 * i) <= address);

	return low && go_function_at(module, low - 1, function) &&
	       address - function->start < function->size;
}

static struct go_frame position_at(const struct go_module *module,
				   const struct go_function *function, uint64_t within)
{
	int32_t file = value_at(module, function->files, within);
	int32_t line = value_at(module, function->lines, within);

	return (struct go_frame){ function->name,
				  file < 0 ? ""
					   : string_at(module->files,
						       reader_u32_at(module->units,
								     (uint64_t)function->unit +
									     (uint32_t)file)),
				  (uint32_t)MAX(line, 0) };
}

/* A node names the inlined function, and an instruction whose position is that of the call. */
size_t go_frames_at(const struct elf_file *file, const struct go_module *module, uint64_t address,
		    struct go_frame *frames, size_t room)
{
	size_t node_words = module->has_start_lines ? 4 : 5;
	size_t name_word = module->has_start_lines ? 1 : 3;
	struct go_function function;

	if (!find_function(module, address, &function))
		return 0;

	struct reader tree =
		elf_file_bytes_from(file, module->function_data + function.inline_tree);
	uint64_t within = address - function.start;
	int32_t inner = INT32_MAX;

	for (size_t count = 0; count < room && within < function.size; count++) {
		int32_t node = function.inline_tree == NO_DATA
				       ? -1
				       : value_at(module, function.inlined, within);

		frames[count] = position_at(module, &function, within);
		if (node < 0)
			return count + 1;

		uint64_t word = (uint64_t)node * node_words + name_word;
		uint32_t name = reader_u32_at(tree, word);

		/* Where the tree lies is not in the table, so what is there must look right. */
		frames[count].function = string_at(module->names, name);
		if (node >= inner || !name || !*frames[count].function)
			return 0;
		within = reader_u32_at(tree, word + 1);
		inner = node;
	}
	return 0;
}
