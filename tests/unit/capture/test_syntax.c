#include <linux/hw_breakpoint.h>

#include "capture/call_graph.h"
#include "capture/syntax.h"
#include "scratch.h"

#define EVENTS(name, text) CLEANUP(free_events) struct hc_events *name = parse(text)
#define syntax_test(test) cmocka_unit_test_setup_teardown(test, make_pmu, scratch_leave)

static int make_pmu(void **state)
{
	static const char *const files[][2] = {
		{ "cpu/type", "8\n" },
		{ "cpu/format/event", "config:0-7,32-35\n" },
		{ "cpu/format/umask", "config:8-15\n" },
		{ "cpu/format/edge", "config:18\n" },
		{ "cpu/format/ldlat", "config1:0-15\n" },
		{ "cpu/format/wide", "config3:0-63\n" },
		{ "cpu/format/broken", "config:9-3\n" },
		{ "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n" },
		{ "cpu/events/mem-loads.scale", "2\n" },
		{ "cpu/events/per-core", "event=0x2,umask=?\n" },
		{ "cpu/events/both", "event=0x3\n" },
		{ "cpu/events/unscaled", "event=0x4\n" },
		{ "cpu/events/unscaled.scale", "0,5\n" },
		{ "large/type", "4\n" },
		{ "large/cpus", "0-3,6\n" },
		{ "large/events/both", "config=5\n" },
	};

	if (scratch_enter(state) < 0)
		return -1;
	for (size_t index = 0; index < LENGTH(files); index++)
		scratch_write(files[index][0], files[index][1], strlen(files[index][1]));
	return 0;
}

static void free_events(struct hc_events **events)
{
	hc_events_free(*events);
}

static struct hc_events *parse(const char *text)
{
	struct hc_events *events = hc_events_new(NULL);
	struct hc_error error;

	assert_done(events_parse(events, text, ".", &error) == 0, error);
	return events;
}

static struct perf_event_attr *attr_at(struct hc_events *events, size_t index)
{
	assert_true(index < hc_events_count(events));
	return hc_event_attr(hc_events_at(events, index));
}

static void assert_refused(const char *text, const char *cause)
{
	EVENTS(events, "dummy");
	struct hc_error error;

	if (events_parse(events, text, ".", &error) == 0)
		fail_msg("\"%s\" was accepted", text);
	assert_contains(error.message, cause);
	assert_int_equal(hc_events_count(events), 1);
}

static void need_tracefs(void)
{
	if (geteuid() != 0) {
		print_message("listing tracepoints takes root\n");
		skip();
	}
}

static void each_form_gives_its_numbers_and_keeps_its_spelling(UNUSED void **state)
{
	static const struct {
		const char *text;
		uint32_t type;
		uint64_t config, config1, config2;
	} cases[] = {
		{ "cpu-cycles", PERF_TYPE_HARDWARE, 0, 0, 0 },
		{ "branch-misses:u", PERF_TYPE_HARDWARE, 5, 0, 0 },
		{ "cs", PERF_TYPE_SOFTWARE, 3, 0, 0 },
		{ "L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000, 0, 0 },
		{ "LLC-stores", PERF_TYPE_HW_CACHE, 0x102, 0, 0 },
		{ "dTLB-prefetch-misses", PERF_TYPE_HW_CACHE, 0x10203, 0, 0 },
		{ "branch-load", PERF_TYPE_HW_CACHE, 5, 0, 0 },
		{ "r1a8:k", PERF_TYPE_RAW, 0x1a8, 0, 0 },
		{ "mem:0x1000", PERF_TYPE_BREAKPOINT, 0, 0x1000, 4 },
		{ "mem:4096/2:w:u", PERF_TYPE_BREAKPOINT, 0, 0x1000, 2 },
		{ "mem:0x1000:x", PERF_TYPE_BREAKPOINT, 0, 0x1000, sizeof(long) },
		{ "cpu/config=1,config1=2,config2=0x10/", 8, 1, 2, 16 },
		{ "cpu/event=0x3c0,umask=1,edge/u", 8, 0x3000401c0, 0, 0 },
		{ "cpu/r1a8/", 8, 0x1a8, 0, 0 },
		{ "cpu//", 8, 0, 0, 0 },
		{ "cpu/mem-loads/", 8, 0x1cd, 3, 0 },
		{ "cpu/ldlat=30,mem-loads/:pp", 8, 0x1cd, 30, 0 },
		{ "cpu/per-core,umask=7/", 8, 0x702, 0, 0 },
		{ "mem-loads:p", 8, 0x1cd, 3, 0 },
		{ "mem-loads/ldlat=9/", 8, 0x1cd, 9, 0 },
	};

	for (size_t index = 0; index < LENGTH(cases); index++) {
		EVENTS(events, cases[index].text);

		assert_int_equal(hc_events_count(events), 1);
		assert_string_equal(hc_events_at(events, 0)->name, cases[index].text);
		assert_int_equal(attr_at(events, 0)->type, cases[index].type);
		assert_int_equal(attr_at(events, 0)->config, cases[index].config);
		assert_int_equal(attr_at(events, 0)->config1, cases[index].config1);
		assert_int_equal(attr_at(events, 0)->config2, cases[index].config2);
	}
}

static void a_breakpoint_samples_each_access_of_its_kinds(UNUSED void **state)
{
	EVENTS(events, "mem:0x10:u,mem:0x10/8:w,mem:0x10:x");

	assert_int_equal(attr_at(events, 0)->bp_type, HW_BREAKPOINT_RW);
	assert_int_equal(attr_at(events, 1)->bp_type, HW_BREAKPOINT_W);
	assert_int_equal(attr_at(events, 2)->bp_type, HW_BREAKPOINT_X);
	assert_true(attr_at(events, 0)->exclude_kernel);
	assert_true(!attr_at(events, 0)->freq && attr_at(events, 0)->sample_period == 1);
}

static void a_glob_gives_each_match_its_terms(UNUSED void **state)
{
	need_tracefs();

	EVENTS(events, "sch?d:sched_process_e[x]*/period=3/k,sched:sched_switch");

	assert_int_equal(hc_events_count(events), 3);
	assert_string_equal(hc_events_at(events, 0)->name, "sched:sched_process_exec");
	assert_string_equal(hc_events_at(events, 1)->name, "sched:sched_process_exit");
	assert_int_not_equal(attr_at(events, 0)->config, attr_at(events, 1)->config);
	assert_true(attr_at(events, 1)->sample_period == 3 && attr_at(events, 1)->exclude_user);
	assert_true(attr_at(events, 2)->sample_period == 1 && !attr_at(events, 2)->freq);
	assert_true(attr_at(events, 2)->sample_type & PERF_SAMPLE_RAW);
	assert_refused("sched:sched_swtich", "did you mean sched:sched_switch?");
	assert_refused("shced:sched_switch", "did you mean sched:sched_switch?");
}

static void terms_set_attributes_and_say_so(UNUSED void **state)
{
	EVENTS(events, "cs/period=5,inherit,overwrite,name='a,b/c'/,"
		       "cs/freq=9,no-inherit,no-overwrite,time=0,max-stack=4/,"
		       "cs/call-graph=dwarf,stack-size=1001/,cycles/branch_type='u,any_call'/,cs");

	assert_true(!attr_at(events, 0)->freq && attr_at(events, 0)->sample_period == 5);
	assert_true(attr_at(events, 0)->inherit && attr_at(events, 0)->write_backward);
	assert_string_equal(hc_events_at(events, 0)->name, "a,b/c");
	assert_int_equal(hc_events_at(events, 0)->fixed,
			 FIXED_RATE | FIXED_INHERIT | FIXED_OVERWRITE | FIXED_NAME);
	assert_true(attr_at(events, 1)->freq && attr_at(events, 1)->sample_freq == 9);
	assert_false(attr_at(events, 1)->inherit || attr_at(events, 1)->write_backward);
	assert_int_equal(attr_at(events, 1)->sample_max_stack, 4);
	assert_int_equal(hc_events_at(events, 1)->fixed, FIXED_RATE | FIXED_INHERIT |
								 FIXED_OVERWRITE | FIXED_TIME |
								 FIXED_MAX_STACK);
	assert_int_equal(attr_at(events, 2)->sample_stack_user, 1008);
	assert_int_equal(hc_events_at(events, 2)->fixed, FIXED_CALL_GRAPH | FIXED_STACK_SIZE);
	assert_int_equal(attr_at(events, 3)->branch_sample_type,
			 PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY_CALL);
	assert_true(attr_at(events, 4)->freq && attr_at(events, 4)->sample_freq == 4000);
	assert_int_equal(hc_events_at(events, 4)->fixed, 0);
}

static void a_field_may_lie_beyond_our_headers(UNUSED void **state)
{
	EVENTS(events, "cpu/wide=0xffffffffffffffff/");

	assert_memory_equal(hc_events_at(events, 0)->room + 127,
			    "\0\377\377\377\377\377\377\377\377", 10);
}

static void modifiers_add_up_over_member_and_group(UNUSED void **state)
{
	EVENTS(events, "{cs:u,cs}:kDe,cs:GI,cs:Hpp,cs:P");

	assert_true(!attr_at(events, 0)->exclude_user && !attr_at(events, 0)->exclude_kernel);
	assert_true(attr_at(events, 0)->exclude_hv);
	assert_true(attr_at(events, 1)->exclude_user && !attr_at(events, 1)->exclude_kernel);
	assert_true(attr_at(events, 0)->pinned && attr_at(events, 0)->exclusive);
	assert_false(attr_at(events, 1)->pinned || attr_at(events, 1)->exclusive);
	assert_true(attr_at(events, 2)->exclude_host && !attr_at(events, 2)->exclude_guest);
	assert_true(attr_at(events, 2)->exclude_idle && !attr_at(events, 2)->exclude_kernel);
	assert_true(attr_at(events, 3)->exclude_guest && attr_at(events, 3)->precise_ip == 2);
	assert_true(attr_at(events, 4)->precise_ip == 3 && hc_events_at(events, 4)->any_precision);
}

static void a_group_follows_its_first_event(UNUSED void **state)
{
	EVENTS(events, "cs,'{cycles, faults/period=9/}:S',{cs,cs},'{cs}':u,cs");
	static const size_t leaders[] = { 0, 1, 1, 3, 3, 5, 6 };

	assert_int_equal(hc_events_count(events), LENGTH(leaders));
	for (size_t index = 0; index < LENGTH(leaders); index++)
		assert_ptr_equal(hc_events_at(events, index)->leader,
				 hc_events_at(events, leaders[index]));
	assert_true(attr_at(events, 1)->sample_type & PERF_SAMPLE_READ);
	assert_int_equal(attr_at(events, 1)->read_format, PERF_FORMAT_GROUP | PERF_FORMAT_ID);
	assert_int_equal(attr_at(events, 2)->sample_period, 0);
	assert_int_equal(hc_events_at(events, 2)->fixed, FIXED_RATE | FIXED_INHERIT);
	assert_int_equal(attr_at(events, 4)->sample_freq, 4000);
}

static void mistakes_are_named_and_add_nothing(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "", "expected an event at the end" },
		{ "cs,,cs", "expected an event at ',cs'" },
		{ "'cs'", "expected an event at ''cs''" },
		{ "cs,cylces", "'cylces' (did you mean cycles?)" },
		{ "cylces:u", "did you mean cycles?" },
		{ "LLC-load-mises", "did you mean LLC-load-misses?" },
		{ "iTLB-stores", "unknown event" },
		{ "cpuu/event=1/", "did you mean cpu?" },
		{ "../type/", "unknown event" },
		{ "cpu/evnet=1/", "did you mean event?" },
		{ "cpu/mem-loads.scale/", "unknown term" },
		{ "cpu/umask=256/", "umask takes a number from 0 to 255, not '256'" },
		{ "cpu/broken=1/", "cannot understand" },
		{ "cpu/per-core/", "write cpu/per-core,umask=N/" },
		{ "cs/peroid=1/", "did you mean period?" },
		{ "cs/event=1/", "unknown term 'event'" },
		{ "cs/period=-1/", "takes a number" },
		{ "cs/period=/", "needs one value" },
		{ "cs/period=1", "expected a closing /" },
		{ "cs/stack-size=65529/", "from 1 to 65528" },
		{ "cs/call-graph=drawf/", "unknown call-graph mode" },
		{ "cs/branch_type=any_cal/", "did you mean any_call?" },
		{ "cs:", "expected modifiers" },
		{ "cs:z", "unknown modifier 'z'" },
		{ "cs:uu", "given twice" },
		{ "cs:pppp", "highest precision" },
		{ "mem:here", "expected an address" },
		{ "{cs,cs", "closing }" },
		{ "{cs,{cs}}", "expected an event at '{cs}}'" },
		{ "{cs}x", "expected a comma at 'x'" },
	};

	for (size_t index = 0; index < LENGTH(cases); index++)
		assert_refused(cases[index][0], cases[index][1]);
}

static void any_text_adds_events_or_changes_nothing(UNUSED void **state)
{
	static const char *const pieces[] = { "cs",   "cpu",  "/",    "/", ",",   "{",
					      "}",    "'",    "=",    "u", "1",   " ",
					      "name", "edge", "mem:", "r", "cs:", "S" };
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		AUTO_BUFFER struct buffer text = { 0 };
		EVENTS(events, "dummy");

		for (uint64_t count = random_below(&seed, 9); count > 0; count--)
			buffer_printf(&text, "%s", pieces[random_below(&seed, LENGTH(pieces))]);

		AUTO_FREE char *exact = strdup(buffer_text(&text));
		int status = events_parse(events, exact, ".", NULL);

		assert_int_equal(status == 0, hc_events_count(events) > 1);
	}
}

static void a_call_graph_mode_yields_to_terms(UNUSED void **state)
{
	EVENTS(events, "cs,cs,cs/stack-size=64/,cs,cs/max-stack=3/,cycles");
	static const char *const modes[] = { "dwarf", "dwarf,100", "dwarf,100",
					     "fp,9",  "fp,9",      "lbr" };
	static const char *const wrong[] = {
		"dwarf,65529", "dwarf,0", "fp,", "fp,1x", "lbr,1", "f"
	};

	for (size_t index = 0; index < LENGTH(modes); index++) {
		assert_int_equal(call_graph_apply(attr_at(events, index), modes[index], NULL), 0);
		assert_true(attr_at(events, index)->sample_type & PERF_SAMPLE_CALLCHAIN);
	}
	assert_int_equal(attr_at(events, 0)->sample_stack_user, 8192);
	assert_int_equal(attr_at(events, 1)->sample_stack_user, 104);
	assert_int_equal(attr_at(events, 2)->sample_stack_user, 64);
	assert_int_equal(attr_at(events, 3)->sample_max_stack, 9);
	assert_int_equal(attr_at(events, 4)->sample_max_stack, 3);
	assert_true(attr_at(events, 5)->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
	for (size_t index = 0; index < LENGTH(wrong); index++)
		assert_int_equal(call_graph_apply(attr_at(events, 0), wrong[index], NULL), -1);
}

static void a_name_that_two_pmus_have_is_an_event_of_each(UNUSED void **state)
{
	EVENTS(events, "both:u,both/period=7/");
	static const char *const names[] = { "cpu/both/u", "large/both/u", "cpu/both,period=7/",
					     "large/both,period=7/" };

	assert_int_equal(hc_events_count(events), LENGTH(names));
	for (size_t index = 0; index < LENGTH(names); index++) {
		assert_string_equal(hc_event_name(hc_events_at(events, index)), names[index]);
		assert_int_equal(attr_at(events, index)->config, index % 2 ? 5 : 3);
	}
	assert_refused("{cycles,both}", "as in cpu/both/");
	assert_refused("both/name=one/", "one name will not do");
	assert_refused("unscaled", "unscaled.scale");
}

static void a_raw_event_has_the_cpus_of_its_pmu_as_they_come_and_go(UNUSED void **state)
{
	EVENTS(events, "r1a8,cycles");
	const struct pmu_cpus *raw = &hc_events_at(events, 0)->cpus;

	assert_true(pmu_cpus_have(raw, 6) && !pmu_cpus_have(raw, 4));
	assert_true(pmu_cpus_have(&hc_events_at(events, 1)->cpus, 4));
	scratch_write("large/cpus", "0-4\n", 4);
	assert_true(!pmu_cpus_have(raw, 6) && pmu_cpus_have(raw, 4));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		syntax_test(a_name_that_two_pmus_have_is_an_event_of_each),
		syntax_test(a_raw_event_has_the_cpus_of_its_pmu_as_they_come_and_go),
		syntax_test(each_form_gives_its_numbers_and_keeps_its_spelling),
		syntax_test(a_breakpoint_samples_each_access_of_its_kinds),
		syntax_test(a_glob_gives_each_match_its_terms),
		syntax_test(terms_set_attributes_and_say_so),
		syntax_test(a_field_may_lie_beyond_our_headers),
		syntax_test(modifiers_add_up_over_member_and_group),
		syntax_test(a_group_follows_its_first_event),
		syntax_test(mistakes_are_named_and_add_nothing),
		syntax_test(any_text_adds_events_or_changes_nothing),
		syntax_test(a_call_graph_mode_yields_to_terms),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
