/* What the sandbox does with a debug file: its names, its lines and its inlined functions. */
#include "fuzz.h"
#include "symbols/debug_parse.h"

bool fuzz_one(struct reader input)
{
	struct debug_placement placement = { .kind = reader_u8(&input) % (PLACED_IN_KERNEL + 1) };
	struct reader file = fuzz_part(&input);
	AUTO_BUFFER struct buffer offsets = { 0 };
	AUTO_BUFFER struct buffer output = { 0 };

	for (uint64_t offset = 0x200; offset < 0x600; offset += 12)
		buffer_put_u64(&offsets, offset);

	struct reader files[DEBUG_FILE_COUNT] = { file, file, file, reader_of(&offsets) };

	return debug_parse_survey(NULL, files, 1, &output) &&
	       debug_parse_names(&placement, files, LENGTH(files), &output) &&
	       debug_parse_lines(&placement, files, LENGTH(files), &output) &&
	       memmem(output.data, output.size, "inlined", sizeof("inlined"));
}

void fuzz_seeds(void)
{
	AUTO_BUFFER struct buffer file = { 0 };

	fuzz_read_specimen("specimen.debug", &file);
	fuzz_seed_with(PLACED_BY_BIAS, &file);
	fuzz_seed_with(PLACED_BY_BINARY, &file);
}
