#include "unit/scan/recording.h"
#include "unit/scratch.h"

#include "analysis/tasks/task_list.h"
#include "chunk/merge.h"
#include "export/snapshot.h"
#include "sources/open_source.h"

static struct source *snapshot_of(struct recording *recording, const struct selection *selection)
{
	AUTO_CLOSE int file = open("saved", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	AUTO_SNAPSHOT struct snapshot snapshot = { 0 };
	struct hc_error error;

	assert_done(scan_alone(&recording->source, &error, snapshot_scan, &snapshot, selection,
			       file, "saved") == 0,
		    error);

	struct source *source = source_open("saved", NULL, &error);

	assert_done(source, error);
	return source;
}

static void add_task(struct chunk *chunk, int32_t pid, const char *cgroup, double start,
		     int64_t end, const char *name, double named)
{
	uint32_t task = chunk_add(chunk, tasks, .start = AT(start), .pid = pid, .tid = pid,
				  .end = end, .cgroup = add_cgroup(chunk, cgroup));

	chunk_add(chunk, names, .time = AT(named), .task = task,
		  .name = chunk_add_string(chunk, name));
}

static int keep_samples(const struct chunk *chunk, void *all, UNUSED struct hc_error *error)
{
	for (uint32_t i = 0; i < string_pool_count(&chunk->strings); i++)
		if (strstr(chunk_text(chunk, i), "secret"))
			fail_msg("the snapshot holds \"%s\"", chunk_text(chunk, i));
	chunk_merge(all, chunk);
	return 0;
}

static void nothing_outside_the_selection_is_saved(UNUSED void **state)
{
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 10);
	struct selection selection = { .since = AT(2),
				       .until = AT(8),
				       .cgroups = { { "/api" }, 1 },
				       .events = { { "cpu-clock" }, 1 } };

	add_sample(chunk, .time = 1, .cgroup = "/api", .stack = "main;secret_early");
	add_sample(chunk, .time = 3, .cgroup = "/secret", .comm = "secret", .stack = "main;secret");
	add_sample(chunk, .time = 4, .cgroup = "/api", .event = "secret-event");
	add_sample(chunk, .time = 5, .cgroup = "/api/worker", .stack = "main;serve");
	add_sample(chunk, .time = 8, .cgroup = "/api", .stack = "secret_late");
	add_task(chunk, 1, "/api", 0, 0, "server", 0);
	add_task(chunk, 1, "/api", 0, 0, "secret later name", 9);
	add_task(chunk, 2, "/secret", 0, 0, "secret neighbour", 0);
	add_task(chunk, 3, "/api", 0, AT(1), "secret and gone", 0);
	chunk_add(chunk, losses, AT(0), AT(1), 5, .kind = chunk_add_string(chunk, "secret loss"));
	chunk_add(chunk, losses, AT(3), AT(4), 7, .kind = chunk_add_string(chunk, "lost-records"));

	AUTO_SOURCE struct source *saved = snapshot_of(&recording, &selection);
	struct chunk *all = add_chunk(&recording, 0, 0);

	assert_int_equal(read_all(saved, keep_samples, all, NULL), 0);
	assert_int_equal(all->samples.count, 1);
	assert_int_equal(all->samples.items[0].time, AT(5));
	assert_int_equal(all->frames.count - 1, 2);
	assert_int_equal(all->tasks.count - 1, 1);
	assert_int_equal(all->losses.count, 1);
	assert_int_equal(all->losses.items[0].count, 7);
	assert_int_equal(saved->spans[0].since, AT(2));
	assert_int_equal(saved->spans[0].until, AT(8));
}

static void idle_threads_gaps_and_reboots_are_kept(UNUSED void **state)
{
	RECORDING(recording);
	AUTO_TASK_LIST struct task_list lives = { 0 };
	struct selection selection = { .since = AT(15), .until = AFTER_ALL_TIME };
	struct selection all = everything();
	struct hc_error error;

	add_task(add_chunk(&recording, 0, 10), 1, "/", 0, 0, "idle", 0);
	add_chunk(&recording, 10, 20);

	struct chunk *rebooted = add_chunk(&recording, 30, 40);

	rebooted->boot_id = chunk_add_string(rebooted, "second boot");
	add_task(rebooted, 1, "/", 29, 0, "successor", 29);

	AUTO_SOURCE struct source *saved = snapshot_of(&recording, &selection);

	assert_done(scan_alone(saved, &error, task_list_scan, &lives, &all) == 0, error);
	assert_int_equal(lives.rows.count, 2);
	assert_string_equal(task_list_comm(&lives, &lives.rows.items[0]), "idle");
	assert_true(lives.rows.items[0].rough_end);
	assert_string_equal(task_list_comm(&lives, &lives.rows.items[1]), "successor");
	assert_int_equal(lives.rows.items[1].end, 0);
	assert_int_equal(lives.coverage.losses.count, 1);
	assert_string_equal(lives.coverage.losses.items[0].kind, "gap");
	assert_int_equal(lives.coverage.recorded_ns, 15 * SECOND);
}

static void add_mark(struct chunk *chunk, double time, const char *trigger, const char *cgroup)
{
	chunk_add(chunk, marks, .time = AT(time), .trigger = chunk_add_string(chunk, trigger),
		  .cgroup = add_cgroup(chunk, cgroup), .reason = chunk_add_string(chunk, "why"));
}

static void marks_within_the_selection_are_kept(UNUSED void **state)
{
	RECORDING(recording);
	AUTO_TASK_LIST struct task_list lives = { 0 };
	struct chunk *chunk = add_chunk(&recording, 0, 10);
	struct selection selection = { .since = AT(2),
				       .until = AT(8),
				       .cgroups = { { "/api" }, 1 } };
	struct selection all = everything();
	struct hc_error error;

	add_mark(chunk, 1, "early", "/api");
	add_mark(chunk, 3, "elsewhere", "/batch");
	add_mark(chunk, 4, "stall", "/api/worker");

	AUTO_SOURCE struct source *saved = snapshot_of(&recording, &selection);

	assert_done(scan_alone(saved, &error, task_list_scan, &lives, &all) == 0, error);
	assert_int_equal(lives.coverage.marks.count, 1);
	assert_int_equal(lives.coverage.marks.items[0].time, AT(4));
	assert_string_equal(lives.coverage.marks.items[0].trigger, "stall");
	assert_string_equal(lives.coverage.marks.items[0].cgroup, "/api/worker");
	assert_string_equal(lives.coverage.marks.items[0].reason, "why");
}

static uint32_t add_named_thread(struct chunk *chunk, int32_t pid, const char *name)
{
	return chunk_add(chunk, threads, .pid = pid, .tid = pid,
			 .comm = chunk_add_string(chunk, name), .cgroup = add_cgroup(chunk, name));
}

static void the_period_before_has_waits_for_a_cpu_but_not_who_held_it(UNUSED void **state)
{
	RECORDING(recording);
	struct selection selection = { .since = AT(10),
				       .until = AT(20),
				       .cgroups = { { "/api" }, 1 } };
	struct hc_error error;

	for (int start = 0; start < 20; start += 10) {
		struct chunk *chunk = add_chunk(&recording, start, start + 10);
		uint32_t period = chunk_add(chunk, wait_periods, .since = chunk->since,
					    .until = chunk->until);
		uint32_t thread = add_named_thread(chunk, 1, "/api");
		uint32_t holder = add_named_thread(chunk, 2, start ? "/batch" : "/secret");

		chunk_add(chunk, thread_times, .period = period, .thread = thread,
			  .cpu_wait_us = 500);
		chunk_add(chunk, contenders, period, thread, holder, 500);
	}
	recording.source.is_store = true;

	AUTO_SOURCE struct source *saved = snapshot_of(&recording, &selection);
	struct store *store = store_open("saved", &error);
	struct chunk *all = add_chunk(&recording, 0, 0);
	struct store_request request = { &(struct store_range){ .since = AT(0), .until = AT(20) },
					 .count = 1, .with_before = true };

	assert_done(store_read(store, &request, keep_samples, all, &error) == 0, error);
	assert_int_equal(all->thread_times.count, 2);
	assert_int_equal(all->contenders.count, 1);
	assert_int_equal(saved->spans[0].since, AT(10));
	store_close(store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(nothing_outside_the_selection_is_saved),
		scratch_test(idle_threads_gaps_and_reboots_are_kept),
		scratch_test(the_period_before_has_waits_for_a_cpu_but_not_who_held_it),
		scratch_test(marks_within_the_selection_are_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
