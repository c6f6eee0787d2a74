#include "scan/spool.h"

#include <fcntl.h>

#include "base/file.h"
#include "chunk/schema.h"
#include "store/block.h"

/* What its pointers lead to follows it, in the order of list_arrays(). */
struct spool_image {
	struct selected selected;
	struct chunk chunk;
};

struct image_array {
	void *pointer; /* the address of the image's member */
	size_t size;
};

enum {
	MOST_ARRAYS = TABLE_LIMIT + 6
};

static size_t list_arrays(struct spool_image *image, struct image_array arrays[MOST_ARRAYS])
{
	struct chunk *chunk = &image->chunk;
	struct string_pool *strings = &chunk->strings;
	struct selected *selected = &image->selected;
	struct image_array *next = arrays;

	for (size_t i = 0; i < schema_table_count; i++) {
		struct row_set *set = table_rows(&schema_tables[i], chunk);

		*set = (struct row_set){ set->rows, set->count, set->count, set->row_size,
					 .key_size = set->key_size };
		*next++ = (struct image_array){ &set->rows, (size_t)set->count * set->row_size };
	}
	*strings = (struct string_pool){ strings->bytes, .ends = strings->ends };
	*next++ = (struct image_array){ &strings->bytes.items, strings->bytes.count };
	*next++ = (struct image_array){ &strings->ends.items,
					strings->ends.count * ARRAY_ITEM_SIZE(&strings->ends) };
	if (selected->threads) {
		*next++ = (struct image_array){ &selected->events, chunk->events.count };
		*next++ = (struct image_array){ &selected->cgroups, chunk->cgroups.count };
		*next++ = (struct image_array){ &selected->threads, chunk->threads.count };
	}
	if (selected->stacks)
		*next++ = (struct image_array){ &selected->stacks, chunk->stacks.count };
	return (size_t)(next - arrays);
}

static size_t padded(size_t size)
{
	return roundup(size, sizeof(uint64_t));
}

/* Points the image at the arrays that follow it, and with `fills` first copies them there. */
static void link_image(struct spool_image *image, bool fills)
{
	struct image_array arrays[MOST_ARRAYS];
	size_t count = list_arrays(image, arrays);
	char *place = (char *)(image + 1);

	image->selected.chunk = &image->chunk;
	for (size_t i = 0; i < count; place += padded(arrays[i++].size)) {
		const void *original;

		memcpy((void *)&original, arrays[i].pointer, sizeof(original));
		if (fills && arrays[i].size)
			memcpy(place, original, arrays[i].size);
		memcpy(arrays[i].pointer, (void *)&place, sizeof(place));
	}
}

static size_t measure(struct spool_image *image)
{
	struct image_array arrays[MOST_ARRAYS];
	size_t size = sizeof(*image);

	for (size_t i = list_arrays(image, arrays); i-- > 0;)
		size += padded(arrays[i].size);
	return size;
}

static int write_image(struct spool *spool, const struct spool_image *image, size_t size,
		       struct hc_error *error)
{
	const char *directory = secure_getenv("TMPDIR") ?: "/var/tmp";

	if (spool->size + size > SPOOL_LIMIT)
		return error_set(error, EFBIG,
				 "the answer needs more than %s of temporary space; ask for a "
				 "shorter range",
				 size_format(SPOOL_LIMIT).text);
	if (!spool->file_size)
		spool->file = open(directory, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
	if (spool->file >= 0 && lseek(spool->file, (off_t)spool->file_size, SEEK_SET) >= 0 &&
	    file_write(spool->file, image, size) == 0) {
		spool->file_size += size;
		return 0;
	}
	error_set(error, errno,
		  "cannot write a temporary file in %s: %m; set TMPDIR, or ask for a shorter range",
		  directory);
	if (!spool->file_size)
		close_descriptor(&spool->file);
	return -1;
}

int spool_add(struct spool *spool, const struct selected *selected, struct hc_error *error)
{
	struct spool_image head = { *selected, *selected->chunk };
	struct spooled spooled = { block_extent(selected->chunk), .offset = spool->file_size,
				   .size = measure(&head) };
	bool fits = spool->size + spooled.size <= SPOOL_MEMORY;

	if (!array_reserve(&spool->chunks, spool->chunks.count + 1))
		return error_memory(error);

	struct spool_image *image = fits ? (spooled.image = malloc(spooled.size))
					 : buffer_reserve(&spool->loaded, spooled.size);

	if (!image)
		return error_memory(error);
	*image = head;
	link_image(image, true);
	if (!fits && write_image(spool, image, spooled.size, error) < 0)
		return -1;
	spool->chunks.items[spool->chunks.count++] = spooled;
	spool->size += spooled.size;
	return 0;
}

int spool_visit(struct spool *spool, const struct spooled *spooled, selected_visitor *visit,
		void *context, struct hc_error *error)
{
	struct spool_image *image = spooled->image ?: buffer_reserve(&spool->loaded, spooled->size);

	if (!image)
		return error_memory(error);
	if (!spooled->image) {
		if (pread(spool->file, image, spooled->size, (off_t)spooled->offset) !=
		    (ssize_t)spooled->size)
			return error_system(error, "cannot read back a temporary file");
		link_image(image, false);
	}
	return visit(&image->selected, context, error);
}

int spool_visit_all(struct spool *spool, selected_visitor *visit, void *context,
		    struct hc_error *error)
{
	array_for_each(spooled, &spool->chunks)
		if (spool_visit(spool, spooled, visit, context, error) < 0)
			return -1;
	return 0;
}

void spool_free(struct spool *spool)
{
	array_for_each(spooled, &spool->chunks)
		free(spooled->image);
	array_free(&spool->chunks);
	buffer_free(&spool->loaded);
	if (spool->file_size)
		close(spool->file);
	*spool = (struct spool){ 0 };
}
