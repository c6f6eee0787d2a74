/* A child's two ways to be asked: the daemon's channel, and the FIFOs. */
#include <sys/socket.h>

#include "base/own_files.h"
#include "process/control.h"
#include "unit/scratch.h"

struct ends {
	int channel; /* the daemon's */
	int commands;
	int acks;
	struct control control;
};

#define AUTO_ENDS CLEANUP(close_ends)

static struct ends open_ends(void)
{
	struct hc_error error;
	struct ends ends = { .commands = own_fifo_create(AT_FDCWD, CONTROL_FIFO, &error),
			     .acks = own_fifo_create(AT_FDCWD, CONTROL_ACK_FIFO, &error) };
	int pair[2];

	assert_done(control_open(&ends.control, CONTROL_OF_CHILD, &error) == 0, error);
	assert_int_equal(ends.control.channel, -1);
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, pair), 0);
	ends.channel = pair[0];
	ends.control.channel = pair[1];
	return ends;
}

static void close_ends(struct ends *ends)
{
	close_descriptor(&ends->channel);
	close_descriptor(&ends->commands);
	close_descriptor(&ends->acks);
	control_close(&ends->control);
}

static uint32_t assert_next(struct control *control, enum message_kind kind, const char *argument)
{
	struct message request;

	assert_true(control_next(control, &request));
	assert_int_equal(request.kind, kind);
	assert_string_equal(message_text(&request, 0), argument);
	return request.id;
}

static void a_command_ends_at_a_newline_a_nul_or_the_last_byte(void **state UNUSED)
{
	static const char sent[] = "enable  sched:a \r\n\nevlist -v\0nonsense\nping";
	AUTO_ENDS struct ends ends = open_ends();

	file_write(ends.commands, sent, sizeof(sent) - 1);
	assert_next(&ends.control, MESSAGE_ENABLE, "sched:a");
	assert_next(&ends.control, MESSAGE_EVLIST, "-v");
	assert_next(&ends.control, MESSAGE_UNKNOWN, "nonsense");
	assert_next(&ends.control, MESSAGE_PING, "");
	assert_false(control_next(&ends.control, &(struct message){ 0 }));
}

static void the_daemon_and_a_script_each_get_their_own_reply_alone(void **state UNUSED)
{
	AUTO_ENDS struct ends ends = open_ends();
	struct message reply;
	char ack[16];

	file_write(ends.commands, "ping\n", 5);
	assert_true(message_send(ends.channel, &(struct message){ MESSAGE_DUMP, .id = 7 }));
	control_reply(&ends.control, assert_next(&ends.control, MESSAGE_DUMP, ""), NULL);
	assert_int_equal(read(ends.acks, ack, sizeof(ack)), -1);
	assert_true(message_receive(&ends.channel, &reply));
	assert_true(reply.kind == MESSAGE_DONE && reply.id == 7);

	control_reply(&ends.control, assert_next(&ends.control, MESSAGE_PING, ""), NULL);
	assert_false(message_receive(&ends.channel, &reply));
	assert_int_equal(read(ends.acks, ack, sizeof(ack)), 5);
	assert_memory_equal(ack, "ack\n\0", 5);
}

static void a_full_channel_refuses_and_a_last_reply_outlasts_its_sender(void **state UNUSED)
{
	AUTO_ENDS struct ends ends = open_ends();
	struct message message = { MESSAGE_PING, .id = 1 };

	while (message_send(ends.channel, &message))
		message.id++;
	assert_true(message.id > 64);
	control_reply(&ends.control, 1, NULL);
	control_close(&ends.control);
	assert_false(message_send(ends.channel, &(struct message){ .kind = MESSAGE_PING }));
	assert_true(message_receive(&ends.channel, &message));
	assert_int_equal(message.id, 1);
	assert_false(message_receive(&ends.channel, &message));
	assert_int_equal(ends.channel, -1);
}

static void a_kind_of_a_later_release_is_unknown(void **state UNUSED)
{
	AUTO_ENDS struct ends ends = open_ends();

	assert_true(message_send(ends.channel, &(struct message){ MESSAGE_KIND_COUNT, .id = 1 }));
	assert_next(&ends.control, MESSAGE_UNKNOWN, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_command_ends_at_a_newline_a_nul_or_the_last_byte),
		scratch_test(the_daemon_and_a_script_each_get_their_own_reply_alone),
		scratch_test(a_full_channel_refuses_and_a_last_reply_outlasts_its_sender),
		scratch_test(a_kind_of_a_later_release_is_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
