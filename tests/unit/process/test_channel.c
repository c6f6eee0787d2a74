/* Both ends of a session's FIFOs: process/channel.c and process/control.c. */
#include "process/channel.h"
#include "process/control.h"
#include "unit/daemon/scratch.h"

struct ends {
	struct channel channel;
	struct control control;
};

#define AUTO_ENDS CLEANUP(close_ends)

static struct ends open_ends(void)
{
	struct ends ends;
	struct hc_error error;

	assert_done(channel_open(&ends.channel, AT_FDCWD, &error) == 0, error);
	assert_done(control_open(&ends.control, CHANNEL_SPECIFICATION, &error) == 0, error);
	return ends;
}

static void close_ends(struct ends *ends)
{
	channel_close(&ends->channel);
	control_close(&ends->control);
}

static void assert_next(struct control *control, enum control_verb verb, const char *argument)
{
	struct control_command command;

	assert_true(control_next(control, &command));
	assert_int_equal(command.verb, verb);
	assert_string_equal(command.argument, argument);
}

static void a_command_ends_at_a_newline_a_nul_or_the_last_byte(void **state UNUSED)
{
	static const char sent[] = "enable  sched:a \r\n\nevlist -v\0nonsense\nping";
	AUTO_ENDS struct ends ends = open_ends();

	file_write(ends.channel.commands, sent, sizeof(sent) - 1);
	assert_next(&ends.control, CONTROL_ENABLE, "sched:a");
	assert_next(&ends.control, CONTROL_EVLIST, "-v");
	assert_next(&ends.control, CONTROL_UNKNOWN, "nonsense");
	assert_next(&ends.control, CONTROL_PING, "");
	assert_false(control_next(&ends.control, &(struct control_command){ 0 }));
}

static void an_old_answer_does_not_pass_for_a_new_one(void **state UNUSED)
{
	AUTO_ENDS struct ends ends = open_ends();

	control_ack(&ends.control);
	assert_true(channel_send(&ends.channel, "ping", 100));
	channel_receive(&ends.channel, 1);
	assert_int_equal(ends.channel.received, 0);
	control_ack(&ends.control);
	channel_receive(&ends.channel, 2);
	assert_int_equal(ends.channel.received, 1);
}

static void a_script_keeps_its_answer_once_the_daemon_has_given_up(void **state UNUSED)
{
	AUTO_ENDS struct ends ends = open_ends();
	char answer[16];

	assert_true(channel_send(&ends.channel, "ping", 100));
	channel_receive(&ends.channel, 100);
	control_ack(&ends.control);
	channel_receive(&ends.channel, 101);
	assert_int_equal(read(ends.channel.acks, answer, sizeof(answer)), 5);
	assert_memory_equal(answer, "ack\n\0", 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_command_ends_at_a_newline_a_nul_or_the_last_byte),
		scratch_test(an_old_answer_does_not_pass_for_a_new_one),
		scratch_test(a_script_keeps_its_answer_once_the_daemon_has_given_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
