#include "analysis/waits/breakdown.h"

#include <stdio.h>

#include "analysis/waits/breakdown_scan.h"
#include "analysis/waits/cgroup_waits.h"
#include "chunk/merge.h"
#include "unit/scan/waits/waits.h"

enum {
	SECONDS = 12,
	THREADS = 3,
};

static void explain(struct breakdown *breakdown, struct recording *recording, double since,
		    double until)
{
	struct selection selection = { .since = AT(since), .until = AT(until) };
	struct hc_error error;

	assert_done(scan_alone(&recording->source, &error, breakdown_scan, breakdown, &selection) ==
			    0,
		    error);
}

static void open_span(struct chunk *chunk, int32_t tid, double start)
{
	chunk_add(chunk, wait_spans, .start = AT(start),
		  .thread = add_thread(chunk, tid, "app", "/app"),
		  .stack = add_stack(chunk, LOCK_STACK));
}

static void end_span(struct chunk *chunk, int32_t tid, double start, double end)
{
	chunk_add(chunk, wait_spans, .start = AT(start),
		  .thread = add_thread(chunk, tid, "app", "/app"),
		  .waker = add_thread(chunk, 99, "holder", "/batch"),
		  .length_us = microseconds(end - start));
}

/* As the recorder lists a span: when a period ends, in each checkpoint, and when it ends itself. */
static void record_span(struct recording *recording, int32_t tid, int start_ms, int end_ms)
{
	for (int second = start_ms / 1000; second < SECONDS && second <= end_ms / 1000; second++) {
		struct chunk *chunk = recording->chunks.items[second];

		if (second == start_ms / 1000 || second % 5 == 0)
			open_span(chunk, tid, start_ms / 1000.0);
		if (second == end_ms / 1000)
			end_span(chunk, tid, start_ms / 1000.0, end_ms / 1000.0);
	}
}

static void merge_chunks(struct recording *recording)
{
	for (size_t index = 1; index < recording->chunks.count; index++) {
		chunk_merge(recording->chunks.items[0], recording->chunks.items[index]);
		chunk_free(recording->chunks.items[index]);
	}
	recording->chunks.count = 1;
}

static void any_range_gets_its_part_of_each_span_sealed_or_not(void **state UNUSED)
{
	for (uint64_t round = 0, seed = 1; round < 300; round++) {
		AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
		int since_ms = (int)random_below(&seed, SECONDS * 1000);
		int until_ms = since_ms + 1 + (int)random_below(&seed, 6000);
		int64_t expected_ms = 0;
		RECORDING(recording);

		for (int second = 0; second < SECONDS; second++)
			add_period(&recording, second, second + 1);
		for (int32_t tid = 1; tid <= THREADS; tid++)
			for (int end_ms = 0; end_ms < SECONDS * 1000;) {
				int start_ms = end_ms + (int)random_below(&seed, 900);

				end_ms = start_ms + 2 + (int)random_below(&seed, 7000);
				record_span(&recording, tid, start_ms, end_ms);

				int last_ms = MIN(MIN(end_ms, until_ms), SECONDS * 1000);

				expected_ms += MAX(last_ms - MAX(start_ms, since_ms), 0);
			}
		if (round % 2)
			merge_chunks(&recording);
		explain(&breakdown, &recording, since_ms / 1000.0, until_ms / 1000.0);
		assert_int_equal(breakdown.time.ns[PART_BLOCKED + WAIT_LOCK],
				 expected_ms * MILLISECOND);
		assert_int_equal(breakdown.time.blocked_ns, expected_ms * MILLISECOND);
	}
}

static void a_span_does_not_outlast_the_recorder(void **state UNUSED)
{
	AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
	RECORDING(recording);

	open_span(add_period(&recording, 0, 1), 7, 0.5);
	add_period(&recording, 1, 2);
	add_period(&recording, 60, 61);
	explain(&breakdown, &recording, 0, 61);
	assert_int_equal(breakdown.time.watched_ns, 3 * SECOND);
	assert_int_equal(breakdown.time.blocked_ns, 1500 * MILLISECOND);
	assert_true(breakdown.stalls.items[0].ongoing);
}

static void a_cpu_wait_over_several_periods_is_one_stall(void **state UNUSED)
{
	AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
	AUTO_CGROUP_WAITS struct cgroup_waits waits = { 0 };
	struct selection selection = { .since = AT(0.5), .until = AT(2) };
	RECORDING(recording);

	for (int second = 1; second <= 3; second++) {
		struct chunk *chunk = add_period(&recording, second - 1, second);

		chunk_add(chunk, thread_times, 1, add_thread(chunk, 7, "app", "/app"),
			  .cpu_wait_us = microseconds(1), .longest_age_us = microseconds(second),
			  .longest_us = microseconds(second),
			  .longest_flags = second < 3 ? CHUNK_WAIT_UNFINISHED : 0);
	}
	explain(&breakdown, &recording, 0.5, 2);
	assert_int_equal(breakdown.time.ns[PART_CPU_WAIT], 1500 * MILLISECOND);
	assert_int_equal(breakdown.before.ns[PART_CPU_WAIT], 500 * MILLISECOND);
	assert_int_equal(breakdown.stalls.count, 1);
	assert_int_equal(breakdown.stalls.items[0].ns, 3 * SECOND);
	assert_false(breakdown.stalls.items[0].ongoing);

	assert_int_equal(scan_alone(&recording.source, NULL, cgroup_waits_scan, &waits, &selection),
			 0);
	assert_string_equal(string_pool_get(&waits.paths, waits.rows.items[0].path), "/app");
	assert_int_equal(waits.rows.items[0].cpu_wait_ns, 1500 * MILLISECOND);
}

static void the_innermost_telling_frame_gives_the_kind(void **state UNUSED)
{
	static const struct {
		const char *stack;
		uint32_t flags;
		enum wait_kind kind;
	} cases[] = {
		{ "kthread!;worker_thread!;schedule!", 0, WAIT_IDLE },
		{ "kthread!;worker_thread!;__mutex_lock.constprop.0!", 0, WAIT_LOCK },
		{ "fsync;do_fsync!;rwsem_down_write_slowpath!", 0, WAIT_LOCK },
		{ "fsync;do_fsync!;jbd2_log_wait_commit!", 0, WAIT_DISK },
		{ "", CHUNK_WAIT_IO, WAIT_DISK },
		{ "accept;inet_accept!;inet_csk_accept!", 0, WAIT_IDLE },
		{ "recv;tcp_recvmsg!;sk_wait_data!", 0, WAIT_NETWORK },
		{ "main;+;futex_wait!", 0, WAIT_FUTEX },
		{ "main;+;futex_wait!", CHUNK_WAIT_CONDITION, WAIT_FUTEX },
		{ "PyThread_acquire_lock_timed;+;futex_wait!", 0, WAIT_FUTEX },
		{ "main;__lll_lock_wait;futex_wait!", 0, WAIT_LOCK },
		{ "runtime.stopm;runtime.futex.abi0;futex_wait!", 0, WAIT_IDLE },
		{ "main;__x64_sys_poll!;do_sys_poll!", 0, WAIT_POLL },
		{ "ProcSleep;WaitLatch;epoll_wait;ep_poll!", 0, WAIT_LOCK },
		{ "WalWriterMain;WaitLatch;epoll_wait;ep_poll!", 0, WAIT_POLL },
		{ "main;__x64_sys_pause!", 0, WAIT_IDLE },
		{ "main;__x64_sys_io_getevents!", 0, WAIT_DISK },
		{ "main;__se_sys_io_pgetevents!;do_io_getevents!", 0, WAIT_DISK },
		{ "main;filemap_fault!;io_schedule!", CHUNK_WAIT_IO, WAIT_DISK },
		{ "main;do_swap_page!;io_schedule!", CHUNK_WAIT_IO, WAIT_MEMORY },
		{ "main;try_to_free_mem_cgroup_pages!;folio_wait_writeback!", CHUNK_WAIT_IO,
		  WAIT_MEMORY },
		{ "", 0, WAIT_UNEXPLAINED },
		{ "tcp_in_a_program;unheard_of!", 0, WAIT_OTHER },
	};
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	for (size_t index = 0; index < LENGTH(cases); index++)
		assert_string_equal(
			wait_kind_name(wait_kind_of(chunk, add_stack(chunk, cases[index].stack),
						    cases[index].flags, false)),
			wait_kind_name(cases[index].kind));
}

/* One thread that is blocked all the time: in quick waits, and in one long one each second. */
static void a_thread_has_the_time_of_any_range_within_a_hundredth(void **state UNUSED)
{
	for (uint64_t round = 0, seed = 2; round < 300; round++) {
		AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
		int since_ms = (int)random_below(&seed, 2000);
		int until_ms = since_ms + 1 + (int)random_below(&seed, 2000);
		RECORDING(recording);

		for (int second = 0; second < 4; second++) {
			struct chunk *chunk = add_period(&recording, second, second + 1);
			uint32_t thread = add_thread(chunk, 7, "app", "/app");
			uint64_t longest_us = 1000 * (10 + random_below(&seed, 800));

			chunk_add(chunk, thread_times, 1, thread, .on_cpu_us = 100000);
			chunk_add(chunk, wait_sums, 1, thread, add_stack(chunk, LOCK_STACK),
				  .count = 50, .us = 900000, .longest_us = longest_us,
				  .longest_age_us =
					  longest_us + random_below(&seed, 1000000 - longest_us));
		}
		explain(&breakdown, &recording, since_ms / 1000.0, until_ms / 1000.0);
		assert_in_range(time_split_sum(&breakdown.time, PART_COUNT),
				(until_ms - since_ms) * MILLISECOND * 99 / 100,
				(until_ms - since_ms) * MILLISECOND * 101 / 100);
	}
}

static void no_more_is_blamed_than_was_waited(void **state UNUSED)
{
	AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
	RECORDING(recording);
	struct chunk *chunk = add_period(&recording, 0, 1);
	uint32_t thread = add_thread(chunk, 7, "app", "/app");

	chunk_add(chunk, thread_times, 1, thread, .cpu_wait_us = 100000);
	chunk_add(chunk, contenders, 1, thread, add_thread(chunk, 8, "a", "/a"), 90000);
	chunk_add(chunk, contenders, 1, thread, add_thread(chunk, 9, "b", "/b"), 30000);
	explain(&breakdown, &recording, 0, 1);
	assert_int_equal(breakdown.contenders.items[0].ns, 75 * MILLISECOND);
	assert_int_equal(breakdown.contenders.items[1].ns, 25 * MILLISECOND);
}

static void overflow_that_the_first_release_stored_as_brief_is_unexplained(void **state UNUSED)
{
	AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
	RECORDING(recording);
	struct chunk *chunk = add_period(&recording, 0, 1);

	chunk_add(chunk, thread_times, 1, add_thread(chunk, 7, "sleeper", "/app"),
		  .brief_us = 500000, .cpu_waits = { 2 });
	chunk_add(chunk, thread_times, 1, add_thread(chunk, 8, "quick", "/app"), .brief_us = 300000,
		  .cpu_waits = { 2000 });
	explain(&breakdown, &recording, 0, 1);
	assert_int_equal(breakdown.time.ns[PART_BLOCKED + WAIT_UNEXPLAINED], 500 * MILLISECOND);
	assert_int_equal(breakdown.time.ns[PART_BLOCKED + WAIT_BRIEF], 300 * MILLISECOND);
}

static void a_wait_is_named_by_the_innermost_frame_of_the_program(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "main;take;pthread_mutex_lock;__lll_lock_wait;__x64_sys_futex!;futex_wait!",
		  "take" },
		{ "main;get;std::condition_variable::wait;+;futex_wait!", "get" },
		{ "main.main;main.save;internal/poll.(*FD).Fsync;syscall.Fsync;do_fsync!",
		  "main.save" },
		{ "+;do_syscall_64!;__se_sys_epoll_wait!;ep_poll!", "epoll_wait" },
		{ "secure_read;WaitEventSetWait;+;ep_poll!", "secure_read" },
		{ "JavaMain;JavaCalls::call_helper;+;+;__x64_sys_poll!;do_sys_poll!", "poll" },
		{ "+;asm_exc_page_fault!;filemap_fault!", "filemap_fault" },
		{ "main;read;do_syscall_64!;get_signal!;do_signal_stop!", "do_signal_stop" },
	};
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	for (size_t index = 0; index < LENGTH(cases); index++) {
		AUTO_BUFFER struct buffer text = { 0 };
		struct wait_frames frames;

		wait_stack_put(&text, chunk, add_stack(chunk, cases[index][0]));
		wait_stack_split((const char *)text.data, text.size, &frames);
		assert_string_equal(wait_place_of(&frames).name, cases[index][1]);
	}
}

static uint32_t add_folded_thread(struct chunk *chunk, int32_t pid, const char *comm,
				  const char *cgroup)
{
	return chunk_add(chunk, threads, pid, -1, chunk_add_string(chunk, comm ?: ""),
			 chunk_add_string(chunk, "app"), add_cgroup(chunk, cgroup),
			 comm ? 0 : CHUNK_THREAD_COMM_UNKNOWN);
}

static uint32_t add_member(struct chunk *chunk, int32_t tid)
{
	chunk_string name = chunk_add_string(chunk, "app");

	return chunk_add(chunk, threads, 7, tid, name, name, add_cgroup(chunk, "/app"), 0);
}

/* As the recorder stores a wait that it cannot afford to list, until `listed_s` if that comes. */
static void record_parts(struct recording *recording, int start_ms, int end_ms, int listed_s)
{
	for (int second = start_ms / 1000; second < SECONDS && second <= end_ms / 1000; second++) {
		struct chunk *chunk = recording->chunks.items[second];
		uint64_t since_ms = (uint64_t)MAX(start_ms, second * 1000);
		uint64_t until_ms = (uint64_t)MIN(end_ms, second * 1000 + 1000);
		bool ends = second == end_ms / 1000;

		if (second == listed_s && second > start_ms / 1000) {
			struct chunk *last = recording->chunks.items[end_ms / 1000];

			chunk_add(chunk, wait_spans, .start = AT(start_ms / 1000.0),
				  .thread = add_member(chunk, start_ms + 1),
				  .stack = add_stack(chunk, LOCK_STACK),
				  .summed_us = (since_ms - start_ms) * 1000);
			chunk_add(last, wait_spans, .start = AT(start_ms / 1000.0),
				  .thread = add_member(last, start_ms + 1),
				  .waker = add_thread(last, 99, "holder", "/batch"),
				  .length_us = (uint64_t)(end_ms - start_ms) * 1000);
			return;
		}
		chunk_add(chunk, wait_sums, 1, add_folded_thread(chunk, 7, "app", "/app"),
			  add_stack(chunk, LOCK_STACK),
			  ends ? add_thread(chunk, 99, "holder", "/batch") : 0,
			  CHUNK_WAIT_PARTS | (ends ? 0 : CHUNK_WAIT_UNFINISHED), 1,
			  (until_ms - since_ms) * 1000, (second * 1000 + 1000 - start_ms) * 1000,
			  (until_ms - start_ms) * 1000, (since_ms - start_ms) * 1000, 8);
	}
}

static void waits_in_parts_keep_their_time_and_get_their_waker(void **state UNUSED)
{
	for (uint64_t round = 0, seed = 1; round < 200; round++) {
		AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
		int since_s = (int)random_below(&seed, 6);
		int until_s = since_s + 1 + (int)random_below(&seed, 5);
		int64_t expected_ms = 0;
		RECORDING(recording);

		for (int second = 0; second < SECONDS; second++)
			add_period(&recording, second, second + 1);
		for (int start_ms = 0; start_ms < 6000; start_ms += 1 + random_below(&seed, 400)) {
			int end_ms = start_ms + 1000 + (int)random_below(&seed, 4900);

			record_parts(&recording, start_ms, end_ms, (int)random_below(&seed, 30));
			expected_ms +=
				MAX(MIN(end_ms, until_s * 1000) - MAX(start_ms, since_s * 1000), 0);
		}
		if (round % 2)
			merge_chunks(&recording);
		explain(&breakdown, &recording, since_s, until_s);
		assert_int_equal(breakdown.time.ns[PART_BLOCKED + WAIT_LOCK],
				 expected_ms * MILLISECOND);
		array_for_each(block, &breakdown.blocks)
			assert_int_equal(block->waker.pid, 99);
	}
}

static void parts_that_never_end_are_still_going_on(void **state UNUSED)
{
	AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
	RECORDING(recording);

	for (int second = 0; second < SECONDS; second++)
		add_period(&recording, second, second + 1);
	record_parts(&recording, 500, 99000, -1);
	explain(&breakdown, &recording, 2, 5);
	assert_int_equal(breakdown.blocks.count, 1);
	assert_int_equal(breakdown.blocks.items[0].ns, 3 * SECOND);
	assert_int_equal(breakdown.blocks.items[0].waker.kind, ACTOR_NOBODY);
	assert_true(breakdown.stalls.items[0].ongoing);
	assert_int_equal(breakdown.stalls.items[0].tid, 8);
}

/* Ten threads are in spans for the first half of the period, and in one folded sum for the rest. */
static void a_folded_sum_lies_in_the_time_that_spans_leave(void **state UNUSED)
{
	AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
	RECORDING(recording);

	add_period(&recording, 0, 1);

	struct chunk *chunk = add_period(&recording, 1, 2);

	for (int32_t tid = 1; tid <= 10; tid++)
		record_span(&recording, tid, 0, 1500);
	chunk_add(chunk, wait_sums, 1, add_folded_thread(chunk, 7, "app", "/app"),
		  add_stack(chunk, LOCK_STACK), .count = 5000, .us = 5000000);
	explain(&breakdown, &recording, 0, 1.6);
	assert_in_range(breakdown.time.blocked_ns, 15999 * MILLISECOND, 16001 * MILLISECOND);
}

static bool is_partial(struct recording *recording, struct selection selection)
{
	AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
	struct hc_error error;

	selection.until = AFTER_ALL_TIME;
	assert_done(
		scan_alone(&recording->source, &error, breakdown_scan, &breakdown, &selection) == 0,
		error);
	return breakdown.is_partial;
}

static void only_a_selection_that_splits_a_folded_row_is_partial(void **state UNUSED)
{
	RECORDING(recording);
	struct chunk *chunk = add_period(&recording, 0, 1);
	uint32_t rows[] = { add_folded_thread(chunk, 7, NULL, "/threads"),
			    add_folded_thread(chunk, -1, "worker", "/processes"),
			    add_folded_thread(chunk, -1, NULL, "/tree") };

	chunk->threads.items[rows[2]].flags |= CHUNK_THREAD_AND_BELOW;
	for (size_t index = 0; index < LENGTH(rows); index++)
		chunk_add(chunk, thread_times, 1, rows[index], .on_cpu_us = 1000);
	add_thread(chunk, 7, "main", "/threads");
	add_thread(chunk, 20, "worker", "/processes");
	add_thread(chunk, 21, "master", "/processes");
	add_thread(chunk, 30, "leaf", "/tree/leaf");
	add_thread(chunk, 40, "other", "/trees");
	assert_false(is_partial(&recording, (struct selection){ 0 }));
	assert_false(is_partial(&recording, (struct selection){ .pids = { { 7, 21, 40 }, 3 } }));
	assert_false(is_partial(&recording, (struct selection){ .comms = { { "worker" }, 1 } }));
	assert_false(is_partial(&recording, (struct selection){ .cgroups = { { "/tree" }, 1 } }));
	assert_true(is_partial(&recording, (struct selection){ .tids = { { 7 }, 1 } }));
	assert_true(is_partial(&recording, (struct selection){ .comms = { { "main" }, 1 } }));
	assert_true(is_partial(&recording, (struct selection){ .pids = { { 20 }, 1 } }));
	assert_true(is_partial(&recording, (struct selection){ .pids = { { 30 }, 1 } }));
	assert_true(
		is_partial(&recording, (struct selection){ .cgroups = { { "/tree/leaf" }, 1 } }));
}

static void endless_variety_is_folded_and_the_totals_and_the_lock_stay(void **state UNUSED)
{
	enum {
		EACH_SECOND = 3000
	};
	AUTO_BREAKDOWN struct breakdown breakdown = { 0 };
	int64_t blocked_ns = 0;
	int64_t grouped_ns = 0;
	int64_t blamed_ns = 0;
	RECORDING(recording);

	for (int second = 0, serial = 100; second < SECONDS; second++) {
		struct chunk *chunk = add_period(&recording, second, second + 1);

		for (int index = 0; index < EACH_SECOND; index++, serial++) {
			char name[16], stack[96];

			snprintf(name, sizeof(name), "f%d", serial);
			snprintf(stack, sizeof(stack), "%s;main;%s;do_nanosleep!", name, name);

			uint32_t thread = add_thread(chunk, serial, name, "/tenant");

			chunk_add(chunk, wait_sums, 1, thread, add_stack(chunk, stack), thread, 0,
				  1, 50000, 60000, .longest_us = 50000);
			chunk_add(chunk, thread_times, 1, thread, .cpu_wait_us = 10);
			chunk_add(chunk, contenders, 1, thread, thread, 10);
		}
	}
	record_span(&recording, 7, 500, 11500);
	explain(&breakdown, &recording, 4, SECONDS);
	array_for_each(block, &breakdown.blocks)
		blocked_ns += block->ns;
	array_for_each(group, &breakdown.groups)
		grouped_ns += group->whole == ROW_NONE ? group->now.ns : 0;
	array_for_each(contender, &breakdown.contenders)
		blamed_ns += contender->ns;
	assert_int_equal(blocked_ns, (8 * EACH_SECOND * 50 + 7500) * MILLISECOND);
	assert_int_equal(grouped_ns, blocked_ns);
	assert_int_equal(blamed_ns, 8 * EACH_SECOND * 10 * MICROSECOND);
	assert_in_range(breakdown.blocks.count, 2000, 8200);
	assert_in_range(breakdown.groups.count, 2000, 8200);
	assert_in_range(breakdown.contenders.count, 2000, 8200);

	struct wait_frames frames;

	breakdown_frames(&breakdown, breakdown.blocks.items[0].stack, &frames);
	assert_string_equal(frames.items[0].name, "locks_lock_inode_wait");
	assert_string_equal(breakdown_text(&breakdown, breakdown.stalls.items[0].waker.comm),
			    "holder");
	assert_int_equal(breakdown.blocks.items[0].ns, 7500 * MILLISECOND);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_range_gets_its_part_of_each_span_sealed_or_not),
		cmocka_unit_test(a_span_does_not_outlast_the_recorder),
		cmocka_unit_test(a_cpu_wait_over_several_periods_is_one_stall),
		cmocka_unit_test(a_thread_has_the_time_of_any_range_within_a_hundredth),
		cmocka_unit_test(waits_in_parts_keep_their_time_and_get_their_waker),
		cmocka_unit_test(parts_that_never_end_are_still_going_on),
		cmocka_unit_test(a_folded_sum_lies_in_the_time_that_spans_leave),
		cmocka_unit_test(only_a_selection_that_splits_a_folded_row_is_partial),
		cmocka_unit_test(endless_variety_is_folded_and_the_totals_and_the_lock_stay),
		cmocka_unit_test(no_more_is_blamed_than_was_waited),
		cmocka_unit_test(overflow_that_the_first_release_stored_as_brief_is_unexplained),
		cmocka_unit_test(a_wait_is_named_by_the_innermost_frame_of_the_program),
		cmocka_unit_test(the_innermost_telling_frame_gives_the_kind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
