#include "store/store.h"

#include <stdio.h>
#include <string.h>

#include "base/checked_path.h"
#include "base/file.h"
#include "store/outage.h"
#include "store/retention.h"
#include "store/store_parts.h"

enum {
	LISTING_ATTEMPTS = 8,
	MOST_HELD = 16,
};

int store_locate(const char *base, char path[STORE_PATH_SIZE], struct hc_error *error)
{
	AUTO_CHECKED_PATH struct checked_path end = CHECKED_PATH_CLOSED;

	snprintf(path, STORE_PATH_SIZE, "%s/" STORE_DIRECTORY, base);
	/* Whoever opens it says what else is wrong. */
	if (checked_path_open(&end, path, CHECKED_PATH_NO_FOLLOW, "open", error) < 0)
		return errno == EPERM ? -1 : 0;
	if (S_ISLNK(end.status.st_mode))
		return error_set(error, ENOTDIR, "%s must be a directory, and not a link to one",
				 path);
	return 0;
}

bool store_recognises(const void *start, size_t size)
{
	return size >= strlen(SEGMENT_MAGIC) &&
	       memcmp(start, SEGMENT_MAGIC, strlen(SEGMENT_MAGIC)) == 0;
}

void cursor_close(struct cursor *cursor)
{
	close_descriptor(&cursor->file);
	free(cursor->name);
}

int cursor_open(struct cursor *cursor, struct store *store, struct part *part,
		struct hc_error *error)
{
	const struct segment *segment = &part->segment;
	bool listed = store->directory >= 0;

	if (asprintf(&cursor->name, "%s%s%s", store->path, listed ? "/" : "",
		     listed ? segment_name(segment).text : "") < 0) {
		cursor->name = NULL;
		return error_memory(error);
	}
	if (part->file < 0 && (cursor->file = segment_open(segment, store->directory)) < 0)
		return errno == ENOENT ? 0 : error_system(error, "cannot open %s", cursor->name);
	if (segment_reader_start(&cursor->reader, MAX(part->file, cursor->file), cursor->name,
				 segment->sealed ? &segment->extent : &(struct extent){ 0 },
				 error) < 0)
		return -1;
	if (part->file >= 0) {
		cursor->reader.size = segment->size;
	} else if (!segment->sealed || store->held_count++ < MOST_HELD) {
		part->file = take_descriptor(&cursor->file);
		part->segment.size = cursor->reader.size;
	}
	return 1;
}

static bool add_span(span_list *spans, const struct extent *extent)
{
	return array_append(spans, (struct store_span){ extent->since, extent->until });
}

static bool note_sums(struct store *store, const struct block_header *header)
{
	struct summed_block block = { { header->extent.since, header->extent.until },
				      resolution_of_chunk_flags(header->flags) };

	return block.resolution == RESOLUTION_SAMPLES || array_append(&store->summed, block);
}

/* Learns from a part's name, or else from its headers, what it covers. Returns 0 if it has gone. */
static int index_part(struct store *store, struct part *part, struct hc_error *error)
{
	CURSOR(cursor);
	struct block block;

	if (part->segment.sealed)
		return add_span(&store->spans, &part->segment.extent) ? 1 : error_memory(error);

	int found = cursor_open(&cursor, store, part, error);

	if (found <= 0)
		return found;
	while ((found = segment_reader_next(&cursor.reader, &block, error)) > 0) {
		if (block.header.kind != BLOCK_CHUNK)
			continue;
		if (block.header.flags & CHUNK_BEFORE) {
			if (!add_span(&store->spans_before, &block.header.extent))
				return error_memory(error);
			continue;
		}
		extent_add(&part->segment.extent, &block.header.extent);
		if (!add_span(&store->spans, &block.header.extent) ||
		    !note_sums(store, &block.header))
			return error_memory(error);
	}
	return found < 0 ? -1 : 1;
}

static void forget_parts(struct store *store)
{
	array_for_each(part, &store->parts)
		close_descriptor(&part->file);
	array_free(&store->parts);
	array_free(&store->spans);
	array_free(&store->spans_before);
	array_free(&store->summed);
}

/* Returns 1, or 0 if the open segment was sealed between being listed and being opened. */
static int list_parts(struct store *store, struct hc_error *error)
{
	catalog segments = { 0 };
	int result = catalog_read(&segments, store->directory, store->path, error) < 0 ? -1 : 1;

	forget_parts(store);
	array_for_each(segment, &segments)
		if (result > 0 &&
		    !(store->ignores_sums && segment->resolution != RESOLUTION_SAMPLES))
			result = array_append(&store->parts, (struct part){ *segment, -1 })
					 ? index_part(store, array_last(&store->parts), error)
					 : error_memory(error);
	array_free(&segments);
	return result;
}

static int list_steadily(struct store *store, struct hc_error *error)
{
	for (int attempt = 0; attempt < LISTING_ATTEMPTS; attempt++) {
		int listed = list_parts(store, error);

		if (listed)
			return listed;
	}
	return error_set(error, EAGAIN, "%s keeps changing; try again", store->path);
}

/* The way to a base may have changed since store_locate() looked. Any other path is the user's. */
static int open_path(const char *path, struct hc_error *error)
{
	const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;

	if (strcmp(basename(path), STORE_DIRECTORY) == 0)
		return checked_open(path, flags, error);

	int file = open(path, flags);

	return file < 0 ? error_system(error, "cannot open %s", path) : file;
}

static int open_parts(struct store *store, struct hc_error *error)
{
	AUTO_CLOSE int file = open_path(store->path, error);
	char magic[sizeof(SEGMENT_MAGIC)];
	struct stat status;

	if (file < 0)
		return -1;
	if (fstat(file, &status) < 0)
		return error_system(error, "cannot open %s", store->path);
	if (S_ISDIR(status.st_mode)) {
		store->directory = take_descriptor(&file);
		return list_steadily(store, error);
	}
	if (pread(file, magic, sizeof(magic), 0) != sizeof(magic) ||
	    !store_recognises(magic, sizeof(magic)))
		return error_set(error, EINVAL, "%s is not a hindcast store or snapshot",
				 store->path);
	if (!array_append(&store->parts, (struct part){ .segment.size = (uint64_t)status.st_size }))
		return error_memory(error);
	store->parts.items->file = take_descriptor(&file);
	return index_part(store, store->parts.items, error);
}

static int compare_spans(const void *a, const void *b)
{
	return COMPARE(((const struct store_span *)a)->since,
		       ((const struct store_span *)b)->since);
}

static void join_spans(span_list *spans)
{
	struct store_span *last = spans->items;

	array_sort(spans, compare_spans);
	array_for_each(span, spans) {
		if (span->since <= last->until || extent_adjoins(last->until, span->since))
			last->until = MAX(last->until, span->until);
		else if (span != last)
			*++last = *span;
	}
	if (spans->count)
		spans->count = (size_t)(last - spans->items) + 1;
}

static struct store *open_store(const char *path, bool ignores_sums, struct hc_error *error)
{
	AUTO_FREE char *copy = strdup(path);
	struct store *store = copy ? malloc(sizeof(*store)) : NULL;

	if (!store) {
		error_memory(error);
		return NULL;
	}
	*store =
		(struct store){ .path = TAKE(copy), .directory = -1, .ignores_sums = ignores_sums };
	if (open_parts(store, error) < 0) {
		store_close(store);
		return NULL;
	}
	join_spans(&store->spans);
	join_spans(&store->spans_before);
	return store;
}

struct store *store_open(const char *path, struct hc_error *error)
{
	return open_store(path, false, error);
}

struct store *store_open_samples(const char *path, struct hc_error *error)
{
	return open_store(path, true, error);
}

void store_close(struct store *store)
{
	if (!store)
		return;
	forget_parts(store);
	close_descriptor(&store->directory);
	free(store->path);
	free(store);
}

const char *store_path(const struct store *store)
{
	return store->path;
}

const struct store_span *store_spans(const struct store *store, size_t *count)
{
	*count = store->spans.count;
	return store->spans.items;
}

const struct store_span *store_spans_before(const struct store *store, size_t *count)
{
	*count = store->spans_before.count;
	return store->spans_before.items;
}

int64_t store_newest(const struct store *store)
{
	for (size_t index = store->parts.count; index-- > 0;)
		if (extent_is_known(&store->parts.items[index].segment.extent))
			return store->parts.items[index].segment.extent.until;
	return 0;
}

int64_t store_oldest_sample(const struct store *store)
{
	int64_t oldest = 0;

	array_for_each(part, &store->parts)
		if (part->segment.resolution == RESOLUTION_SAMPLES &&
		    extent_is_known(&part->segment.extent))
			oldest = MIN(oldest ?: INT64_MAX, part->segment.extent.since);
	return oldest;
}

struct store_span store_outage(const struct store *store)
{
	return outage_read(store->directory, store_newest(store));
}

static uint64_t size_of(const struct store *store, const struct part *part)
{
	return part->file >= 0 ? part->segment.size
			       : segment_measure(&part->segment, store->directory);
}

uint64_t store_size(const struct store *store)
{
	uint64_t size = 0;

	array_for_each(part, &store->parts)
		size += size_of(store, part);
	return size;
}

void store_project(const struct store *store, const struct store_limits *limits,
		   int64_t reach_ns[RESOLUTION_COUNT])
{
	struct resolution_usage usage[RESOLUTION_COUNT] = { 0 };

	array_for_each(part, &store->parts) {
		const struct segment *segment = &part->segment;

		usage[segment->resolution].size += size_of(store, part);
		usage[segment->resolution].covered_ns +=
			segment->extent.until - segment->extent.since;
	}
	retention_project(usage, limits, reach_ns);
}
