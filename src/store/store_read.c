/* Which blocks of which files answer a read. */
#include "store/read_ahead.h"
#include "store/store.h"
#include "store/store_parts.h"

/* The checkpoint from which a range is read. */
struct first_block {
	const struct part *part; /* or NULL */
	struct block block;
};

struct read {
	struct store *store;
	const struct store_request *request;
	struct first_block *firsts; /* by range */
	struct read_ahead ahead;
};

/* Finds the part's last checkpoint at or before `time`, if it has one. */
static int search_part(struct store *store, struct part *part, int64_t time,
		       struct first_block *first, struct hc_error *error)
{
	CURSOR(cursor);
	struct block block;
	int found = part->segment.resolution == RESOLUTION_SAMPLES
			    ? cursor_open(&cursor, store, part, error)
			    : 0;

	while (found > 0 && (found = segment_reader_next(&cursor.reader, &block, error)) > 0)
		if ((block.header.flags & (CHUNK_CHECKPOINT | CHUNK_BEFORE)) == CHUNK_CHECKPOINT &&
		    block.header.extent.since <= time)
			*first = (struct first_block){ part, block };
	return found;
}

static int find_checkpoint(struct store *store, const struct store_range *range,
			   struct first_block *first, struct hc_error *error)
{
	for (size_t index = 0; index < store->parts.count; index++) {
		const struct extent *extent = &store->parts.items[index].segment.extent;

		if (store->parts.items[index].segment.resolution != RESOLUTION_SAMPLES ||
		    extent->until <= range->since || extent->since > range->until)
			continue;
		do
			if (search_part(store, &store->parts.items[index],
					MAX(range->since, extent->since), first, error) < 0)
				return -1;
		while (!first->part && index-- > 0);
		break;
	}
	return 0;
}

static bool selects(const struct read *read, const struct part *part, uint64_t offset,
		    const struct extent *extent)
{
	for (size_t i = 0; i < read->request->count; i++) {
		const struct store_range *range = &read->request->ranges[i];
		const struct first_block *first = &read->firsts[i];
		int64_t since = range->since;

		if (first->part &&
		    (part > first->part || (part == first->part && offset >= first->block.offset)))
			since = MIN(since, first->block.header.extent.since);
		if (extent_touches(extent, since, range->until) &&
		    !(range->read_from && extent->since >= range->read_from))
			return true;
	}
	return false;
}

/* Sums will do if they will for each range that they touch. */
static bool is_allowed(const struct read *read, const struct segment *segment)
{
	bool allowed = false;

	if (segment->resolution == RESOLUTION_SAMPLES)
		return true;
	for (size_t i = 0; i < read->request->count; i++) {
		const struct store_range *range = &read->request->ranges[i];

		if (!extent_touches(&segment->extent, range->since, range->until))
			continue;
		allowed = segment->resolution <= range->coarsest &&
			  segment->extent.earliest >= range->sums_within.since &&
			  segment->extent.latest < range->sums_within.until;
		if (!allowed)
			break;
	}
	return allowed;
}

static int read_block(struct read *read, const struct part *part, struct cursor *cursor,
		      const struct block *block, struct hc_error *error)
{
	struct segment holder = part->segment;

	if (holder.resolution == RESOLUTION_SAMPLES) {
		holder.resolution = resolution_of_chunk_flags(block->header.flags);
		holder.extent = block->header.extent;
	}
	return read_ahead_load(&read->ahead, &cursor->reader, block, holder.resolution,
			       !is_allowed(read, &holder), error);
}

static int read_part(struct read *read, struct part *part, struct hc_error *error)
{
	CURSOR(cursor);
	struct block block;
	int found = cursor_open(&cursor, read->store, part, error);

	if (found == 0)
		return read_ahead_stand_in(&read->ahead, LOSS_EXPIRED_SEGMENTS,
					   &part->segment.extent, error);
	cursor.reader.skipped_tables = read->request->skipped_tables;
	while (found > 0 && (found = segment_reader_next(&cursor.reader, &block, error)) > 0)
		if ((block.header.flags & CHUNK_BEFORE
			     ? read->request->with_before
			     : selects(read, part, block.offset, &block.header.extent)) &&
		    read_block(read, part, &cursor, &block, error) < 0)
			return -1;
	return found;
}

/* The part to read in place of those from `part` on: the coarsest allowed, or else the finest. */
static struct part *choose(const struct read *read, struct part *part)
{
	while (!is_allowed(read, &part->segment) && part != array_last(&read->store->parts) &&
	       part[1].segment.sequence == part->segment.sequence)
		part++;
	return part;
}

enum resolution store_finest_resolution(const struct store *store, int64_t time)
{
	enum resolution finest = RESOLUTION_COUNT;

	array_for_each(block, &store->summed)
		if (block->span.since <= time && time < block->span.until)
			return block->resolution;
	array_for_each(part, &store->parts)
		if (part->segment.extent.since <= time && time < part->segment.extent.until)
			finest = MIN(finest, part->segment.resolution);
	return finest == RESOLUTION_COUNT ? RESOLUTION_SAMPLES : finest;
}

static void read_free(struct read *read)
{
	read_ahead_free(&read->ahead);
	free(read->firsts);
}

int store_read(struct store *store, const struct store_request *request, chunk_visitor *visit,
	       void *context, struct hc_error *error)
{
	CLEANUP(read_free)
	struct read read = { store,
			     request,
			     calloc(request->count, sizeof(*read.firsts)),
			     { .visit = visit, .context = context } };
	struct part *chosen = NULL;

	if (!read.firsts)
		return error_memory(error);
	for (size_t i = 0; i < request->count; i++)
		if (request->ranges[i].from_checkpoint &&
		    find_checkpoint(store, &request->ranges[i], &read.firsts[i], error) < 0)
			return -1;
	array_for_each(part, &store->parts) {
		if (chosen && part->segment.sequence <= chosen->segment.last)
			continue;
		chosen = choose(&read, part);
		/* Only a sealed name vouches for a file: elsewhere, damage may hide any time. */
		if ((!chosen->segment.sealed ||
		     selects(&read, chosen, UINT64_MAX, &chosen->segment.extent)) &&
		    read_part(&read, chosen, error) < 0)
			return -1;
	}
	return read_ahead_finish(&read.ahead, error);
}
