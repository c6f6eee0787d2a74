/* How history tells the daemon of its disk. */
#pragma once

#include "history/history_options.h"
#include "process/message.h"

/* MESSAGE_STORAGE travels on this FIFO in history's directory. It works when the disk is full. */
#define STORAGE_FIFO "storage"

/* Opens it for sending, in the working directory. Without a daemon, it gives -1. */
int storage_fifo_open(void);

struct message storage_state_encode(const struct storage_state *state);
struct storage_state storage_state_decode(const struct message *message);
