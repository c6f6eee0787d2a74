#include <sys/mman.h>

#include "capture/decode.h"
#include "unit/capture/rig.h"

/* Returns whether records had been overwritten. */
static bool copy_numbers(struct rig *rig, uint64_t *since, struct tally *tally)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	int overwritten = ring_copy_backward(rig->events->rings.items[0], since, &bytes);
	struct hc_record record;

	assert_true(overwritten >= 0);
	for (size_t at = 0; at < bytes.size; at += record.header->size) {
		assert_true(record_decode(&hc_events_at(rig->events, 0)->attr,
					  (const void *)(bytes.data + at), &record));
		assert_int_equal(record.tid, rig->senders[0].pid);
		assert_true(array_append(&tally->numbers, number_of(&record)));
	}
	return overwritten;
}

/* The ring wraps many times, but no burst fills it. */
static void copies_during_a_flood_hold_each_event_once(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, NUMBERED "/overwrite/", 256);
	uint64_t since = 0;
	TALLY(tally);

	for (int burst = 0; burst < 40; burst++) {
		sender_order(sender, (struct order){ .count = 5000 });
		while (!sender_is_done(sender))
			assert_false(copy_numbers(rig, &since, &tally));
		assert_false(copy_numbers(rig, &since, &tally));
	}
	assert_run(&tally, 1, sender->sent);
}

static void a_ring_being_overwritten_gives_unbroken_runs(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, NUMBERED "/overwrite/", 8);

	sender_send(sender, 1000);
	sender_order(sender, (struct order){ .count = 300000 });
	for (bool done = false; !done;) {
		uint64_t since = 0;
		TALLY(tally);

		done = sender_is_done(sender);
		assert_true(copy_numbers(rig, &since, &tally));
		assert_true(tally.numbers.count > 0);
		assert_run(&tally, tally.numbers.items[0],
			   done ? sender->sent : *array_last(&tally.numbers));
	}
}

/* The ring's data is swapped for pages that fault, which stops a copy just after it has its head.
 */
static struct {
	struct hc_ring *ring;
	const char *data;
	char *pages;
	struct sender *sender;
	uint64_t count;
} trap;

static void send_during_copy(UNUSED int signal_number)
{
	sender_send(trap.sender, trap.count);
	mprotect(trap.pages, trap.ring->size, PROT_READ | PROT_WRITE);
	memcpy(trap.pages, trap.data, trap.ring->size);
	trap.ring->data = trap.data;
}

static void copy_while_sending(struct rig *rig, uint64_t count, struct tally *tally)
{
	struct sigaction action = { .sa_handler = send_during_copy }, before;
	struct hc_ring *ring = rig->events->rings.items[0];
	char *pages = mmap(NULL, ring->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t since = 0;

	trap = (__typeof__(trap)){ ring, ring->data, pages, &rig->senders[0], count };
	ring->data = pages;
	sigaction(SIGSEGV, &action, &before);
	assert_true(copy_numbers(rig, &since, tally));
	sigaction(SIGSEGV, &before, NULL);
	munmap(pages, ring->size);
	assert_true(tally->numbers.count > 0);
}

static void what_is_overwritten_during_a_copy_is_left_out(void **state)
{
	struct rig *rig = *state;
	TALLY(partly);
	TALLY(wholly);

	sender_send(rig_record(rig, NUMBERED "/overwrite/", 16), 2000);
	copy_while_sending(rig, 200, &partly);
	assert_run(&partly, partly.numbers.items[0], 2000);
	copy_while_sending(rig, 2000, &wholly);
	assert_run(&wholly, wholly.numbers.items[0], 4200);
}

static void a_stream_says_what_span_was_overwritten(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, NUMBERED "/overwrite/", 16);
	TALLY(before);
	TALLY(after);

	sender_send(sender, 100);
	tally_so_far(&before, rig);
	assert_run(&before, 1, 100);
	assert_int_equal(before.losses.count, 0);
	sender_send(sender, 5000);
	sender_end(sender);
	tally_to_end(&after, rig);
	assert_true(after.numbers.count > 500);
	assert_run(&after, after.numbers.items[0], 5100);
	assert_int_equal(after.losses.count, 1);
	assert_int_equal(after.losses.items[0].loss.cause, HC_LOSS_OVERWRITTEN);
	assert_int_equal(after.losses.items[0].loss.since, before.last_time);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(copies_during_a_flood_hold_each_event_once),
		rig_test(a_ring_being_overwritten_gives_unbroken_runs),
		rig_test(what_is_overwritten_during_a_copy_is_left_out),
		rig_test(a_stream_says_what_span_was_overwritten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
