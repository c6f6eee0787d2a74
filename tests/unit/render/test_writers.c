/* The table and the JSON writer. */
#include "unit/render/page.h"

#include <math.h>

#include "render/json.h"
#include "render/text_table.h"

static void assert_table(size_t width, const char *expected)
{
	AUTO_TEXT_TABLE struct text_table table = { 0 };
	PAGE(page);

	text_table_add_column(&table, "N", COLUMN_NUMBER);
	text_table_add_column(&table, "CGROUP", COLUMN_PATH);
	text_table_add_column(&table, "NAME", COLUMN_TEXT);
	text_table_printf(&table, "%d", 1234);
	text_table_put(&table, "/system.slice/api.service");
	text_table_put(&table, "a\x1b[2Jvery long name");
	text_table_put(&table, "5");
	text_table_put(&table, "/日本");
	text_table_put(&table, "");
	assert_int_equal(text_table_print(&table, page.stream, width, NULL), 0);
	assert_string_equal(page_text(&page), expected);
}

static void columns_line_up_and_text_gives_way_to_the_width(void **state UNUSED)
{
	assert_table(0, "   N  CGROUP                     NAME\n"
			"1234  /system.slice/api.service  a\\x1b[2Jvery long name\n"
			"   5  /日本\n");
	assert_table(32, "   N  CGROUP        NAME\n"
			 "1234  /sys…service  a\\x1b[2Jver…\n"
			 "   5  /日本\n");
}

static void json_nests_and_escapes(void **state UNUSED)
{
	PAGE(page);
	struct json json = { .stream = page.stream };

	json_begin_object(&json, NULL);
	json_begin_array(&json, "empty");
	json_end_array(&json);
	json_begin_array(&json, "texts");
	json_put_text(&json, NULL, "/a \"name\"\\\n\x1b\xff that outgrows the first");
	json_put_text(&json, NULL, "");
	json_put_text(&json, NULL, "again");
	json_put_text(&json, NULL, NULL);
	json_end_array(&json);
	json_put_unsigned(&json, "most", UINT64_MAX);
	json_put_real(&json, "nan", NAN);
	json_put_time(&json, "time", 1);
	json_end_object(&json);
	assert_int_equal(json_finish(&json, NULL), 0);
	assert_string_equal(page_text(&page),
			    "{\"empty\":[],\"texts\":[\"/a \\\"name\\\"\\\\\\n\\u001b� that "
			    "outgrows the first\","
			    "\"\",\"again\",null],\"most\":18446744073709551615,\"nan\":null,"
			    "\"time\":\"1970-01-01T00:00:00.000000001Z\"}\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(columns_line_up_and_text_gives_way_to_the_width),
		cmocka_unit_test(json_nests_and_escapes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
