#include "elf/elf_recover.h"
#include "elf/parse.h"
#include "unit/elf/fixture.h"

#define SMALL_PROGRAM "/usr/bin/true"

/* Outside the sandbox, so that the sanitizers can speak. */
static struct symbol_table *parse(const struct buffer *image)
{
	AUTO_BUFFER struct buffer output = { 0 };
	struct reader file = reader_make(image->data, image->size);

	if (!parse_table(&(struct table_request){ .name = "true" }, &file, 1, &output))
		return NULL;
	assert_false(output.failed);
	return symbol_table_copy(output.data, output.size);
}

static uint64_t content_of(const struct buffer *image)
{
	AUTO_BUFFER struct buffer output = { 0 };
	struct reader file = reader_make(image->data, image->size);

	assert_true(parse_outline(&(uint64_t){ 1 }, &file, 1, &output));
	return ((const struct outline *)output.data)->content;
}

static void a_stripped_function_is_named_by_its_start(UNUSED void **state)
{
	AUTO_BUFFER struct buffer image = { 0 };
	char expected[32];

	read_file(SMALL_PROGRAM, &image);

	struct symbol_table *table = parse(&image);
	uint64_t entry = ((const Elf64_Ehdr *)image.data)->e_entry;

	snprintf(expected, sizeof(expected), "true+0x%lx", entry);
	assert_string_equal(table_symbol(table, entry + 5), expected);
	assert_true(table_rule(table, entry + 5)->flags & RULE_OUTERMOST);
	symbol_table_free(table);
}

static struct symbol_table *parse_without_sections(const char *path, struct buffer *image,
						   struct symbol_table **whole)
{
	read_file(path, image);
	*whole = parse(image);
	((Elf64_Ehdr *)image->data)->e_shoff = ((Elf64_Ehdr *)image->data)->e_shnum = 0;
	return parse(image);
}

static void a_stripped_library_says_the_same_without_its_section_headers(UNUSED void **state)
{
	AUTO_BUFFER struct buffer image = { 0 };
	struct symbol_table *whole;
	struct symbol_table *bare =
		parse_without_sections("/usr/lib/x86_64-linux-gnu/libelf.so.1", &image, &whole);
	size_t stubs = 0;

	assert_string_equal(bare->header->build_id, whole->header->build_id);
	for (uint64_t offset = 0; offset < image.size; offset++) {
		const char *name = table_symbol(whole, offset);
		const struct rule *rule = table_rule(whole, offset);

		/* Only its section tells the stub of a function whose address is taken from other
		 * code. */
		if (strcmp(name, "__cxa_finalize@plt") == 0 || !*name)
			continue;
		assert_string_equal(table_symbol(bare, offset), name);
		assert_memory_equal(table_rule(bare, offset), rule, sizeof(*rule));
		stubs += strstr(name, "@plt") != NULL;
	}
	assert_true(stubs > 100);
	symbol_table_free(whole);
	symbol_table_free(bare);
}

static void a_copied_build_id_does_not_make_files_alike(UNUSED void **state)
{
	AUTO_BUFFER struct buffer image = { 0 };

	read_file(SMALL_PROGRAM, &image);

	uint64_t original = content_of(&image);
	char *name = memmem(image.data, image.size, "setlocale", strlen("setlocale"));

	assert_int_equal(content_of(&image), original);
	*name = 'g';
	assert_int_not_equal(content_of(&image), original);
}

static void every_section_that_bears_on_a_name_tells_files_apart(UNUSED void **state)
{
	static const char *const sections[] = { ".plt", ".plt.got", ".rela.dyn", ".shstrtab" };

	for (size_t i = 0; i < LENGTH(sections); i++) {
		AUTO_BUFFER struct buffer image = { 0 };
		AUTO_ELF_FILE struct elf_file file = { 0 };

		read_file(SMALL_PROGRAM, &image);
		assert_true(elf_recover_open(&file, reader_make(image.data, image.size)));

		uint64_t original = content_of(&image);

		image.data[elf_file_section(&file, sections[i]).header.sh_offset + 2] ^= 8;
		assert_int_not_equal(content_of(&image), original);
	}
}

static void damage_gives_a_table_or_a_refusal(UNUSED void **state)
{
	AUTO_BUFFER struct buffer original = { 0 };
	uint64_t seed = 1;
	int tables = 0;

	read_file(SMALL_PROGRAM, &original);
	for (int round = 0; round < 600; round++) {
		AUTO_BUFFER struct buffer image = { 0 };

		buffer_put(&image, original.data,
			   round % 10 ? original.size : 1 + random_below(&seed, original.size));
		for (int i = 0; i < 60; i++)
			image.data[random_below(&seed, image.size)] =
				(char)random_below(&seed, 256);

		struct symbol_table *table = parse(&image);

		tables += table != NULL;
		symbol_table_free(table);
	}
	assert_in_range(tables, 300, 599);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stripped_function_is_named_by_its_start),
		cmocka_unit_test(a_stripped_library_says_the_same_without_its_section_headers),
		cmocka_unit_test(a_copied_build_id_does_not_make_files_alike),
		cmocka_unit_test(every_section_that_bears_on_a_name_tells_files_apart),
		cmocka_unit_test(damage_gives_a_table_or_a_refusal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
