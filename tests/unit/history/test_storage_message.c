#include "base/own_files.h"
#include "history/storage_message.h"
#include "sampling/trigger_notice.h"
#include "unit/scratch.h"

static void a_notice_carries_any_cgroups_name(void **state UNUSED)
{
	struct trigger_notice sent = { 1, 2, 3, "t", "", "/a b\t\tc ", "cpu 9.0% > 5%" };
	struct message message = trigger_notice_encode(&sent);
	struct trigger_notice got = trigger_notice_decode(&message);

	assert_true(got.time == 1 && got.until == 2 && got.frequency == 3);
	assert_string_equal(got.trigger, sent.trigger);
	assert_string_equal(got.snapshot, sent.snapshot);
	assert_string_equal(got.cgroup, sent.cgroup);
	assert_string_equal(got.reason, sent.reason);
}

static void states_that_wait_in_the_fifo_stay_apart(void **state UNUSED)
{
	struct hc_error error;
	AUTO_CLOSE int reader = own_fifo_create(AT_FDCWD, STORAGE_FIFO, &error);
	AUTO_CLOSE int writer = storage_fifo_open();
	struct storage_state sent[] = { { .max_size = 1 },
					{ .max_size = 2,
					  .complete_until = 3,
					  .unwritten = { .held_size = 4,
							 .held_ns = 5,
							 .dropped_samples = 6,
							 .disk.is_full = true,
							 .disk.freed.size = 7,
							 .disk.freed.samples_ns = 8 } } };
	struct message message;

	error_set(&sent[1].failure, ENOSPC, "no space");
	for (size_t i = 0; i < LENGTH(sent); i++) {
		message = storage_state_encode(&sent[i]);
		assert_true(message_send(writer, &message));
	}
	assert_true(message_receive(&reader, &message));
	assert_int_equal(storage_state_decode(&message).complete_until, 0);
	assert_true(message_receive(&reader, &message));

	struct storage_state got = storage_state_decode(&message);
	const struct unwritten *unwritten = &got.unwritten;

	assert_true(got.max_size == 2 && got.complete_until == 3 && unwritten->held_size == 4);
	assert_true(unwritten->held_ns == 5 && unwritten->dropped_samples == 6);
	assert_true(unwritten->disk.is_full && unwritten->disk.freed.size == 7);
	assert_true(unwritten->disk.freed.samples_ns == 8 && got.failure.code == ENOSPC);
	assert_string_equal(got.failure.message, "no space");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_notice_carries_any_cgroups_name),
		scratch_test(states_that_wait_in_the_fifo_stay_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
