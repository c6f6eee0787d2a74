/* /tmp/perf-PID.map, which any process writes: a part for each time that it is read. */
#include "fuzz.h"
#include "symbols/jit_file.h"
#include "symbols/symbol_name.h"

static bool look_up(const struct code_map *map, uint64_t address, uint64_t time)
{
	const struct code *code = code_map_find(map, address, time);

	require(!code || (code->start <= address && address < code->end &&
			  strlen(code->name) <= SYMBOL_NAME_LIMIT));
	return code;
}

bool fuzz_one(struct reader input)
{
	struct code_map map = { .max_bytes = 4 * KIB };
	bool found = false;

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
