/* The test's own program is the debug file. */
#include "debuginfo/debug_info.h"
#include "elf/parse.h"
#include "unit/elf/fixture.h"

#define SELF "/proc/self/exe"

/* Where a kernel's offsets count from. */
extern const char kernel_start[] __asm__("_text");
__asm__(".pushsection .text\n_text: nop\n.popsection");

struct mark {
	uint64_t address;
	uint32_t lines[2];
};

struct rig {
	struct debug_info *info;
	struct outline outline;
	struct mark mark;
	uint64_t offset;
};

static __attribute__((noinline)) void mark_caller(struct mark *mark, uint32_t inner, uint32_t outer)
{
	*mark = (struct mark){ (uint64_t)__builtin_return_address(0) - 1, { inner, outer } };
}

static inline __attribute__((always_inline)) void inlined(struct mark *mark, uint32_t outer)
{
	mark_caller(mark, __LINE__, outer);
	__asm__ volatile(""); /* or the call would be a jump */
}

static __attribute__((noinline)) void holder(struct mark *mark)
{
	inlined(mark, __LINE__);
}

static int set_up(void **state)
{
	AUTO_BUFFER struct buffer image = { 0 };
	AUTO_BUFFER struct buffer outline = { 0 };
	struct rig *rig = *state = calloc(1, sizeof(*rig));

	read_file(SELF, &image);

	struct reader file = reader_make(image.data, image.size);

	assert_true(parse_outline(&(uint64_t){ 0 }, &file, 1, &outline));
	memcpy(&rig->outline, outline.data, sizeof(rig->outline));
	holder(&rig->mark);
	rig->offset = offset_of((const void *)rig->mark.address);
	rig->info = debug_info_new(&(struct debug_places){ .local_only = true }, NULL);
	return rig->info ? 0 : -1;
}

static int tear_down(void **state)
{
	debug_info_free(((struct rig *)*state)->info);
	free(*state);
	return 0;
}

static void assert_finds_mark(struct rig *rig, struct debug_placement placement, uint64_t offset)
{
	static const char *const functions[] = { "inlined", "holder" };
	uint32_t binary = debug_info_binary(rig->info, SELF, rig->outline.build_id, &placement);
	const struct source_frame *frames;

	assert_contains(debug_info_name(rig->info, binary, offset), "holder");
	debug_info_ask(rig->info, binary, UINT32_MAX - 1);
	debug_info_ask(rig->info, binary, offset);
	debug_info_look_up(rig->info);
	assert_int_equal(debug_info_frames(rig->info, binary, UINT32_MAX - 1, &frames), 0);
	assert_int_equal(debug_info_frames(rig->info, binary, offset, &frames), 2);
	for (size_t i = 0; i < LENGTH(functions); i++) {
		assert_string_equal(debug_info_text(rig->info, frames[i].function), functions[i]);
		assert_contains(debug_info_text(rig->info, frames[i].file), "/test_debug_info.c");
		assert_int_equal(frames[i].line, rig->mark.lines[i]);
	}
}

static void a_binary_places_its_own_code(void **state)
{
	struct rig *rig = *state;

	assert_finds_mark(rig, (struct debug_placement){ PLACED_BY_BINARY, 0 }, rig->offset);
}

static void a_kernel_counts_from_text(void **state)
{
	struct rig *rig = *state;

	assert_finds_mark(rig, (struct debug_placement){ PLACED_IN_KERNEL, 0 },
			  rig->mark.address - (uint64_t)kernel_start);
}

static void another_build_is_not_used_and_is_reported(void **state)
{
	struct rig *rig = *state;
	struct debug_placement placement = { PLACED_BY_BINARY, 0 };
	CLEANUP(string_pool_free) struct string_pool warnings = { 0 };
	const struct source_frame *frames;

	rig->outline.build_id[0] = rig->outline.build_id[0] == '0' ? '1' : '0';

	uint32_t binary = debug_info_binary(rig->info, SELF, rig->outline.build_id, &placement);

	assert_string_equal(debug_info_name(rig->info, binary, rig->offset), "");
	debug_info_ask(rig->info, binary, rig->offset);
	debug_info_look_up(rig->info);
	assert_int_equal(debug_info_frames(rig->info, binary, rig->offset, &frames), 0);
	debug_info_warn(rig->info, &warnings);
	assert_contains(string_pool_get(&warnings, 1), "no source lines for " SELF ":");
}

static void binaries_beyond_the_bound_are_counted(void **state)
{
	struct rig *rig = *state;
	CLEANUP(string_pool_free) struct string_pool warnings = { 0 };

	for (uint64_t bias = 0; bias < 16384 + 7; bias++)
		debug_info_binary(rig->info, "/app", "abcd",
				  &(struct debug_placement){ PLACED_BY_BIAS, bias });
	debug_info_warn(rig->info, &warnings);
	assert_contains(string_pool_get(&warnings, 1), " 7 look-ups were not made");
}

#define rig_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_binary_places_its_own_code),
		rig_test(a_kernel_counts_from_text),
		rig_test(another_build_is_not_used_and_is_reported),
		rig_test(binaries_beyond_the_bound_are_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
