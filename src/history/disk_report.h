/* How history tells the daemon of its disk. It is a FIFO, since that works when the disk does not.
 */
#pragma once

#include "history/history.h"

struct disk_report {
	int fifo;
	struct storage_state state; /* the latest; zeros until there is one */
};

#define DISK_REPORT_CLOSED ((struct disk_report){ .fifo = -1 })

/* The daemon's side, in the session's directory. */
int disk_report_open(struct disk_report *disk_report, int directory, struct hc_error *error);
void disk_report_close(struct disk_report *disk_report);

/* Takes in what has come. Never blocks. */
void disk_report_receive(struct disk_report *disk_report);

/* History's side, in its working directory. Without a daemon, nothing is sent. */
int disk_report_connect(void);
void disk_report_send(int fifo, const struct storage_state *state);
