#include "identity/space.h"

#include "base/macros.h"

enum {
	FIRST_TIDY = 64,
	/* Thousands of mappings that overlap would take the square of that. */
	MOST_STEPS_OF_A_TIDY = 1 << 20,
};

struct space *space_new(uint64_t complete_at)
{
	struct space *space = malloc(sizeof(*space));

	if (space)
		*space = (struct space){ .complete_at = complete_at,
					 .tidy_at = FIRST_TIDY,
					 .references = 1 };
	return space;
}

struct space *space_ref(struct space *space)
{
	space->references++;
	return space;
}

void space_unref(struct space_pool *pool, struct space *space)
{
	if (!space || --space->references)
		return;
	array_for_each(entry, &space->entries)
		mapped_file_unref(&pool->files, entry->mapping.file);
	array_free(&space->entries);
	free(space);
}

bool space_unshare(struct space **space)
{
	struct space *shared = *space;

	if (shared->references == 1)
		return true;

	struct space *copy = space_new(shared->complete_at);

	if (!copy || !array_reserve(&copy->entries, shared->entries.count + 1)) {
		free(copy);
		return false;
	}
	array_for_each(entry, &shared->entries) {
		copy->entries.items[copy->entries.count++] = *entry;
		entry->mapping.file->references++;
	}
	copy->bytes = shared->bytes;
	copy->tidy_at = shared->tidy_at;
	copy->hidden_at = shared->hidden_at;
	copy->traced = shared->traced;
	shared->references--;
	*space = copy;
	return true;
}

/* Adds to `steps` how many entries it has looked at. */
static const struct space_entry *find_entry(const struct space *space, uint64_t address,
					    uint64_t time, size_t *steps)
{
	const struct space_entry *made_before = NULL;
	const struct space_entry *seen_after = NULL;

	for (size_t index = array_upper_bound(&space->entries, mapping.start, address);
	     index-- > 0 && space->entries.items[index].reach > address; ++*steps) {
		const struct space_entry *entry = &space->entries.items[index];
		const struct mapping *mapping = &entry->mapping;

		if (mapping->end <= address)
			continue;
		if (mapping->time <= time &&
		    (!made_before || mapping->time > made_before->mapping.time))
			made_before = entry;
		if (entry->observed && (!seen_after || mapping->time < seen_after->mapping.time))
			seen_after = entry;
	}
	return made_before ? made_before : seen_after;
}

const struct mapping *space_find(const struct space *space, uint64_t address, uint64_t time)
{
	const struct space_entry *entry = find_entry(space, address, time, &(size_t){ 0 });

	return entry && !entry->hidden ? &entry->mapping : NULL;
}

/* The entries that share an address with a new mapping. */
struct overlap {
	struct space_entry *newest; /* or NULL */
	uint64_t start;             /* of all of them and the new one */
	uint64_t end;
};

static struct overlap overlap_with(const struct space *space, const struct hc_mmap *mmap)
{
	struct overlap overlap = { NULL, mmap->start, mmap->start + mmap->size };

	for (size_t index = array_upper_bound(&space->entries, mapping.start, overlap.end - 1);
	     index-- > 0 && space->entries.items[index].reach > mmap->start;) {
		struct space_entry *entry = &space->entries.items[index];

		if (entry->mapping.end <= mmap->start)
			continue;
		if (!overlap.newest || entry->mapping.time > overlap.newest->mapping.time)
			overlap.newest = entry;
		overlap.start = MIN(overlap.start, entry->mapping.start);
		overlap.end = MAX(overlap.end, entry->mapping.end);
	}
	return overlap;
}

static bool is_same(const struct space_entry *entry, const struct hc_mmap *mmap)
{
	const struct mapping *mapping = &entry->mapping;
	const struct mapped_file *file = mapping->file;

	return !entry->hidden && mapping->start == mmap->start &&
	       mapping->end == mmap->start + mmap->size && mapping->offset == mmap->offset &&
	       file->inode == mmap->inode && file->device == mmap->device &&
	       file->generation == mmap->generation && !mmap->build_id &&
	       mapped_file_is_at(file, mmap->path);
}

/* The entry that a new mapping would cover and be the same as, or NULL. */
static struct space_entry *find_same(const struct space *space, const struct hc_mmap *mmap)
{
	size_t count = array_upper_bound(&space->entries, mapping.start, mmap->start);
	struct space_entry *entry = count ? &space->entries.items[count - 1] : NULL;

	return entry && is_same(entry, mmap) && overlap_with(space, mmap).newest == entry ? entry
											  : NULL;
}

/* The one that it covered then lasts longer, and cannot have been tidied away. */
bool space_repeat(const struct space_pool *pool, struct space *space, const struct hc_mmap *mmap,
		  uint64_t time)
{
	struct space_entry *same = space->references == 1 ? find_same(space, mmap) : NULL;

	if (!same || !same->repeats || same->mapping.time <= pool->horizon ||
	    same->mapping.time > time)
		return false;
	same->mapping.time = time;
	return true;
}

static void update_reach(struct space *space, size_t from)
{
	struct space_entry *entries = space->entries.items;

	for (size_t index = from; index < space->entries.count; index++)
		entries[index].reach =
			MAX(entries[index].mapping.end, index ? entries[index - 1].reach : 0);
}

static bool covers(const struct space_entry *cover, const struct mapping *mapping, uint64_t horizon)
{
	return cover && cover->mapping.time > mapping->time && cover->mapping.time <= horizon &&
	       cover->mapping.start <= mapping->start && cover->mapping.end >= mapping->end;
}

static void mark_covered(struct space *space, uint64_t horizon)
{
	size_t steps = 0;

	array_for_each(entry, &space->entries) {
		const struct mapping *mapping = &entry->mapping;

		entry->is_dropped = (entry != array_last(&space->entries) &&
				     covers(entry + 1, mapping, horizon)) ||
				    (mapping->time < horizon && steps < MOST_STEPS_OF_A_TIDY &&
				     covers(find_entry(space, mapping->start, horizon, &steps),
					    mapping, horizon));
	}
}

static size_t count_made_by(const struct space *space, uint64_t time)
{
	size_t count = 0;

	array_for_each(entry, &space->entries)
		count += entry->mapping.time <= time;
	return count;
}

/* The time before which to drop mappings so that a full space has room again: the median. */
static uint64_t eviction_time(const struct space *space)
{
	return partition_point(UINT64_MAX, time,
			       count_made_by(space, time) < space->entries.count / 2);
}

static void drop_marked(struct space_pool *pool, struct space *space)
{
	size_t kept = 0;

	array_for_each(entry, &space->entries) {
		if (!entry->is_dropped) {
			space->entries.items[kept++] = *entry;
			continue;
		}
		space->bytes -= space_entry_bytes(entry->mapping.file->path);
		mapped_file_unref(&pool->files, entry->mapping.file);
	}
	space->entries.count = kept;
	update_reach(space, 0);
}

static void tidy(struct space_pool *pool, struct space *space)
{
	mark_covered(space, pool->horizon);
	drop_marked(pool, space);
	if (space->entries.count > SPACE_MAPPING_LIMIT * 3 / 4) {
		uint64_t cutoff = eviction_time(space);

		array_for_each(entry, &space->entries) {
			entry->is_dropped = entry->mapping.time <= cutoff;
			if (entry->is_dropped)
				space_pool_count_eviction(pool, space->traced);
		}
		drop_marked(pool, space);
		space->has_evicted = true;
		space->complete_at = 0; /* so that what is still mapped is read from /proc again */
	}
	space->tidy_at = MIN(MAX(space->entries.count * 2, FIRST_TIDY), SPACE_MAPPING_LIMIT);
}

/* /proc tells less of a file than a record does, so it must not replace what a record said. */
static bool is_known(const struct space *space, const struct hc_mmap *mmap, uint64_t time)
{
	const struct mapping *known = space_find(space, mmap->start, time);

	return known && known->end >= mmap->start + mmap->size &&
	       known->file->inode == mmap->inode &&
	       (!mmap->inode || known->start - known->offset == mmap->start - mmap->offset);
}

/* The file that `mmap` takes the place of. Huge pages may reach beyond it at either end. */
static const struct mapping *find_replaced(const struct space *space, const struct hc_mmap *mmap,
					   uint64_t time)
{
	uint64_t last = mmap->start + mmap->size - 1;
	size_t below = array_upper_bound(&space->entries, mapping.start, last);
	const struct mapping *old = space_find(space, mmap->start, time);

	if (!old && below && space->entries.items[below - 1].mapping.start > mmap->start)
		old = &space->entries.items[below - 1].mapping;
	if (old && old->file->origin.file)
		return &old->file->origin;
	return old && old->file->inode && old->file->inode != mmap->inode ? old : NULL;
}

static struct mapped_file *get_file(struct space_pool *pool, const struct space *space,
				    const struct hc_mmap *mmap, uint64_t time,
				    const struct hc_mmap *beside)
{
	if (!mmap_may_be_copy(mmap))
		return mapped_file_get(&pool->files, mmap, NULL);
	if (!beside)
		return mapped_file_get(&pool->files, mmap, find_replaced(space, mmap, time));

	struct mapping origin = { beside->start, beside->start + beside->size, beside->offset, time,
				  mapped_file_get(&pool->files, beside, NULL) };
	struct mapped_file *file =
		origin.file ? mapped_file_get(&pool->files, mmap, &origin) : NULL;

	mapped_file_unref(&pool->files, origin.file);
	return file;
}

/* `entry` has the flags, the time and a reference to the file, which may be NULL. */
static bool insert(struct space_pool *pool, struct space *space, const struct hc_mmap *mmap,
		   struct space_entry entry)
{
	size_t index = array_upper_bound(&space->entries, mapping.start, mmap->start);

	entry.mapping.start = mmap->start;
	entry.mapping.end = mmap->start + mmap->size;
	entry.mapping.offset = mmap->offset;
	if (!entry.mapping.file)
		return false;
	if (!array_insert(&space->entries, index, entry)) {
		mapped_file_unref(&pool->files, entry.mapping.file);
		return false;
	}
	space->bytes += space_entry_bytes(entry.mapping.file->path);
	update_reach(space, index);
	return true;
}

bool space_add(struct space_pool *pool, struct space *space, const struct hc_mmap *mmap,
	       uint64_t time, bool observed, const struct hc_mmap *beside)
{
	if (observed && is_known(space, mmap, time))
		return true;
	if (space->entries.count >= space->tidy_at)
		tidy(pool, space);
	return insert(
		pool, space, mmap,
		(struct space_entry){ .mapping.time = time,
				      .mapping.file = get_file(pool, space, mmap, time, beside),
				      .observed = observed,
				      .repeats = !observed && find_same(space, mmap) });
}

bool space_hide(struct space_pool *pool, struct space *space, const struct hc_mmap *mmap,
		uint64_t time)
{
	if (space->entries.count >= space->tidy_at)
		tidy(pool, space);

	struct overlap overlap = overlap_with(space, mmap);
	const struct space_entry *newest = overlap.newest;

	space->hidden_at = time;
	if (newest && newest->hidden && newest->mapping.start <= mmap->start &&
	    newest->mapping.end >= mmap->start + mmap->size)
		return true;

	/* Out to the entries on either side. */
	size_t below =
		overlap.start ? array_upper_bound(&space->entries, mapping.start, overlap.start - 1)
			      : 0;
	size_t above = array_upper_bound(&space->entries, mapping.start, overlap.end - 1);
	uint64_t start = below ? MIN(space->entries.items[below - 1].reach, overlap.start) : 0;
	uint64_t end = above < space->entries.count ? space->entries.items[above].mapping.start
						    : UINT64_MAX;
	struct hc_mmap unknown = { .start = start, .size = end - start, .path = "//unknown" };

	return insert(
		pool, space, &unknown,
		(struct space_entry){ .mapping.time = time,
				      .mapping.file = mapped_file_get(&pool->files, &unknown, NULL),
				      .hidden = true });
}
