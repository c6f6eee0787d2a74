/* What the sandbox does with a binary: symbols, MiniDebugInfo, rules, Go's table and the code. */
#include <sys/mman.h>

#include "base/file.h"
#include "elf/function_offset.h"
#include "elf/parse.h"
#include "fuzz.h"
#include "symbols/binaries/moved_code.h"

/* The recorder itself reads this much, and must not be led to other memory than it asked about. */
static void place_moved_code(struct reader bytes)
{
	const struct mapping origin = { .start = 0x10000, .end = 0x11000 };
	const struct mapping memory = { .start = 0x10200, .end = 0x20000 };
	struct mapping places[MOVED_MAX_PLACES];
	AUTO_CLOSE int file = memfd_create("binary", 0);

	require(file_write(file, bytes.next, bytes.left) == 0);
	for (size_t i = moved_code_places(file, &origin, &memory, places); i--;)
		require(memory.start <= places[i].start && places[i].start < places[i].end &&
			places[i].end <= memory.end);
}

bool fuzz_one(struct reader input)
{
	struct reader file = fuzz_part(&input);
	AUTO_BUFFER struct buffer finding = { 0 };
	AUTO_BUFFER struct buffer outline = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };

	place_moved_code(file);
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
