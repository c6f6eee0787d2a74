#include "process/disk_queue.h"

#include <string.h>

struct write_job {
	struct job job;
	disk_write *write;
	uint64_t dropped;
	max_align_t data[];
};

static void run_write(struct job *job)
{
	const struct write_job *own = (struct write_job *)job;

	own->write(own->data, own->dropped);
}

static void free_write(struct job *job)
{
	free(job);
}

int disk_queue_start(struct disk_queue *queue, const char *name, struct hc_error *error)
{
	struct worker *worker = worker_new(name, DISK_QUEUE_LIMIT, error);

	pthread_mutex_lock(&queue->lock);
	queue->worker = worker;
	pthread_mutex_unlock(&queue->lock);
	return worker ? 0 : -1;
}

static bool submit(const struct disk_queue *queue, disk_write *write, const void *data, size_t size)
{
	struct write_job *own = malloc(sizeof(*own) + size);

	if (!own)
		return false;
	*own = (struct write_job){ { .run = run_write, .finish = free_write },
				   write,
				   .dropped = queue->dropped };
	memcpy(own->data, data, size);
	worker_collect(queue->worker);
	if (worker_submit(queue->worker, &own->job))
		return true;
	free(own);
	return false;
}

void disk_queue_put(struct disk_queue *queue, disk_write *write, const void *data, size_t size)
{
	pthread_mutex_lock(&queue->lock);
	if (!queue->worker)
		write(data, queue->dropped);
	queue->dropped =
		!queue->worker || submit(queue, write, data, size) ? 0 : queue->dropped + 1;
	pthread_mutex_unlock(&queue->lock);
}

void disk_queue_stop(struct disk_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	if (queue->worker)
		worker_flush(queue->worker);
	worker_free(TAKE(queue->worker));
	pthread_mutex_unlock(&queue->lock);
}
