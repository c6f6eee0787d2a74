/* Flame graphs and comparisons. tests/e2e/show/test_pictures.py gives them to a parser and a
 * browser. */
#include "unit/render/page.h"
#include "unit/scan/recording.h"

#include "analysis/flame/flame_scan.h"
#include "render/diff.h"
#include "render/flame/flame.h"

typedef int printer(const struct flame *flame, FILE *stream, struct hc_error *error);

static const char *draw(struct page *page, struct recording *recording, printer *print)
{
	struct selection selection = everything();
	AUTO_FLAME struct flame flame = { 0 };

	assert_int_equal(scan_alone(&recording->source, NULL, flame_scan, &flame, &selection), 0);
	assert_int_equal(print(&flame, page->stream, NULL), 0);
	return page_text(page);
}

static void no_name_can_end_the_data_of_a_page(void **state UNUSED)
{
	RECORDING(recording);
	PAGE(page);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	chunk->host = chunk_add_string(chunk, "<!--<script>");
	chunk_add(chunk, marks, .time = AT(0.5), .trigger = chunk_add_string(chunk, "<b>"));
	add_sample(chunk, .stack = "</script>\xff\x1b");

	const char *text = draw(&page, &recording, flame_print_page);

	assert_contains(text, "\"\\u003c!--\\u003cscript>\"");
	assert_contains(text, "\"\\u003c/script>\xef\xbf\xbd\\\\x1b\"");
	assert_contains(text, "{\"time\":500000000,\"trigger\":\"\\u003cb>\"");
}

static void an_svg_cuts_a_name_between_entities_and_characters(void **state UNUSED)
{
	RECORDING(recording);
	PAGE(page);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	/* Its box has room for 8 columns. */
	add_sample(chunk, .stack = "<&\"火火火火\xef\xbf\xbf", .period = 5);
	add_sample(chunk, .stack = "rest", .period = 95);

	const char *text = draw(&page, &recording, flame_print_svg);

	assert_contains(text, "<title>&#60;&#38;&#34;火火火火\xef\xbf\xbd (1 sample, 5 ns, 5.0%)<");
	assert_contains(text, ">&#60;&#38;&#34;火火…</text>");
}

static void an_svg_weighs_the_truncated_stacks_of_its_own_event(void **state UNUSED)
{
	RECORDING(recording);
	PAGE(page);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	add_sample(chunk, .event = OFF_CPU_EVENT, .flags = CHUNK_SAMPLE_TRUNCATED);
	add_sample(chunk, .flags = CHUNK_SAMPLE_TRUNCATED);
	add_sample(chunk, .period = 3 * PERIOD);
	assert_contains(draw(&page, &recording, flame_print_svg), "truncated-stacks (25.0%)<");
}

static void a_source_without_samples_is_drawn_too(void **state UNUSED)
{
	RECORDING(recording);
	PAGE(page);

	add_chunk(&recording, 0, 1);
	assert_contains(draw(&page, &recording, flame_print_svg), ">No samples<");
	assert_contains(draw(&page, &recording, flame_print_page), "\"events\":[]");
}

/* The baseline has 10 s, of which 4 were recorded, and the subject 2 s. */
static void stage_change(struct recording *recording)
{
	struct chunk *before = add_chunk(recording, 0, 3);
	struct chunk *after = add_chunk(recording, 9, 12);

	add_sample(before, 1, .stack = "main;steady", .period = 2 * SECOND);
	add_sample(before, 2, .stack = "main;old", .period = SECOND);
	add_sample(after, 10, .stack = "main;fresh", .period = 1500 * MILLISECOND);
	add_sample(after, 11, .stack = "main;steady", .period = SECOND);
}

static const struct selection subject = { .since = AT(10), .until = AT(12) };
static const struct selection baseline = { .since = AT(0), .until = AT(10) };

static const char *compare(struct page *page, const char *keys, enum profile_mode mode)
{
	RECORDING(recording);
	AUTO_COMPARISON struct comparison comparison = { .subject.mode = mode };
	struct source *source = &recording.source;

	stage_change(&recording);
	assert_int_equal(keys_parse(keys, &comparison.subject.keys, NULL), 0);

	struct scan scan = { .source = source };

	comparison_scan(&scan, &comparison, &subject, &scan, &baseline);
	assert_int_equal(scan_run(&scan, NULL) ?: comparison_join(&comparison, NULL), 0);
	assert_int_equal(
		diff_print(&comparison, &(struct build_changes){ 0 }, 0, 0, page->stream, NULL), 0);
	return page_text(page);
}

static void neither_length_nor_a_gap_counts_as_a_change(void **state UNUSED)
{
	PAGE(page);

	assert_contains(compare(&page, "pid,symbol", PROFILE_LEAVES),
			"cpu-clock: from 0.750 to 1.250 CPUs (+67%), by 2 and 2 samples\n\n"
			"CHANGE    BY  BEFORE  AFTER  PID  SYMBOL\n"
			"+0.750   new   0.000  0.750    0  fresh\n"
			"-0.250  gone   0.250  0.000    0  old\n"
			"+0.000   +0%   0.500  0.500    0  steady\n");
}

static void with_children_a_caller_changes_with_its_callees(void **state UNUSED)
{
	PAGE(page);

	assert_contains(compare(&page, "symbol", PROFILE_CHILDREN),
			"+0.500  +67%   0.750  1.250  main\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_name_can_end_the_data_of_a_page),
		cmocka_unit_test(an_svg_cuts_a_name_between_entities_and_characters),
		cmocka_unit_test(an_svg_weighs_the_truncated_stacks_of_its_own_event),
		cmocka_unit_test(a_source_without_samples_is_drawn_too),
		cmocka_unit_test(neither_length_nor_a_gap_counts_as_a_change),
		cmocka_unit_test(with_children_a_caller_changes_with_its_callees),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
