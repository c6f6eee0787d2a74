/* How history tells the daemon of its disk. It is a FIFO, since that works when the disk does not.
 */
#pragma once

#include "history/history.h"

struct bulletin {
	int fifo;
	struct storage_state state; /* the latest; zeros until there is one */
};

#define BULLETIN_CLOSED ((struct bulletin){ .fifo = -1 })

/* The daemon's side, in the session's directory. */
int bulletin_open(struct bulletin *bulletin, int directory, struct hc_error *error);
void bulletin_close(struct bulletin *bulletin);

/* Takes in what has come. Never blocks. */
void bulletin_receive(struct bulletin *bulletin);

/* History's side, in its working directory. Without a daemon, nothing is sent. */
int bulletin_connect(void);
void bulletin_send(int fifo, const struct storage_state *state);
