#include "query/explanation.h"

#include "query/cgroup_waits.h"
#include "waits.h"

enum {
	SECONDS = 12,
	THREADS = 3,
};

static void explain(struct explanation *explanation, struct recording *recording, double since,
		    double until)
{
	struct selection selection = { .since = AT(since), .until = AT(until) };
	struct hc_error error;

	assert_done(explanation_build(explanation, &recording->source, &selection, &error) == 0,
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

/* As the recorder lists a span: when a period ends, in each census, and when it ends itself. */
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
		AUTO_EXPLANATION struct explanation explanation = { 0 };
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
		explain(&explanation, &recording, since_ms / 1000.0, until_ms / 1000.0);
		assert_int_equal(explanation.time.ns[PART_BLOCKED + WAIT_LOCK],
				 expected_ms * MILLISECOND);
		assert_int_equal(explanation.time.blocked_ns, expected_ms * MILLISECOND);
	}
}

static void a_span_does_not_outlast_the_recorder(void **state UNUSED)
{
	AUTO_EXPLANATION struct explanation explanation = { 0 };
	RECORDING(recording);

	open_span(add_period(&recording, 0, 1), 7, 0.5);
	add_period(&recording, 1, 2);
	add_period(&recording, 60, 61);
	explain(&explanation, &recording, 0, 61);
	assert_int_equal(explanation.time.watched_ns, 3 * SECOND);
	assert_int_equal(explanation.time.blocked_ns, 1500 * MILLISECOND);
	assert_true(explanation.stalls.items[0].ongoing);
}

static void a_cpu_wait_over_several_periods_is_one_stall(void **state UNUSED)
{
	AUTO_EXPLANATION struct explanation explanation = { 0 };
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
	explain(&explanation, &recording, 0.5, 2);
	assert_int_equal(explanation.time.ns[PART_CPU_WAIT], 1500 * MILLISECOND);
	assert_int_equal(explanation.before.ns[PART_CPU_WAIT], 500 * MILLISECOND);
	assert_int_equal(explanation.stalls.count, 1);
	assert_int_equal(explanation.stalls.items[0].ns, 3 * SECOND);
	assert_false(explanation.stalls.items[0].ongoing);

	assert_int_equal(cgroup_waits_build(&waits, &recording.source, &selection, NULL), 0);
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
		AUTO_EXPLANATION struct explanation explanation = { 0 };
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
		explain(&explanation, &recording, since_ms / 1000.0, until_ms / 1000.0);
		assert_in_range(time_split_sum(&explanation.time, PART_COUNT),
				(until_ms - since_ms) * MILLISECOND * 99 / 100,
				(until_ms - since_ms) * MILLISECOND * 101 / 100);
	}
}

static void no_more_is_blamed_than_was_waited(void **state UNUSED)
{
	AUTO_EXPLANATION struct explanation explanation = { 0 };
	RECORDING(recording);
	struct chunk *chunk = add_period(&recording, 0, 1);
	uint32_t thread = add_thread(chunk, 7, "app", "/app");

	chunk_add(chunk, thread_times, 1, thread, .cpu_wait_us = 100000);
	chunk_add(chunk, rivals, 1, thread, add_thread(chunk, 8, "a", "/a"), 90000);
	chunk_add(chunk, rivals, 1, thread, add_thread(chunk, 9, "b", "/b"), 30000);
	explain(&explanation, &recording, 0, 1);
	assert_int_equal(explanation.rivals.items[0].ns, 75 * MILLISECOND);
	assert_int_equal(explanation.rivals.items[1].ns, 25 * MILLISECOND);
}

static void overflow_that_the_first_release_stored_as_brief_is_unexplained(void **state UNUSED)
{
	AUTO_EXPLANATION struct explanation explanation = { 0 };
	RECORDING(recording);
	struct chunk *chunk = add_period(&recording, 0, 1);

	chunk_add(chunk, thread_times, 1, add_thread(chunk, 7, "sleeper", "/app"),
		  .brief_us = 500000, .cpu_waits = { 2 });
	chunk_add(chunk, thread_times, 1, add_thread(chunk, 8, "quick", "/app"), .brief_us = 300000,
		  .cpu_waits = { 2000 });
	explain(&explanation, &recording, 0, 1);
	assert_int_equal(explanation.time.ns[PART_BLOCKED + WAIT_UNEXPLAINED], 500 * MILLISECOND);
	assert_int_equal(explanation.time.ns[PART_BLOCKED + WAIT_BRIEF], 300 * MILLISECOND);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_range_gets_its_part_of_each_span_sealed_or_not),
		cmocka_unit_test(a_span_does_not_outlast_the_recorder),
		cmocka_unit_test(a_cpu_wait_over_several_periods_is_one_stall),
		cmocka_unit_test(a_thread_has_the_time_of_any_range_within_a_hundredth),
		cmocka_unit_test(no_more_is_blamed_than_was_waited),
		cmocka_unit_test(overflow_that_the_first_release_stored_as_brief_is_unexplained),
		cmocka_unit_test(a_wait_is_named_by_the_innermost_frame_of_the_program),
		cmocka_unit_test(the_innermost_telling_frame_gives_the_kind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
