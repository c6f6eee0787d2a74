#include "history/history_output.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "history/storage_message.h"
#include "perfrecord/ring_copy.h"
#include "process/log.h"

struct text_write {
	const struct history_output *output;
	int64_t time;
	char text[1024];
};

struct state_write {
	int storage_fifo;
	struct storage_state state;
};

static void put_text(struct history_output *output, struct disk_queue *queue, disk_write *write,
		     const char *text)
{
	struct text_write data = { output, clock_wall(), "" };

	snprintf(data.text, sizeof(data.text), "%s", text);
	disk_queue_put(queue, write, &data, sizeof(data));
}

static void mention_drops(const void *data UNUSED, uint64_t dropped)
{
	if (dropped)
		log_printf(&LOG_STANDARD_ERROR,
			   "%" PRIu64 " lines were dropped while the disk took none", dropped);
}

static void write_note(const void *data, uint64_t dropped)
{
	const struct text_write *note = data;

	mention_drops(NULL, dropped);
	log_write(&LOG_STANDARD_ERROR, note->time, note->text);
}

/* Whoever waits for one that was dropped says that history did not answer. */
static void write_ack(const void *data, uint64_t dropped UNUSED)
{
	control_reply(((const struct text_write *)data)->output->control, 0, NULL);
}

static void write_list(const void *data, uint64_t dropped)
{
	mention_drops(NULL, dropped);
	fprintf(stderr, "%s\n", ((const struct text_write *)data)->text);
	write_ack(data, 0);
}

static void write_refusal(const void *data, uint64_t dropped)
{
	mention_drops(NULL, dropped);
	ring_copy_refuse(((const struct text_write *)data)->text,
			 "history is on disk; leave out --session");
}

/* Each state is whole, and makes up for any that was dropped. */
static void write_state(const void *data, uint64_t dropped UNUSED)
{
	const struct state_write *notice = data;
	struct message message = storage_state_encode(&notice->state);

	message_send(notice->storage_fifo, &message);
}

void history_output_open(struct history_output *output, const struct control *control)
{
	*output = (struct history_output){ DISK_QUEUE_IDLE, DISK_QUEUE_IDLE, control,
					   storage_fifo_open() };
}

int history_output_start(struct history_output *output, struct hc_error *error)
{
	return disk_queue_start(&output->files, "hindcast-log", error)
		       ?: disk_queue_start(&output->fifos, "hindcast-fifo", error);
}

void history_output_close(struct history_output *output)
{
	disk_queue_stop(&output->files);
	disk_queue_stop(&output->fifos);
	put_text(output, &output->files, mention_drops, "");
	close_descriptor(&output->storage_fifo);
}

void history_output_note(const char *message, void *output)
{
	put_text(output, &((struct history_output *)output)->files, write_note, message);
}

void history_output_publish(const struct storage_state *state, void *context)
{
	struct history_output *output = context;
	struct state_write data = { output->storage_fifo, *state };

	disk_queue_put(&output->fifos, write_state, &data, sizeof(data));
}

void history_output_ack(struct history_output *output, uint32_t id)
{
	/* The daemon's channel is on no disk. */
	if (id)
		control_reply(output->control, id, NULL);
	else
		put_text(output, &output->fifos, write_ack, "");
}

void history_output_list(struct history_output *output, const char *event)
{
	put_text(output, &output->files, write_list, event);
}

void history_output_refuse_copy(struct history_output *output, const char *id)
{
	put_text(output, &output->files, write_refusal, id);
}
