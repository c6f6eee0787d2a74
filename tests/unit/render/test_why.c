#include "render/why.h"

#include "../query/waits.h"
#include "base/text.h"
#include "page.h"

/* A quiet second, and then one behind a hog and a lock. */
static void explain_incident(struct explanation *explanation, const char *hog)
{
	struct selection selection = { .since = AT(1),
				       .until = AT(2),
				       .cgroups = { { "/api" }, 1 } };
	RECORDING(recording);
	struct chunk *chunk = add_period(&recording, 0, 1);

	chunk_add(chunk, thread_times, 1, add_thread(chunk, 7, "api", "/api"), .on_cpu_us = 200000,
		  .cpu_wait_us = 3000);
	chunk = add_period(&recording, 1, 2);

	uint32_t api = add_thread(chunk, 7, "api", "/api");

	chunk_add(chunk, thread_times, 1, api, .on_cpu_us = 200000, .cpu_wait_us = 500000);
	chunk_add(chunk, rivals, 1, api, add_thread(chunk, 8, hog, "/batch"), 450000);
	chunk_add(chunk, wait_sums, 1, api, add_stack(chunk, LOCK_STACK),
		  add_thread(chunk, 9, "backup", "/cron"), .count = 1, .us = 300000,
		  .longest_age_us = 400000, .longest_us = 300000);
	assert_int_equal(explanation_build(explanation, &recording.source, &selection, NULL), 0);
}

static void the_finding_names_the_causes_and_the_change(void **state UNUSED)
{
	AUTO_EXPLANATION struct explanation explanation = { 0 };
	PAGE(page);

	explain_incident(&explanation, "hog");
	assert_int_equal(why_print_json(&explanation, 0, page.stream, NULL), 0);
	assert_contains(
		page_text(&page),
		"These threads spent 500 ms (50%) waiting for a CPU, 300 ms (30%) blocked on a "
		"lock and 200 ms (20%) running. The CPU was held by hog in /batch for 90% of the "
		"wait; they blocked most in flock, until woken by backup in /cron. Against the "
		"period before, the time spent waiting for a CPU rose from 3 ms to 500 ms.");
}

static void a_hostile_name_stays_text_and_lines_fit(void **state UNUSED)
{
	AUTO_EXPLANATION struct explanation explanation = { 0 };
	PAGE(page);

	explain_incident(&explanation, "\x1b[2J\n\xff");
	assert_int_equal(why_print(&explanation, 0, 72, page.stream, NULL), 0);
	assert_contains(page_text(&page), "\\x1b[2J\\n");
	assert_null(strpbrk(page.text, "\x1b\xff"));
	for (char *rest = page.text; rest;)
		assert_in_range(text_width(strsep(&rest, "\n")), 0, 72);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_finding_names_the_causes_and_the_change),
		cmocka_unit_test(a_hostile_name_stays_text_and_lines_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
