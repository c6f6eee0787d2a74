#include "store/syncer.h"

#include <fcntl.h>

/* A failed sync is no reason to stop recording: whatever it lost will read as damage. */
static void run(struct job *job)
{
	struct syncer *syncer = (struct syncer *)job;

	fdatasync(syncer->file);
	/* At once: were it held through sealing, its space might be what the next block lacks. */
	close_descriptor(&syncer->file);
	if (syncer->directory >= 0)
		fsync(syncer->directory);
}

static void finish(struct job *job)
{
	close_descriptor(&((struct syncer *)job)->file);
}

int syncer_start(struct syncer *syncer, struct hc_error *error)
{
	*syncer = (struct syncer){ .job = { .run = run, .finish = finish },
				   .worker = worker_new("hindcast-sync", 1, error),
				   .file = -1 };
	return syncer->worker ? 0 : -1;
}

void syncer_stop(struct syncer *syncer)
{
	worker_free(TAKE(syncer->worker));
}

void syncer_offer(struct syncer *syncer, int file, uint64_t sequence, int directory)
{
	uint64_t now = clock_monotonic();

	worker_collect(syncer->worker);
	if (now < syncer->due || worker_held(syncer->worker))
		return;
	/* The segment may be sealed and closed meanwhile. */
	if ((syncer->file = fcntl(file, F_DUPFD_CLOEXEC, 0)) < 0)
		return;
	syncer->directory = sequence == syncer->named ? -1 : directory;
	syncer->named = sequence;
	/* Blocks come once a second, and one that is a little early must not put it off by one. */
	syncer->due = now + SYNC_INTERVAL - SECOND / 2;
	worker_submit(syncer->worker, &syncer->job);
}
