#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "capture/adapt.h"
#include "host/cgroupfs.h"
#include "host/procfs.h"
#include "unit/capture/rig.h"

enum {
	NOBODY = 65534
};

static void open_on(struct rig *rig, struct hc_target target)
{
	target.size = sizeof(target);
	assert_done(hc_events_open(rig->events, &target, &rig->error) == 0, rig->error);
	rig_start(rig, rig->events, (struct hc_map_options){ 0 });
}

static void a_thread_is_followed_over_cpus_and_no_other(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, NUMBERED, 0);
	const struct hc_record *record;

	sender_send(&rig->senders[1], 50);
	sender_do(sender, (struct order){ .count = 20, .hop_each = 1 });
	assert_int_equal(stream_catch_up(rig->stream, NULL), 0);
	for (size_t index = 0; index < 20; index++) {
		assert_non_null(record = hc_stream_next(rig->stream));
		assert_int_equal(number_of(record), index + 1);
		assert_int_equal(record->tid, sender->pid);
		assert_int_equal(record->cpu, rig->cpus.items[index % rig->cpus.count]);
		assert_string_equal(hc_event_name(record->event), NUMBERED);
	}
	assert_null(hc_stream_next(rig->stream));
}

static void only_the_listed_cpus_are_watched(void **state)
{
	struct rig *rig = *state;
	TALLY(tally);

	need_two_cpus(rig);
	rig_parse(rig, rig->events, NUMBERED);
	open_on(rig, (struct hc_target){ .cpus = &rig->cpus.items[1],
					 .cpu_count = 1,
					 .threads = &rig->senders[0].pid,
					 .thread_count = 1 });
	sender_do(&rig->senders[0], (struct order){ .count = 10, .cpu_index = 0 });
	sender_do(&rig->senders[0], (struct order){ .count = 10, .cpu_index = 1 });
	tally_so_far(&tally, rig);
	assert_run(&tally, 11, 20);
}

static void a_whole_cpu_is_watched_through_filters_that_add_up(void **state)
{
	struct rig *rig = *state;
	char ours[64];
	TALLY(tally);

	snprintf(ours, sizeof(ours), "common_pid == %d", rig->senders[0].pid);
	rig_parse(rig, rig->events, NUMBERED);
	assert_int_equal(hc_event_add_filter(hc_events_at(rig->events, 0), ours, NULL), 0);
	assert_int_equal(hc_event_add_filter(hc_events_at(rig->events, 0), "offset > 30", NULL), 0);
	open_on(rig, (struct hc_target){ 0 });
	sender_send(&rig->senders[1], 50);
	sender_do(&rig->senders[0], (struct order){ .count = 50, .hop_each = 5 });
	tally_so_far(&tally, rig);
	assert_run(&tally, 31, 50);
}

static void children_are_followed_only_with_inherit(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, NUMBERED "/inherit/," NUMBERED, 0);
	TALLY(tally);

	sender_do(sender, (struct order){ .count = 10, .in_child = true });
	tally_so_far(&tally, rig);
	assert_run(&tally, 1, 10);
}

static void threads_that_have_gone_are_skipped_unless_all_have(void **state)
{
	struct rig *rig = *state;
	pid_t threads[] = { rig->senders[1].pid, rig->senders[0].pid };
	struct hc_target gone = target_of(rig, &rig->senders[1]);
	TALLY(tally);

	rig_parse(rig, rig->events, "{" NUMBERED ",dummy}");
	sender_end(&rig->senders[1]);
	assert_int_equal(hc_events_open(rig->events, &gone, &rig->error), -1);
	assert_int_equal(rig->error.code, ESRCH);
	open_on(rig, (struct hc_target){ .threads = threads, .thread_count = 2 });
	sender_send(&rig->senders[0], 10);
	tally_so_far(&tally, rig);
	assert_run(&tally, 1, 10);
}

struct test_cgroup {
	struct cgroup_layout layout;
	char path[64];
	char outer[PATH_MAX + 64];
	char inner[PATH_MAX + 80];
};

static struct test_cgroup cgroup;

static int remove_cgroup(void **state)
{
	int status = rig_teardown(state);

	return status || (*cgroup.inner && (rmdir(cgroup.inner) || rmdir(cgroup.outer)));
}

static void a_cgroup_is_watched_with_its_descendants(void **state)
{
	struct rig *rig = *state;
	const struct hc_record *record;
	struct stat inner = { 0 };

	rig_parse(rig, rig->events, NUMBERED);
	assert_done(cgroup_layout_read(PROCFS_ROOT, &cgroup.layout, &rig->error) == 0, rig->error);
	snprintf(cgroup.path, sizeof(cgroup.path), "/hindcast-test-capture-%d", getpid());
	snprintf(cgroup.outer, sizeof(cgroup.outer), "%s%s", cgroup.layout.sampled.mount,
		 cgroup.path);
	if (mkdir(cgroup.outer, 0755) < 0)
		skip_because("cannot make %s", cgroup.outer);
	snprintf(cgroup.inner, sizeof(cgroup.inner), "%s/inner", cgroup.outer);
	assert_int_equal(mkdir(cgroup.inner, 0755) || stat(cgroup.inner, &inner), 0);

	AUTO_CLOSE int directory = open(cgroup.inner, O_PATH);
	AUTO_CLOSE int members = openat(directory, "cgroup.procs", O_WRONLY);

	assert_true(dprintf(members, "%d", rig->senders[0].pid) > 0);
	hc_event_attr(hc_events_at(rig->events, 0))->sample_type |= PERF_SAMPLE_CGROUP;
	open_on(rig, (struct hc_target){ .cgroup = cgroup.path });
	sender_send(&rig->senders[1], 50);
	sender_do(&rig->senders[0], (struct order){ .count = 20, .hop_each = 3 });
	assert_int_equal(stream_catch_up(rig->stream, NULL), 0);
	for (uint64_t number = 1; number <= 20; number++) {
		assert_non_null(record = hc_stream_next(rig->stream));
		assert_int_equal(number_of(record), number);
		assert_int_equal(record->sample.cgroup_id, inner.st_ino);
	}
	assert_null(hc_stream_next(rig->stream));
}

static void a_period_skips_hits(void **state)
{
	struct rig *rig = *state;
	const struct hc_record *record;

	sender_send(rig_record(rig, NUMBERED "/period=10/", 0), 105);
	assert_int_equal(stream_catch_up(rig->stream, NULL), 0);
	for (uint64_t number = 10; number <= 100; number += 10) {
		assert_non_null(record = hc_stream_next(rig->stream));
		assert_int_equal(number_of(record), number);
		assert_int_equal(record->sample.period, 10);
	}
	assert_null(hc_stream_next(rig->stream));
}

static void members_start_and_stop_with_their_leader(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = &rig->senders[0];
	TALLY(tally);

	rig_open(rig, rig->events, "{dummy," NUMBERED "}", sender);
	sender_send(sender, 10);
	rig_start(rig, rig->events, (struct hc_map_options){ 0 });
	sender_send(sender, 10);
	assert_int_equal(hc_events_disable(rig->events, NULL), 0);
	sender_send(sender, 10);
	tally_so_far(&tally, rig);
	assert_run(&tally, 11, 20);
}

static void only_the_leader_samples_with_the_groups_counts(void **state)
{
	struct rig *rig = *state;
	TALLY(tally);

	sender_send(rig_record(rig, "{" NUMBERED "," NUMBERED "}:S", 0), 10);
	tally_so_far(&tally, rig);
	assert_run(&tally, 1, 10);
}

/* Returns how many samples there are. */
static size_t spin_and_check(struct rig *rig, void (*check)(const struct hc_record *record))
{
	size_t samples = 0;

	sender_do(&rig->senders[0], (struct order){ .count = 30 * MILLISECOND, .spins = true });
	assert_int_equal(stream_catch_up(rig->stream, NULL), 0);
	for (const struct hc_record *record; (record = hc_stream_next(rig->stream));) {
		if (record->kind != HC_RECORD_SAMPLE)
			continue;
		assert_int_equal(record->tid, rig->senders[0].pid);
		check(record);
		samples++;
	}
	return samples;
}

static void has_stack_copy(const struct hc_record *record)
{
	assert_int_equal(record->sample.period, MILLISECOND);
	assert_int_equal(record->sample.register_abi, PERF_SAMPLE_REGS_ABI_64);
	assert_non_null(record->sample.registers);
	assert_in_range(record->sample.stack_size, 8, 504);
}

static void a_clock_samples_with_stack_copies(void **state)
{
	rig_record(*state, "cpu-clock/period=1000000,call-graph=dwarf,stack-size=500/", 0);
	assert_true(spin_and_check(*state, has_stack_copy) > 0);
}

static void has_period(const struct hc_record *record)
{
	assert_int_equal(record->sample.period, 100000);
}

static void hardware_events_sample(void **state)
{
	struct rig *rig = *state;
	struct hc_target target = target_of(rig, &rig->senders[0]);

	rig_parse(rig, rig->events, "instructions/period=100000/P");
	if (hc_events_open(rig->events, &target, &rig->error) < 0 && rig->error.code == ENOENT)
		skip_because("this machine has no PMU");
	rig_start(rig, rig->events, (struct hc_map_options){ 0 });
	assert_true(spin_and_check(rig, has_period) > 0);
}

static void a_breakpoint_samples_each_write(void **state)
{
	static volatile long watched;
	struct rig *rig = *state;
	pid_t self = getpid();
	char text[64];
	TALLY(tally);

	snprintf(text, sizeof(text), "mem:%p/8:w:u", (void *)&watched);
	rig_parse(rig, rig->events, text);
	open_on(rig, (struct hc_target){ .threads = &self, .thread_count = 1 });
	for (long value = 0; value < 7; value++)
		watched = value;
	tally_so_far(&tally, rig);
	assert_int_equal(tally.numbers.count, 7);
}

static void refusals_name_their_cause_and_leave_nothing_open(void **state)
{
	static const char *const cases[][3] = {
		{ "cpu-clock/freq=2000000000/", NULL, "perf_event_max_sample_rate" },
		{ "cpu-clock/call-graph=fp,max-stack=65535/", NULL, "perf_event_max_stack" },
		{ "software/config=9999/", NULL, "cannot sample it" },
		{ NUMBERED, "no_such_field == 1", "refuses the filter 'no_such_field == 1'" },
	};
	struct rig *rig = *state;
	struct hc_target target = target_of(rig, &rig->senders[0]);

	rig_parse(rig, rig->events, "dummy");
	for (size_t index = 0; index < LENGTH(cases); index++) {
		events_truncate(rig->events, 1);
		rig_parse(rig, rig->events, cases[index][0]);
		if (cases[index][1])
			hc_event_add_filter(hc_events_at(rig->events, 1), cases[index][1], NULL);
		assert_int_equal(hc_events_open(rig->events, &target, &rig->error), -1);
		assert_contains(rig->error.message, cases[index][2]);
		assert_ptr_equal(rig->events->refused, hc_events_at(rig->events, 1));
		assert_int_equal(hc_events_at(rig->events, 0)->descriptors.count, 0);
	}
}

static void note(const char *message, void *notes)
{
	buffer_printf(notes, "%s\n", message);
}

static int open_adapting(struct rig *rig, pid_t thread, struct buffer *notes)
{
	struct hc_target target = { sizeof(target), .threads = &thread, .thread_count = 1 };

	return events_open_adapting(rig->events, &target, note, notes, &rig->error);
}

static void cycles_become_a_clock_without_a_pmu(void **state)
{
	struct rig *rig = *state;
	AUTO_BUFFER struct buffer notes = { 0 };

	rig_parse(rig, rig->events, "cycles:P,cpu-cycles/freq=99/u,cycles/name=mine/");
	assert_done(open_adapting(rig, rig->senders[0].pid, &notes) == 0, rig->error);
	if (hc_events_at(rig->events, 0)->attr.type == PERF_TYPE_HARDWARE)
		skip_because("this machine has a PMU");
	assert_string_equal(hc_events_at(rig->events, 0)->name, "cpu-clock");
	assert_string_equal(hc_events_at(rig->events, 1)->name, "cpu-clock/freq=99/u");
	assert_string_equal(hc_events_at(rig->events, 2)->name, "mine");
	assert_true(event_is_clock(&hc_events_at(rig->events, 2)->attr));
	assert_string_equal(buffer_text(&notes),
			    "this machine cannot count cycles; sampling cpu-clock instead\n");
}

/* The kernel lets only a group's leader be pinned. */
static int open_impossible_group(struct rig *rig, const char *text, struct buffer *notes)
{
	events_truncate(rig->events, 0);
	rig_parse(rig, rig->events, text);
	hc_events_at(rig->events, 1)->attr.pinned = 1;
	return open_adapting(rig, rig->senders[0].pid, notes);
}

static void only_a_weak_group_is_split(void **state)
{
	struct rig *rig = *state;
	AUTO_BUFFER struct buffer notes = { 0 };

	assert_int_equal(open_impossible_group(rig, "{cpu-clock,cs}", &notes), -1);
	assert_int_equal(rig->error.code, EINVAL);
	assert_int_equal(notes.size, 0);
	assert_done(open_impossible_group(rig, "{cpu-clock,cs}:WS", &notes) == 0, rig->error);
	assert_ptr_equal(hc_events_at(rig->events, 1)->leader, hc_events_at(rig->events, 1));
	assert_int_equal(hc_events_at(rig->events, 1)->attr.sample_freq, 4000);
	assert_contains(buffer_text(&notes), "weak group");
}

static void a_user_gets_user_mode_unless_the_kernel_was_asked_for(void **state)
{
	struct rig *rig = *state;
	AUTO_BUFFER struct buffer notes = { 0 };

	if (procfs_kernel_setting("perf_event_paranoid", 0) != 2)
		skip_because("kernel.perf_event_paranoid is not 2");
	rig_parse(rig, rig->events, "cpu-clock,cs/period=1/,faults:uk");
	assert_int_equal(seteuid(NOBODY), 0);

	int with_kernel = open_adapting(rig, getpid(), &notes);
	int code = rig->error.code;

	events_truncate(rig->events, 2);
	hc_events_parse(rig->events, "task-clock", NULL);

	int without = open_adapting(rig, getpid(), &notes);

	assert_int_equal(seteuid(0), 0);
	assert_int_equal(with_kernel, -1);
	assert_int_equal(code, EACCES);
	assert_done(without == 0, rig->error);
	assert_string_equal(hc_events_at(rig->events, 0)->name, "cpu-clock:u");
	assert_string_equal(hc_events_at(rig->events, 1)->name, "cs/period=1/u");
	assert_contains(buffer_text(&notes), "user mode only");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_thread_is_followed_over_cpus_and_no_other),
		rig_test(only_the_listed_cpus_are_watched),
		rig_test(a_whole_cpu_is_watched_through_filters_that_add_up),
		rig_test(children_are_followed_only_with_inherit),
		rig_test(threads_that_have_gone_are_skipped_unless_all_have),
		cmocka_unit_test_setup_teardown(a_cgroup_is_watched_with_its_descendants, rig_setup,
						remove_cgroup),
		rig_test(a_period_skips_hits),
		rig_test(members_start_and_stop_with_their_leader),
		rig_test(only_the_leader_samples_with_the_groups_counts),
		rig_test(a_clock_samples_with_stack_copies),
		rig_test(hardware_events_sample),
		rig_test(a_breakpoint_samples_each_write),
		rig_test(refusals_name_their_cause_and_leave_nothing_open),
		rig_test(cycles_become_a_clock_without_a_pmu),
		rig_test(only_a_weak_group_is_split),
		rig_test(a_user_gets_user_mode_unless_the_kernel_was_asked_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
