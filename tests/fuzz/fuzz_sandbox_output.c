/* What a sandbox that has been taken over could send back: a table of names, and then lines. */
#include "debuginfo/debug_info.h"
#include "elf/parse.h"
#include "fuzz.h"
#include "stand_ins.h"

#define BUILD_ID "c0ffee"
#define FOR_EACH_OFFSET(offset) for (uint64_t offset = 0x200; (offset) < 0x600; (offset) += 24)

static bool use_table(struct reader bytes)
{
	struct symbol_table *table = symbol_table_copy(bytes.next, bytes.left);

	if (!table)
		return false;
	fuzz_touch(table->header->build_id);
	FOR_EACH_OFFSET(offset)
	{
		const struct table_answer *answer =
			symbol_table_look_up(table, offset << offset % 5 * 2);
		const char *start = (const char *)table->header;

		/* ASan does not fence a mapping. */
		require(!answer->rule ||
			(size_t)((const char *)(answer->rule + 1) - start) <= table->size);
		require(!*answer->symbol ||
			(size_t)(strchr(answer->symbol, '\0') - start) < table->size);
		table_segment(table, offset);
	}
	symbol_table_free(table);
	return true;
}

static bool use_lines(struct reader lines)
{
	struct debug_outline outline = { DEBUG_HAS_LINES, .build_id = BUILD_ID };
	struct debug_info *info =
		debug_info_new(&(struct debug_places){ .local_only = true }, NULL);
	uint32_t binary = debug_info_binary(info, "app", BUILD_ID, &(struct debug_placement){ 0 });
	AUTO_BUFFER struct buffer outputs = { 0 };
	size_t total = 0;

	buffer_put(&outputs, &outline, sizeof(outline));
	buffer_printf(&outputs, FUZZ_SEPARATOR);
	buffer_put(&outputs, lines.next, lines.left);
	stand_ins.outputs = reader_of(&outputs);
	stand_ins.binary = fuzz_file(reader_make("", 0));
	FOR_EACH_OFFSET(offset)
	debug_info_ask(info, binary, offset);
	debug_info_look_up(info);
	FOR_EACH_OFFSET(offset)
	{
		const struct source_frame *frames;
		size_t count = debug_info_frames(info, binary, offset, &frames);

		for (size_t i = 0; i < count; i++) {
			fuzz_touch(debug_info_text(info, frames[i].function));
			fuzz_touch(debug_info_text(info, frames[i].file));
		}
		total += count;
	}
	debug_info_free(info);
	return total > 0;
}

bool fuzz_one(struct reader input)
{
	bool is_table = use_table(fuzz_part(&input));

	return use_lines(input) && is_table;
}

void fuzz_seeds(void)
{
	AUTO_BUFFER struct buffer contents = { 0 };
	AUTO_BUFFER struct buffer offsets = { 0 };
	AUTO_BUFFER struct buffer seed = { 0 };

	fuzz_read_specimen("specimen.debug", &contents);
	FOR_EACH_OFFSET(offset)
	buffer_put_u64(&offsets, offset);

	struct reader file = reader_of(&contents);
	struct reader files[DEBUG_FILE_COUNT] = { file, file, file, reader_of(&offsets) };

	require(parse_table(&(struct table_request){ .name = "app" }, files, 1, &seed));
	buffer_printf(&seed, FUZZ_SEPARATOR);
	require(debug_parse_lines(&(struct debug_placement){ 0 }, files, LENGTH(files), &seed));
	fuzz_seed(seed.data, seed.size);
}
