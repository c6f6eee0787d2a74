#include "scan/source.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "perfdata/reader.h"

static struct source *open_file(int file, const char *path,
				struct progress_listener *progress_listener, struct hc_error *error)
{
	char start[64];
	ssize_t size = pread(file, start, sizeof(start), 0);

	if (size < 0)
		error_system(error, "cannot read %s", path);
	else if (store_recognises(start, (size_t)size))
		return store_source_open(path, error);
	else if (perfdata_recognises(start, (size_t)size))
		return perfdata_source_open(file, path, progress_listener, error);
	else
		error_set(error, EINVAL,
			  "%s is not a recording that hindcast reads; give perf.data, a snapshot "
			  "or a store",
			  path);
	return NULL;
}

static struct source *open_standard_input(struct progress_listener *progress_listener,
					  struct hc_error *error)
{
	if (!isatty(STDIN_FILENO))
		return perfdata_source_open(STDIN_FILENO, "standard input", progress_listener,
					    error);
	error_set(error, EINVAL, "standard input is a terminal; pipe `perf record -o -` into it");
	return NULL;
}

struct source *source_open(const char *path, struct progress_listener *progress_listener,
			   struct hc_error *error)
{
	if (strcmp(path, "-") == 0)
		return open_standard_input(progress_listener, error);

	AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (file < 0 || fstat(file, &status) < 0) {
		error_system(error, "cannot open %s", path);
		return NULL;
	}
	if (S_ISFIFO(status.st_mode) ||
	    (S_ISDIR(status.st_mode) && perfdata_recognises_directory(file)))
		return perfdata_source_open(file, path, progress_listener, error);
	return S_ISDIR(status.st_mode) ? store_source_open(path, error)
				       : open_file(file, path, progress_listener, error);
}

void source_close(struct source **source)
{
	while (*source) {
		struct source *outer = *source;

		*source = outer->inner;
		string_pool_free(&outer->warnings);
		outer->operations->close(outer);
	}
}

int source_refresh(struct source *source, struct hc_error *error)
{
	if (source->refresh)
		return source->refresh(source, error);
	if (!source->inner)
		return 0;

	int result = source_refresh(source->inner, error);

	source->spans = source->inner->spans;
	source->span_count = source->inner->span_count;
	return result;
}

int64_t source_newest(const struct source *source)
{
	const struct source *layer = source;

	while (layer->inner && !layer->newest)
		layer = layer->inner;
	if (layer->newest)
		return layer->newest;
	return source->span_count ? source->spans[source->span_count - 1].until : 0;
}

int64_t source_step_at(const struct source *source, int64_t time)
{
	while (source->inner && !source->step_at)
		source = source->inner;
	return source->step_at ? source->step_at(source, time) : 1;
}

void source_widen(const struct source *source, int64_t *since, int64_t *until)
{
	/* A minute's edge may lie within an hour of which only the sum remains. */
	for (enum resolution resolution = RESOLUTION_MINUTES; resolution < RESOLUTION_COUNT;
	     resolution++) {
		int64_t step_ns = source_step_at(source, *until);

		*until += (step_ns - *until % step_ns) % step_ns;
		*since -= *since % source_step_at(source, *since);
	}
}

void source_wrap(struct source **source, struct source *outer,
		 const struct source_operations *operations)
{
	*outer = (struct source){ .operations = operations,
				  .spans = (*source)->spans,
				  .span_count = (*source)->span_count,
				  .streams = (*source)->streams,
				  .inner = *source };
	*source = outer;
}

static void set_focus(struct source *source, struct source_focus focus)
{
	for (; source; source = source->inner)
		source->focus = focus;
}

struct focus_scope focus_scope_begin(struct source *source, struct source_focus focus)
{
	struct focus_scope scope = { source, source->focus };

	set_focus(source, focus);
	return scope;
}

void focus_scope_end(const struct focus_scope *scope)
{
	set_focus(scope->source, scope->before);
}
