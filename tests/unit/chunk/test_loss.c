#include "unit/store/recording.h"

#include "base/file.h"

static void each_kind_is_found_by_its_stored_name(UNUSED void **state)
{
	for (enum loss_kind kind = 0; kind < LOSS_KIND_COUNT; kind++)
		assert_int_equal(loss_find(loss_name(kind)), kind);
}

static void a_kind_of_a_later_release_may_cost_anything(UNUSED void **state)
{
	const struct loss_info *later = loss_describe("lost-packets");

	assert_int_equal(later->costs, USES_ALL);
	assert_int_equal(later->share, 0);
	assert_int_equal(later->flags, 0);
}

/* A row is "| `KIND` | TEXT | EFFECT | REMEDY |". Only the effect is the page's own. */
static enum loss_kind check_row(const char *line)
{
	AUTO_BUFFER struct buffer start = { 0 };
	AUTO_BUFFER struct buffer end = { 0 };
	char name[64] = "";

	assert_int_equal(sscanf(line, "| `%63[^`]", name), 1);

	const struct loss_info *kind = loss_describe(name);

	buffer_printf(&start, "| `%s` | %s |", kind->name, kind->text);
	buffer_printf(&end, "| %s%s|", kind->remedy ?: "", kind->remedy ? " " : "");
	if (strncmp(line, start.data, start.size) != 0 ||
	    strcmp(line + strlen(line) - end.size, buffer_text(&end)) != 0)
		fail_msg("the docs should have \"%s ... %s\" for %s", start.data, end.data, name);
	return loss_find(name);
}

static void the_docs_have_each_kind_once_with_its_text_and_remedy(UNUSED void **state)
{
	AUTO_BUFFER struct buffer page = { 0 };
	unsigned rows[LOSS_KIND_COUNT] = { 0 };
	bool in_table = false;

	assert_int_equal(file_read(AT_FDCWD, GOLDEN_DIRECTORY "/../../docs/reference/losses.md",
				   1 << 20, &page, NULL),
			 0);
	for (char *rest = page.data, *line; (line = strsep(&rest, "\n"));) {
		if (in_table && strncmp(line, "| `", 3) == 0)
			rows[check_row(line)]++;
		in_table = strncmp(line, "| Kind |", 8) == 0 || (in_table && *line == '|');
	}
	for (enum loss_kind kind = LOSS_UNKNOWN + 1; kind < LOSS_KIND_COUNT; kind++)
		if (rows[kind] != 1)
			fail_msg("the docs have %u rows for %s", rows[kind], loss_name(kind));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_is_found_by_its_stored_name),
		cmocka_unit_test(a_kind_of_a_later_release_may_cost_anything),
		cmocka_unit_test(the_docs_have_each_kind_once_with_its_text_and_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
