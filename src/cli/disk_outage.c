#include "cli/disk_outage.h"

#include "base/times.h"
#include "daemon/daemon_status.h"
#include "settings/base_path.h"

static bool tell_of(const struct coverage *coverage, enum loss_kind kind, const char *fate)
{
	struct store_span all = { INT64_MAX, INT64_MIN };

	array_for_each(loss, &coverage->losses)
		if (loss_find(loss->kind) == kind)
			all = (struct store_span){ MIN(all.since, loss->since),
						   MAX(all.until, loss->until) };
	if (all.since > all.until)
		return false;
	cli_warn("history from %s %s", time_format_range(all.since, all.until).text, fate);
	return true;
}

/* A disk that is read-only takes no word of it, so only the daemon knows. */
static void ask_daemon(const struct question *question)
{
	CLEANUP(daemon_status_free) struct daemon_status status = { 0 };
	struct hc_error ignored;
	char base[PATH_MAX];

	if (!question->input && question->selection.until > source_newest(question->source) &&
	    base_locate(question->config, question->base, base, &ignored) == 0 &&
	    daemon_status_fetch(&status, base, &ignored) == 0 && status.write_failure[0])
		cli_warn("history is not being written, and its last %s waits in memory: %s",
			 duration_format(status.unwritten.held_ns).text, status.write_failure);
}

void question_blame_disk(const struct question *question)
{
	const struct coverage *coverage = &question->inventory.coverage;

	tell_of(coverage, LOSS_FREED_SEGMENTS, "was removed to make room on a full disk");
	if (!tell_of(coverage, LOSS_FULL_DISK, "could not be written, since the disk was full"))
		tell_of(coverage, LOSS_UNWRITTEN_SAMPLES,
			"could not be written, since the disk refused it or was too slow");
	ask_daemon(question);
}
