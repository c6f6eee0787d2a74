#include "perfrecord/record_file.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/own_files.h"
#include "perfdata/describe.h"
#include "perfdata/existing_tasks.h"

static bool list_events(struct event_catalogue *catalogue, const struct hc_events *events)
{
	array_for_each(item, &events->list) {
		const struct hc_event *event = *item;
		struct perfdata_output_event listed = { .attr = &event->attr,
							.name = event->name,
							.id_count = event->descriptors.count };

		array_for_each(other, &events->list)
			listed.group_size += (*other)->leader == event;
		array_for_each(open, &event->descriptors)
			if (!array_append(&catalogue->ids, open->id))
				return false;
		if (!array_append(&catalogue->events, listed))
			return false;
	}
	return true;
}

int event_catalogue_make(struct event_catalogue *catalogue, const struct hc_events *sampled,
			 const struct hc_events *side_band, struct hc_error *error)
{
	if (!list_events(catalogue, sampled) || !list_events(catalogue, side_band))
		return error_memory(error);

	const uint64_t *ids = catalogue->ids.items;

	catalogue->stamp = (struct stamp){ .sample_type = sampled->list.items[0]->attr.sample_type,
					   .id = *ids };
	array_for_each(event, &catalogue->events) {
		event->ids = ids;
		ids += event->id_count;
	}
	synthesise_kernel(&catalogue->kernel, &catalogue->stamp);
	if (catalogue->kernel.failed)
		return error_memory(error);
	return describe_tracepoints(&catalogue->tracepoints, catalogue->events.items,
				    catalogue->events.count, error);
}

void event_catalogue_free(struct event_catalogue *catalogue)
{
	array_free(&catalogue->events);
	array_free(&catalogue->ids);
	buffer_free(&catalogue->tracepoints);
	buffer_free(&catalogue->kernel);
}

static bool is_pipe(int descriptor)
{
	struct stat status;

	return fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode);
}

const char *record_file_path(const struct record_options *options)
{
	if (options->output)
		return options->output;
	return is_pipe(STDOUT_FILENO) && !options->rotation.stamp_last ? "-" : "perf.data";
}

static int move_aside(const struct checked_path *place, const char *path, struct hc_error *error)
{
	const struct stat *status = &place->status;
	char old[sizeof(place->name) + sizeof(".old")];

	if (S_ISDIR(status->st_mode))
		return error_set(error, EISDIR, "%s is a directory; give -o another name", path);
	/* A session that is tried again and again would soon replace the one file of any worth. */
	if (status->st_size && S_ISREG(status->st_mode) && disk_is_full(place->directory, "."))
		return error_set(error, ENOSPC,
				 "the disk is full, so the earlier %s is left as it is", path);
	snprintf(old, sizeof(old), "%s.old", place->name);
	if (status->st_size ? renameat(place->directory, place->name, place->directory, old)
			    : unlinkat(place->directory, place->name, 0))
		return error_system(error, "cannot move the earlier %s out of the way", path);
	return 0;
}

int record_file_make_room(const struct record_options *options, struct checked_path *place,
			  struct hc_error *error)
{
	const char *path = record_file_path(options);

	if (strcmp(path, "-") == 0)
		return 0;
	/* Only a link that was named with -o is meant to be followed. */
	if (checked_path_open(place, path, options->output ? 0 : CHECKED_PATH_NO_FOLLOW, "create",
			      error) < 0)
		return -1;

	bool is_plain = place->file < 0 || S_ISREG(place->status.st_mode) || !options->output;

	if ((place->is_link || !is_plain) && options->rotation.stamp_last)
		return error_set(error, EINVAL, "cannot rotate %s: it is not a plain file", path);
	if (!is_plain || place->is_descriptor)
		return 0;
	if (place->file >= 0 && !place->is_link && move_aside(place, path, error) < 0)
		return -1;
	close_descriptor(&place->file);
	return 0;
}

/* What record_file_make_room() has left open is written to, and not replaced. */
static int open_place(const struct record_file *file, struct hc_error *error)
{
	const struct checked_path *place = file->place;
	int descriptor;

	if (strcmp(file->path, "-") == 0)
		descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (place->file >= 0)
		descriptor = file_reopen(place->file, O_WRONLY | O_TRUNC | O_NOCTTY);
	else
		descriptor = own_file_create_private(place->directory, place->name, O_WRONLY);
	return descriptor < 0 ? error_system(error, "cannot create %s", file->path) : descriptor;
}

static void describe_clock_now(const struct record_file *file)
{
	clockid_t clock = file->options->sampling.clock;
	int64_t now = clock_read(CLOCK_MONOTONIC);

	buffer_clear(perfdata_writer_feature(file->writer, FEATURE_CLOCK_DATA));
	describe_clock(file->writer, clock, (uint64_t)(now + clock_offset(clock)),
		       now + clock_offset(CLOCK_REALTIME));
}

int record_file_create(struct record_file *file, struct hc_error *error)
{
	const struct event_catalogue *catalogue = file->catalogue;
	bool standard = strcmp(file->path, "-") == 0;

	record_file_close(file);
	*file = (struct record_file){ .options = file->options,
				      .catalogue = catalogue,
				      .path = file->path,
				      .place = file->place };
	if ((file->descriptor = open_place(file, error)) < 0)
		return -1;

	struct perfdata_output output = { .descriptor = file->descriptor,
					  .name = standard ? "standard output" : file->path,
					  .pipe = standard || is_pipe(file->descriptor),
					  .zstd_level = file->options->zstd_level,
					  .events = catalogue->events.items,
					  .event_count = catalogue->events.count };

	if (!(file->writer = perfdata_writer_new(&output, error)))
		return -1;
	describe_host(file->writer);
	describe_kernel(file->writer);
	describe_command(file->writer, program_invocation_name, file->options->words);
	describe_clock_now(file);
	buffer_put(perfdata_writer_feature(file->writer, FEATURE_TRACING_DATA),
		   catalogue->tracepoints.data, catalogue->tracepoints.size);
	return 0;
}

int record_file_write(struct record_file *file, struct buffer *records, struct hc_error *error)
{
	struct iovec kernel = { file->catalogue->kernel.data, file->catalogue->kernel.size };

	if (!perfdata_writer_size(file->writer) &&
	    perfdata_write_parts(file->writer, NULL, &kernel, 1, error) < 0)
		return -1;
	return perfdata_write(file->writer, records, error);
}

int record_file_finish(struct record_file *file, struct hc_error *error)
{
	describe_clock_now(file);
	if (record_file_write(file, &(struct buffer){ 0 }, error) < 0)
		return -1;
	return perfdata_writer_finish(file->writer, error);
}

void record_file_close(struct record_file *file)
{
	perfdata_writer_free(TAKE(file->writer));
	close_descriptor(&file->descriptor);
}
