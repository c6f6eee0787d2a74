/* Small writes that a hung disk may hold up, made in order on a thread of their own. */
#pragma once

#include <pthread.h>

#include "base/worker.h"

/* Until it is started, each write is made at once by whoever asks for it. */
struct disk_queue {
	pthread_mutex_t lock;
	struct worker *worker;
	uint64_t dropped;
};

#define DISK_QUEUE_IDLE ((struct disk_queue){ .lock = PTHREAD_MUTEX_INITIALIZER })

enum {
	DISK_QUEUE_LIMIT = 256
};

/* `dropped` is how many writes just before this one found the queue full. */
typedef void disk_write(const void *data, uint64_t dropped);

int disk_queue_start(struct disk_queue *queue, const char *name, struct hc_error *error);

/* Copies the data and never waits for the disk. Any thread may call it. */
void disk_queue_put(struct disk_queue *queue, disk_write *write, const void *data, size_t size);

/* Waits for what is queued, and ends the thread. */
void disk_queue_stop(struct disk_queue *queue);
