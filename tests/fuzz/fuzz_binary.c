/* What the sandbox does with a binary: symbols, MiniDebugInfo, rules, Go's table and the code. */
#include "elf/function_offset.h"
#include "elf/parse.h"
#include "fuzz.h"

bool fuzz_one(struct reader input)
{
	struct reader file = fuzz_part(&input);
	AUTO_BUFFER struct buffer finding = { 0 };
	AUTO_BUFFER struct buffer outline = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };

	function_offset_search("exported", &file, 1, &finding);
	/* It is offered as its own debug file. */
	if (!parse_outline(&(uint64_t){ 0 }, &file, 1, &outline) ||
	    !parse_table(&(struct table_request){ .name = "app" }, (struct reader[]){ file, file },
			 2, &bytes))
		return false;

	struct symbol_table *table = symbol_table_copy(bytes.data, bytes.size);

	require(table);

	bool has_names = table->header->symbol_count > 0;

	for (uint32_t i = 1; i < table->header->symbol_count; i++)
		require(table->symbols[i - 1].start < table->symbols[i].start);
	symbol_table_free(table);
	return has_names;
}

void fuzz_seeds(void)
{
	static const char *const specimens[] = { "specimen.symbols", "specimen.mini",
						 "specimen.headless", "specimen.zlib",
						 "specimen.zstd" };

	for (size_t i = 0; i < LENGTH(specimens); i++) {
		AUTO_BUFFER struct buffer file = { 0 };

		fuzz_read_specimen(specimens[i], &file);
		fuzz_seed(file.data, file.size);
	}
}
