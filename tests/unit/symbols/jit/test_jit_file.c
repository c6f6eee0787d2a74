/* The test is the compiler: it writes its own map file, and follows it. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "symbols/jit/jit_file.h"
#include "unit.h"

#define follower_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

struct follower {
	char path[32];
	struct mapping_owner owner;
	struct jit_file file;
	struct code_map names;
	struct jit_news news; /* the last, without its lines */
};

static int set_up(void **state)
{
	struct follower *follower = *state = calloc(1, sizeof(*follower));

	if (!follower)
		return -1;
	snprintf(follower->path, sizeof(follower->path), "/tmp/perf-%d.map", getpid());
	unlink(follower->path);
	follower->owner =
		(struct mapping_owner){ .pid = getpid(), .tid = getpid(), .until = UINT64_MAX };
	follower->names.max_bytes = UINT64_MAX;
	return 0;
}

static int tear_down(void **state)
{
	AUTO_FREE struct follower *follower = *state;

	code_map_free(&follower->names);
	return unlink(follower->path);
}

static void write_bytes(const struct follower *follower, int flags, const char *bytes, size_t size)
{
	AUTO_CLOSE int file = open(follower->path, O_WRONLY | O_CREAT | flags, 0600);

	assert_int_equal(file_write(file, bytes, size), 0);
}

static void append(const struct follower *follower, const char *text)
{
	write_bytes(follower, O_APPEND, text, strlen(text));
}

static void rewrite(const struct follower *follower, const char *text)
{
	write_bytes(follower, O_TRUNC, text, strlen(text));
}

static void read_once(struct follower *follower, size_t limit)
{
	follower->news = (struct jit_news){ 0 };
	jit_file_read(&follower->file, &follower->owner, limit, &follower->news);
	assert_true(jit_news_apply(&follower->news, 0, &follower->names));
	buffer_free(&follower->news.lines);
}

static const char *name_at(struct follower *follower, uint64_t address)
{
	do
		read_once(follower, MIB);
	while (follower->news.more);

	const struct code *code = code_map_find(&follower->names, address, 0);

	return code ? code->name : "";
}

static void bad_lines_cost_only_themselves(void **state)
{
	append(*state, "0x100 0x10 int f(int, int)\r\n"
		       "\n200 10\n300 0 empty\n-400 10 signed\n500x 10 odd\n"
		       "ffffffffffffff00 700 wraps\n"
		       "800\t10  last\n");
	assert_string_equal(name_at(*state, 0x10f), "int f(int, int)");
	assert_string_equal(name_at(*state, 0x800), "last");
	for (uint64_t address = 0x200; address < 0x800; address += 0x100)
		assert_string_equal(name_at(*state, address), "");
	assert_string_equal(name_at(*state, (uint64_t)-0x400), "");
}

static void a_file_that_is_rewritten_or_replaced_is_read_from_its_start(void **state)
{
	struct follower *follower = *state;

	append(follower, "100 10 first\n200 10 kept\n");
	assert_string_equal(name_at(follower, 0x100), "first");
	rewrite(follower, "100 10 shorter\n");
	assert_string_equal(name_at(follower, 0x100), "shorter");
	rewrite(follower, "100 10 longer than before\n");
	assert_string_equal(name_at(follower, 0x100), "longer than before");
	unlink(follower->path);
	append(follower, "100 10 of the same length\n");
	assert_string_equal(name_at(follower, 0x100), "of the same length");
	assert_string_equal(name_at(follower, 0x200), "kept");
}

static void what_an_earlier_or_a_later_process_wrote_is_passed_over(void **state)
{
	struct follower *follower = *state;

	append(follower, "100 10 earlier\n");
	follower->owner.since = clock_monotonic() + MINUTE;
	assert_string_equal(name_at(follower, 0x100), "");
	assert_false(follower->news.exists);

	follower->owner.since = 0;
	append(follower, "200 10 own\n");
	assert_string_equal(name_at(follower, 0x200), "own");
	assert_string_equal(name_at(follower, 0x100), "");

	follower->owner.until = clock_monotonic() - SECOND;
	append(follower, "300 10 later\n");
	assert_string_equal(name_at(follower, 0x300), "");
}

static void only_the_end_of_a_huge_file_is_read_and_the_rest_is_searched(void **state)
{
	struct follower *follower = *state;

	append(follower, "100 10 beginning\n");
	assert_int_equal(truncate(follower->path, JIT_FILE_MAX_UNREAD + MIB), 0);
	append(follower, "200 10 end\n");
	read_once(follower, 0);
	assert_true(follower->news.skipped);
	assert_false(follower->news.incomplete);
	assert_string_equal(name_at(follower, 0x200), "end");
	assert_string_equal(name_at(follower, 0x100), "");

	CLEANUP(code_map_free) struct code_map found = { 0 };
	struct jit_regions regions = { { 1 }, 1, 8 };

	assert_int_equal(jit_file_search(&follower->file, &follower->owner, &regions, &found),
			 JIT_SEARCH_DONE);
	assert_string_equal(code_map_find(&found, 0x100, 0)->name, "beginning");
	assert_int_equal(truncate(follower->path, JIT_SEARCH_MAX_BYTES + MIB), 0);
	read_once(follower, 0);
	assert_true(follower->news.incomplete);
}

static void the_rest_of_an_endless_line_is_no_line(void **state)
{
	static char digits[JIT_FILE_MAX_LINE];

	append(*state, "no line ");
	write_bytes(*state, O_APPEND, memset(digits, '0', sizeof(digits)), sizeof(digits));
	read_once(*state, MIB);
	append(*state, "100 10 part\n200 10 whole\n");
	assert_string_equal(name_at(*state, 0x100), "");
	assert_string_equal(name_at(*state, 0x200), "whole");
}

static void lines_are_whole_however_writes_and_reads_divide_them(void **state)
{
	struct follower *follower = *state;
	AUTO_BUFFER struct buffer text = { 0 };
	uint64_t seed = 1;
	char name[32];

	for (uint64_t line = 0; line < 500; line++)
		buffer_printf(&text, "%" PRIx64 " 10 function %" PRIu64 "\n", line * 16, line);
	for (size_t done = 0, size; done < text.size; done += size) {
		size = random_below(&seed, 50);
		size = MIN(size, text.size - done);
		write_bytes(follower, O_APPEND, text.data + done, size);
		read_once(follower, random_below(&seed, 100));
	}
	for (uint64_t line = 0; line < 500; line++) {
		snprintf(name, sizeof(name), "function %" PRIu64, line);
		assert_string_equal(name_at(follower, line * 16), name);
	}
	/* A piece of a line would have been replaced by the whole. */
	assert_int_equal(follower->names.retired.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		follower_test(bad_lines_cost_only_themselves),
		follower_test(a_file_that_is_rewritten_or_replaced_is_read_from_its_start),
		follower_test(what_an_earlier_or_a_later_process_wrote_is_passed_over),
		follower_test(only_the_end_of_a_huge_file_is_read_and_the_rest_is_searched),
		follower_test(the_rest_of_an_endless_line_is_no_line),
		follower_test(lines_are_whole_however_writes_and_reads_divide_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
