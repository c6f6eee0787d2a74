/*
 * All that the history session writes in its directory. That is on the store's disk, where a write
 * may hang, even one to a FIFO, which has times to update. None of these calls waits for it once
 * history_output_start() has been called.
 */
#pragma once

#include "history/history_options.h"
#include "process/control.h"
#include "process/disk_queue.h"

struct history_output {
	struct disk_queue files;
	struct disk_queue fifos; /* apart, since they still work on a frozen filesystem */
	const struct control *control;
	int storage_fifo;
};

/* Borrows `control`. It starts no thread yet. */
void history_output_open(struct history_output *output, const struct control *control);
int history_output_start(struct history_output *output, struct hc_error *error);

/* Waits until all is written. */
void history_output_close(struct history_output *output);

/* A line of the log, and a notice for the daemon. The context is the struct history_output. */
void history_output_note(const char *message, void *output);
void history_output_publish(const struct storage_state *state, void *context);

/* The three ways to answer a request. The list of events is followed by an acknowledgement. */
void history_output_ack(struct history_output *output, uint32_t id);
void history_output_list(struct history_output *output, const char *event);
void history_output_refuse_copy(struct history_output *output, const char *id);
