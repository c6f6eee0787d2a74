#include "chunk/importer.h"

#define zero(array, count) \
	(array_reserve(array, count) && memset((array)->items, 0, (count)*ARRAY_ITEM_SIZE(array)))

bool importer_begin(struct importer *importer, const struct chunk *from)
{
	importer->from = from;
	return zero(&importer->threads, from->threads.count) &&
	       zero(&importer->stacks, from->stacks.count);
}

static void add_text(const struct importer *importer, chunk_string *text)
{
	*text = chunk_add_string(importer->into, chunk_text(importer->from, *text));
}

static uint32_t add_cgroup(const struct importer *importer, uint32_t row)
{
	struct chunk_cgroup cgroup = importer->from->cgroups.items[row];

	if (!row)
		return 0;
	add_text(importer, &cgroup.path);
	add_text(importer, &cgroup.container_id);
	add_text(importer, &cgroup.container);
	add_text(importer, &cgroup.pod);
	add_text(importer, &cgroup.unit);
	return chunk_add_row(importer->into, &importer->into->cgroups.set, &cgroup);
}

uint32_t importer_add_thread(struct importer *importer, uint32_t row)
{
	uint32_t *added = &importer->threads.items[row];

	if (row && !*added) {
		struct chunk_thread thread = importer->from->threads.items[row];

		add_text(importer, &thread.comm);
		add_text(importer, &thread.process);
		thread.cgroup = add_cgroup(importer, thread.cgroup);
		*added = chunk_add_row(importer->into, &importer->into->threads.set, &thread);
	}
	return *added;
}

static uint32_t add_frame(const struct importer *importer, uint32_t row)
{
	struct chunk_frame frame = importer->from->frames.items[row];
	struct chunk_binary binary = importer->from->binaries.items[frame.binary];

	add_text(importer, &binary.path);
	add_text(importer, &binary.build_id);
	frame.binary = chunk_add_row(importer->into, &importer->into->binaries.set, &binary);
	add_text(importer, &frame.symbol);
	add_text(importer, &frame.file);
	return chunk_add_row(importer->into, &importer->into->frames.set, &frame);
}

uint32_t importer_add_stack(struct importer *importer, uint32_t row)
{
	const struct chunk_stack *stacks = importer->from->stacks.items;
	uint32_t *added = importer->stacks.items;

	importer->path.count = 0;
	for (uint32_t outer = row; outer && !added[outer]; outer = stacks[outer].caller)
		if (!array_append(&importer->path, outer))
			importer->into->failed = true;
	while (importer->path.count) {
		uint32_t inner = importer->path.items[--importer->path.count];

		added[inner] = chunk_add(importer->into, stacks, added[stacks[inner].caller],
					 add_frame(importer, stacks[inner].frame));
	}
	return added[row];
}

void importer_free(struct importer *importer)
{
	array_free(&importer->threads);
	array_free(&importer->stacks);
	array_free(&importer->path);
}
