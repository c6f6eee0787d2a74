#include "unit/capture/rig.h"

static void events_and_threads_share_one_ring_a_cpu(void **state)
{
	struct rig *rig = *state;
	pid_t threads[] = { rig->senders[0].pid, rig->senders[1].pid };
	struct hc_target target = target_of(rig, &rig->senders[0]);

	target.threads = threads;
	target.thread_count = 2;
	rig_parse(rig, rig->events, NUMBERED ",dummy,cs");
	assert_int_equal(hc_events_open(rig->events, &target, NULL), 0);
	rig_start(rig, rig->events, (struct hc_map_options){ 0 });
	assert_int_equal(rig->events->rings.count, rig->cpus.count);
	for (size_t index = 0; index < rig->cpus.count; index++) {
		assert_int_equal(rig->events->rings.items[index]->cpu, rig->cpus.items[index]);
		assert_int_equal(rig->events->rings.items[index]->size, 512 * 1024);
		assert_int_equal(rig->events->rings.items[index]->writers.count, 6);
	}
}

static void each_direction_has_its_own_ring(void **state)
{
	struct rig *rig = *state;
	TALLY(tally);

	sender_send(rig_record(rig, NUMBERED "," NUMBERED "/overwrite/", 8), 10);
	assert_int_equal(rig->events->rings.count, 2 * rig->cpus.count);
	tally_so_far(&tally, rig);
	assert_int_equal(tally.numbers.count, 20);
}

struct calls {
	ARRAY(struct hc_ring *) made;
	struct buffer log;
};

static void log_begin(void *context, size_t index, int cpu)
{
	buffer_printf(&((struct calls *)context)->log, "begin %zu on %d;", index, cpu);
}

static struct hc_ring *choose_new(void *context, UNUSED struct hc_events *events,
				  struct hc_event *event, size_t index, struct hc_error *error)
{
	struct calls *calls = context;

	buffer_printf(&calls->log, "choose %s %zu;", hc_event_name(event), index);
	assert_true(array_append(&calls->made, hc_ring_new(error)));
	return *array_last(&calls->made);
}

static int map_double(void *context, struct hc_ring *ring, int descriptor, size_t pages,
		      struct hc_error *error)
{
	buffer_printf(&((struct calls *)context)->log, "map %zu;", pages);
	return hc_ring_map(ring, descriptor, 2 * pages, error);
}

static void callbacks_replace_each_step(void **state)
{
	struct rig *rig = *state;
	AUTO_BUFFER struct buffer expected = { 0 };
	struct calls calls = { 0 };
	TALLY(tally);

	rig_open(rig, rig->events, "dummy," NUMBERED, &rig->senders[0]);
	rig_start(rig, rig->events,
		  (struct hc_map_options){ 0, 4, &calls, log_begin, choose_new, map_double });
	for (size_t index = 0; index < rig->cpus.count; index++)
		buffer_printf(&expected,
			      "begin %zu on %d;choose dummy %zu;map 4;choose " NUMBERED
			      " %zu;map 4;",
			      index, rig->cpus.items[index], index, index);
	assert_string_equal(buffer_text(&calls.log), buffer_text(&expected));
	array_for_each(ring, &calls.made) {
		assert_int_equal((*ring)->size, 8 * getpagesize());
		hc_ring_unref(*ring);
	}
	array_free(&calls.made);
	buffer_free(&calls.log);
	sender_do(&rig->senders[0], (struct order){ .count = 100, .hop_each = 7 });
	tally_so_far(&tally, rig);
	assert_run(&tally, 1, 100);
}

static struct hc_ring *choose_theirs(void *owner, UNUSED struct hc_events *events,
				     UNUSED struct hc_event *event, size_t index,
				     struct hc_error *error)
{
	return hc_events_ring(owner, hc_events_at(owner, 0), index, error);
}

static void a_ring_shared_across_lists_outlasts_the_first(void **state)
{
	struct rig *rig = *state;
	TALLY(tally);

	sender_send(rig_record(rig, NUMBERED, 0), 10);
	rig_open(rig, rig->others, NUMBERED, &rig->senders[1]);
	rig_start(rig, rig->others,
		  (struct hc_map_options){ .context = rig->events, .choose = choose_theirs });
	assert_ptr_equal(rig->others->rings.items[0], rig->events->rings.items[0]);
	rig->senders[1].sent = 10;
	sender_send(&rig->senders[1], 10);
	hc_events_free(TAKE(rig->events));
	sender_send(&rig->senders[0], 10);
	sender_send(&rig->senders[1], 10);
	sender_end(&rig->senders[1]);
	tally_to_end(&tally, rig);
	assert_run(&tally, 1, 30);
}

static void a_ring_can_be_joined_after_its_tasks_have_exited(void **state)
{
	struct rig *rig = *state;
	TALLY(tally);

	sender_end(rig_record(rig, NUMBERED, 0));
	tally_to_end(&tally, rig);
	rig_open(rig, rig->others, NUMBERED, &rig->senders[1]);
	rig_start(rig, rig->others,
		  (struct hc_map_options){ .context = rig->events, .choose = choose_theirs });
	sender_send(&rig->senders[1], 10);
	sender_end(&rig->senders[1]);
	tally_to_end(&tally, rig);
	assert_run(&tally, 1, 10);
}

static int map_nothing(UNUSED void *context, UNUSED struct hc_ring *ring, UNUSED int descriptor,
		       UNUSED size_t pages, UNUSED struct hc_error *error)
{
	return 0;
}

static void a_failure_closes_the_list(void **state)
{
	struct rig *rig = *state;
	const struct {
		struct hc_map_options options;
		const char *message;
	} cases[] = {
		{ { .pages = 3 }, "power of two" },
		{ { .map = map_nothing }, "did not call hc_ring_map" },
		{ { .context = rig->events, .choose = choose_theirs }, "clock and direction" },
	};

	rig_record(rig, NUMBERED, 1);
	for (size_t index = 0; index < LENGTH(cases); index++) {
		struct hc_map_options options = cases[index].options;

		options.size = sizeof(options);
		rig_open(rig, rig->others, "dummy/overwrite/", &rig->senders[1]);
		assert_int_equal(hc_events_map(rig->others, &options, &rig->error), -1);
		assert_contains(rig->error.message, cases[index].message);
		assert_int_equal(hc_events_at(rig->others, 0)->descriptors.count, 0);
	}
}

static void an_older_callers_options_end_at_their_size(void **state)
{
	struct rig *rig = *state;
	struct hc_map_options older = { offsetof(struct hc_map_options, context), .pages = 2,
					.map = map_nothing };

	rig_open(rig, rig->events, NUMBERED, &rig->senders[0]);
	assert_done(hc_events_map(rig->events, &older, &rig->error) == 0, rig->error);
	assert_int_equal(rig->events->rings.items[0]->size, 2 * getpagesize());
}

static void a_newer_callers_options_pass_while_unset(void **state)
{
	struct rig *rig = *state;
	struct {
		struct hc_stream_options known;
		uint64_t unknown;
	} newer = { .known.size = sizeof(newer) };
	struct hc_stream *stream = hc_stream_new(&newer.known, &rig->error);

	assert_done(stream, rig->error);
	hc_stream_free(stream);
	newer.unknown = 1;
	assert_null(hc_stream_new(&newer.known, &rig->error));
	assert_int_equal(rig->error.code, ENOTSUP);
	newer.known.size = 0;
	assert_null(hc_stream_new(&newer.known, &rig->error));
	assert_contains(rig->error.message, "sizeof");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(events_and_threads_share_one_ring_a_cpu),
		rig_test(each_direction_has_its_own_ring),
		rig_test(callbacks_replace_each_step),
		rig_test(a_ring_shared_across_lists_outlasts_the_first),
		rig_test(a_ring_can_be_joined_after_its_tasks_have_exited),
		rig_test(a_failure_closes_the_list),
		rig_test(an_older_callers_options_end_at_their_size),
		rig_test(a_newer_callers_options_pass_while_unset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
