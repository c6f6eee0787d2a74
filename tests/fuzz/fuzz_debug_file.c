/* What the sandbox does with a debug file: its names, its lines and its inlined functions. */
#include "debuginfo/debug_parse.h"
#include "fuzz.h"

bool fuzz_one(struct reader input)
{
	struct debug_placement placement = { .kind = reader_u8(&input) % (PLACED_IN_KERNEL + 1) };
	struct reader file = fuzz_part(&input);
	struct reader split = fuzz_part(&input);
	AUTO_BUFFER struct buffer gathered = { 0 };
	AUTO_BUFFER struct buffer offsets = { 0 };
	AUTO_BUFFER struct buffer output = { 0 };

	for (uint64_t offset = 0x200; offset < 0x600; offset += 5)
		buffer_put_u64(&offsets, offset);
	buffer_put_u64(&gathered, split.left);
	buffer_put(&gathered, split.next, split.left);

	struct reader files[DEBUG_FILE_COUNT] = { file, file,
						  file, reader_of(&offsets),
						  file, reader_of(&gathered) };

	return debug_parse_outline(NULL, files, 1, &output) &&
	       debug_parse_names(&placement, files, LENGTH(files), &output) &&
	       debug_parse_lines(&placement, files, LENGTH(files), &output) &&
	       /* Without sections there is no DWARF, and Go's table answers. */
	       (memmem(output.data, output.size, "inlined", sizeof("inlined")) ||
		(!memmem(file.next, file.left, ".debug", strlen(".debug")) &&
		 memmem(output.data, output.size, "main.folded", sizeof("main.folded"))));
}

static void seed_split(const char *skeleton, const char *rest)
{
	AUTO_BUFFER struct buffer seed = { 0 };
	AUTO_BUFFER struct buffer file = { 0 };

	fuzz_read_specimen(skeleton, &seed);
	fuzz_read_specimen(rest, &file);
	buffer_printf(&seed, FUZZ_SEPARATOR);
	buffer_put(&seed, file.data, file.size);
	fuzz_seed_with(PLACED_BY_BIAS, &seed);
}

void fuzz_seeds(void)
{
	static const char *const specimens[] = { "specimen.debug", "specimen.zlib", "specimen.zstd",
						 "specimen.headless" };

	for (size_t i = 0; i < LENGTH(specimens); i++) {
		AUTO_BUFFER struct buffer file = { 0 };

		fuzz_read_specimen(specimens[i], &file);
		fuzz_seed_with(i % 2 ? PLACED_BY_BINARY : PLACED_BY_BIAS, &file);
	}
	seed_split("specimen.skeleton4", "specimen.dwp");
	seed_split("specimen.skeleton5", "specimen5.dwo");
}
