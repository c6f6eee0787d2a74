/* Which blocks of which files answer a read. */
#include "store/read_ahead.h"
#include "store/store_parts.h"

/* The blocks that a read wants: those that touch its range, or lead up to it from a census. */
struct selection {
	int64_t since;
	int64_t until;
	const struct part *census_part; /* or NULL */
	struct block census;
};

/* Selects the part's last census at or before `time`, if it has one. */
static int search_part(const struct store *store, const struct part *part, int64_t time,
		       struct selection *selection, struct hc_error *error)
{
	CURSOR(cursor);
	struct block block;
	int found = part->segment.resolution == RESOLUTION_SAMPLES
			    ? cursor_open(&cursor, store, part, error)
			    : 0;

	while (found > 0 && (found = segment_reader_next(&cursor.reader, &block, error)) > 0)
		if (block.header.flags & CHUNK_CENSUS && block.header.extent.since <= time) {
			selection->census_part = part;
			selection->census = block;
		}
	return found;
}

static int find_census(const struct store *store, struct selection *selection,
		       struct hc_error *error)
{
	for (size_t index = 0; index < store->parts.count; index++) {
		const struct extent *extent = &store->parts.items[index].segment.extent;

		if (store->parts.items[index].segment.resolution != RESOLUTION_SAMPLES ||
		    extent->until <= selection->since || extent->since > selection->until)
			continue;
		do
			if (search_part(store, &store->parts.items[index],
					MAX(selection->since, extent->since), selection, error) < 0)
				return -1;
		while (!selection->census_part && index-- > 0);
		break;
	}
	return 0;
}

static bool selects(const struct selection *selection, const struct part *part, uint64_t offset,
		    const struct extent *extent)
{
	int64_t since = selection->since;

	if (selection->census_part &&
	    (part > selection->census_part ||
	     (part == selection->census_part && offset >= selection->census.offset)))
		since = MIN(since, selection->census.header.extent.since);
	return extent_touches(extent, since, selection->until);
}

static bool is_allowed(const struct store *store, const struct segment *segment)
{
	return segment->resolution == RESOLUTION_SAMPLES ||
	       (segment->resolution <= store->allowed &&
		segment->extent.earliest >= store->allowed_within.since &&
		segment->extent.latest < store->allowed_within.until);
}

static int read_block(const struct store *store, const struct part *part, struct cursor *cursor,
		      const struct block *block, struct read_ahead *ahead, struct hc_error *error)
{
	struct segment holder = part->segment;

	if (holder.resolution == RESOLUTION_SAMPLES) {
		holder.resolution = resolution_of_chunk_flags(block->header.flags);
		holder.extent = block->header.extent;
	}
	return read_ahead_load(ahead, &cursor->reader, block, holder.resolution,
			       !is_allowed(store, &holder), error);
}

static int read_part(const struct store *store, const struct part *part,
		     const struct selection *selection, struct read_ahead *ahead,
		     struct hc_error *error)
{
	CURSOR(cursor);
	struct block block;
	int found = cursor_open(&cursor, store, part, error);

	if (found == 0)
		return read_ahead_stand_in(ahead, LOSS_EXPIRED_SEGMENTS, &part->segment.extent,
					   error);
	while (found > 0 && (found = segment_reader_next(&cursor.reader, &block, error)) > 0)
		if (selects(selection, part, block.offset, &block.header.extent) &&
		    read_block(store, part, &cursor, &block, ahead, error) < 0)
			return -1;
	return found;
}

/* The part to read in place of those from `part` on: the coarsest allowed, or else the finest. */
static const struct part *choose(const struct store *store, const struct part *part)
{
	while (!is_allowed(store, &part->segment) && part != array_last(&store->parts) &&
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

int store_read(struct store *store, int64_t since, int64_t until, unsigned flags,
	       chunk_visitor *visit, void *context, struct hc_error *error)
{
	AUTO_READ_AHEAD struct read_ahead ahead = { .visit = visit, .context = context };
	struct selection selection = { .since = since, .until = until };
	const struct part *chosen = NULL;

	if (flags & STORE_FROM_CENSUS && find_census(store, &selection, error) < 0)
		return -1;
	array_for_each(part, &store->parts) {
		if (chosen && part->segment.sequence <= chosen->segment.last)
			continue;
		chosen = choose(store, part);
		/* Only a sealed name vouches for a file: elsewhere, damage may hide any time. */
		if ((!chosen->segment.sealed ||
		     selects(&selection, chosen, UINT64_MAX, &chosen->segment.extent)) &&
		    read_part(store, chosen, &selection, &ahead, error) < 0)
			return -1;
	}
	return read_ahead_finish(&ahead, error);
}
