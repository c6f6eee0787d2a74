/* Finishing a recording's files: dumps, copies of the rings, and the last one. */
#include <fcntl.h>
#include <stdio.h>

#include "base/times.h"
#include "perfrecord/dump_names.h"
#include "perfrecord/recorder.h"
#include "perfrecord/ring_copy.h"

#define RETRY_INTERVAL (10 * SECOND)

static struct short_text wall_time(const struct recorder *recorder, uint64_t time)
{
	return time_format((int64_t)time - clock_offset(recorder->options->sampling.clock) +
			   clock_offset(CLOCK_REALTIME));
}

static void warn_of_losses(const struct recorder *recorder, const struct record_file *file,
			   const char *name)
{
	if (file->lost)
		recorder_notice(recorder, "%s lacks %ju records that did not fit a ring; raise -m",
				name, (uintmax_t)file->lost);
	if (file->throttled)
		recorder_notice(recorder, "%s has %ju gaps where the kernel throttled; lower -F",
				name, (uintmax_t)file->throttled);
	if (file->wrapped_at)
		recorder_notice(recorder, "a ring wrapped, so %s is complete only from %s", name,
				wall_time(recorder, file->wrapped_at).text);
	if (file->unnamed)
		recorder_notice(recorder, "%s lacks the task or cgroup of %ju samples", name,
				(uintmax_t)file->unnamed);
}

void recorder_report(struct recorder *recorder, enum message_kind kind, const char *outcome)
{
	recorder->reply = (struct message){ .kind = kind };
	message_set_text(&recorder->reply, 0, outcome);
	recorder_log(recorder, "[ hindcast record: %s%s ]",
		     kind == MESSAGE_DONE ? "" : "cannot dump: ", outcome);
}

static void report_coverage(struct recorder *recorder, const char *name)
{
	const struct record_file *file = &recorder->file;
	AUTO_BUFFER struct buffer outcome = { 0 };

	buffer_printf(&outcome, "%s covers %s to %s, %ju samples", name,
		      wall_time(recorder, file->since).text, wall_time(recorder, file->until).text,
		      (uintmax_t)file->samples);
	recorder_report(recorder, MESSAGE_DONE, buffer_text(&outcome));
}

/* `opening` is NULL for the last file. */
static int complete_file(struct recorder *recorder, struct buffer *opening, struct hc_error *error)
{
	struct record_file *file = &recorder->file;

	if (recorder_drains(recorder) && forward_rings_cut(&recorder->forward, opening, error) < 0)
		return -1;
	file->until = (uint64_t)clock_read(recorder->options->sampling.clock);
	if (recorder->backward && backward_rings_dump(recorder->backward, false, file, error) < 0)
		return -1;
	return record_file_finish(file, error);
}

static int name_dump(struct recorder *recorder, bool must_report, struct hc_error *error)
{
	const struct record_options *options = recorder->options;
	const char *path = recorder->file.path;
	AUTO_BUFFER struct buffer name = { 0 };
	struct hc_error failure;

	if (dump_rename(recorder->place.directory, path, clock_wall(), &recorder->latest_stamp,
			&name, error) < 0)
		return -1;
	if (options->rotation.max_files && dump_prune(recorder->place.directory, path, name.data,
						      options->rotation.max_files, &failure) < 0)
		recorder_notice(recorder, "%s", failure.message);
	warn_of_losses(recorder, &recorder->file, name.data);
	if (must_report || !options->quiet) {
		recorder_log(recorder, "[ perf record: Dump %s ]", name.data);
		report_coverage(recorder, name.data);
	}
	return 0;
}

int recorder_rotate(struct recorder *recorder, bool must_report, struct hc_error *error)
{
	AUTO_BUFFER struct buffer opening = { 0 };
	struct record_file *file = &recorder->file;
	struct hc_error failure;

	if (complete_file(recorder, &opening, &failure) < 0 ||
	    name_dump(recorder, must_report, &failure) < 0) {
		if (recorder_drains(recorder))
			return error_set(error, failure.code, "%s", failure.message);
		/* The rings still hold it all, so a full disk need not end a flight recorder. */
		recorder_report(recorder, MESSAGE_FAILED, failure.message);
		recorder->retry_at = clock_monotonic() + RETRY_INTERVAL;
	} else if (recorder->backward) {
		backward_rings_commit(recorder->backward);
	}

	uint64_t until = file->until;

	if (record_file_create(file, error) < 0)
		return -1;
	file->since = until;
	return recorder_drains(recorder) ? record_file_write(file, &opening, error) : 0;
}

int recorder_finish(struct recorder *recorder, struct hc_error *error)
{
	const struct record_file *file = &recorder->file;

	if (hc_events_disable(recorder->options->events, error) < 0 ||
	    hc_events_disable(recorder->side_band, error) < 0 ||
	    complete_file(recorder, NULL, error) < 0)
		return -1;
	if (recorder->options->rotation.stamp_last)
		return name_dump(recorder, false, error);
	warn_of_losses(recorder, file, file->path);
	if (!recorder->options->quiet)
		report_coverage(recorder, file->path);
	return 0;
}

static int write_whole_rings(struct recorder *recorder, const char *path, struct hc_error *error)
{
	struct checked_path place = { .directory = AT_FDCWD, .file = -1 };
	CLEANUP(record_file_close)
	struct record_file file = { .options = recorder->options,
				    .catalogue = &recorder->catalogue,
				    .path = path,
				    .place = &place,
				    .descriptor = -1 };

	if (!recorder->backward)
		return error_set(error, EINVAL,
				 "it keeps nothing in memory; add --overwrite to its `run`");
	snprintf(place.name, sizeof(place.name), "%s", path);
	if (record_file_create(&file, error) < 0 ||
	    backward_rings_dump(recorder->backward, true, &file, error) < 0)
		return -1;
	return record_file_finish(&file, error);
}

void recorder_copy_rings(struct recorder *recorder, const char *id)
{
	struct ring_copy_names names;
	struct hc_error failure;

	if (!ring_copy_name(&names, id))
		return;
	if (write_whole_rings(recorder, names.partial, &failure) == 0)
		rename(names.partial, names.copy);
	else
		ring_copy_refuse(id, failure.message);
}
