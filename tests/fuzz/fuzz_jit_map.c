/* /tmp/perf-PID.map, which any process writes: a part for each time that it is read. */
#include <fcntl.h>

#include "elf/symbol_name.h"
#include "fuzz.h"
#include "symbols/jit/jit_file.h"

static bool look_up(const struct code_map *map, uint64_t address, uint64_t time)
{
	const struct code *code = code_map_find(map, address, time);

	require(!code || (code->start <= address && address < code->end &&
			  strlen(code->name) <= SYMBOL_NAME_LIMIT));
	return code;
}

/* A search gives every address of its regions a name, if only the empty one. */
static void search(struct reader text)
{
	CLEANUP(code_map_free) struct code_map found = { 0 };
	struct jit_regions regions = { .bits = text.left % 8 };
	AUTO_CLOSE int file = open(fuzz_file(text), O_RDONLY | O_CLOEXEC);

	jit_regions_add(&regions, UINT64_MAX - 1);
	jit_regions_add(&regions, 0x30);
	if (jit_search(file, 0, text.left, &regions, &found) == JIT_SEARCH_DONE)
		require(look_up(&found, 0x30, 0) && look_up(&found, UINT64_MAX - 1, 0));
}

bool fuzz_one(struct reader input)
{
	struct code_map map = { .max_bytes = 4 * KIB };
	bool found = false;

	search(input);
	for (uint64_t time = 1; input.left; time++) {
		struct reader lines = fuzz_part(&input);
		struct jit_news news = { .exists = true };

		buffer_put(&news.lines, lines.next, lines.left);
		buffer_put(&news.lines, "\n", 1);
		jit_news_apply(&news, time, &map);
		buffer_free(&news.lines);
		for (uint64_t address = 0; address < 0x100; address += 0x20)
			found |= look_up(&map, address, time - 1);
		look_up(&map, UINT64_MAX - 1, time);
		code_map_collect(&map, time / 2);
		if (time % 4 == 0)
			code_map_trim(&map, time % 8);
	}
	code_map_free(&map);
	return found;
}

void fuzz_seeds(void)
{
	static const char *const seeds[] = {
		"20 40 LazyCompile:*main /app/a.js:1\n0x60 0x10 void Main.run()\r" FUZZ_SEPARATOR
		"30 50 again" FUZZ_SEPARATOR "0 ffffffffffffffff all",
	};

	fuzz_seed_texts(seeds, LENGTH(seeds));
}
