#include "perfdata/replay/replay_symbols.h"

static const char *name_of(const char *path)
{
	bool is_kernel = has_prefix(path, PERFDATA_KERNEL_NAME);

	return is_kernel ? OFFLINE_KERNEL : path;
}

static bool recall(struct location *location, bool in_kernel, const void *feature)
{
	return dump_feature_recall(feature, location, in_kernel);
}

struct offline *replay_symbols_new(const struct perfdata *data, const struct dump_feature *feature,
				   int64_t clock_offset, struct hc_error *error)
{
	int64_t recorded_offset;
	struct offline_origin origin = {
		.release = perfdata_feature_text(data, FEATURE_OS_RELEASE),
		.clock_offset = clock_offset,
		.has_clock = perfdata_clock_offset(data, &recorded_offset),
		.first_time = perfdata_summary(data)->first_time,
		.recall = feature->places.count ? recall : NULL,
		.context = feature,
	};
	struct offline *symbols = offline_new(&origin, error);
	struct reader ids = perfdata_feature(data, FEATURE_BUILD_ID);

	for (struct perfdata_build_id id; symbols && perfdata_next_build_id(&ids, &id);)
		if (offline_expect(symbols, name_of(id.path), id.bytes, id.size, error) < 0)
			offline_free(TAKE(symbols));
	return symbols;
}

int replay_symbols_apply(struct offline *symbols, const struct hc_record *record,
			 struct hc_error *error)
{
	if (record->kind == HC_RECORD_OTHER)
		offline_observe(symbols, record);
	if (record->kind != HC_RECORD_MMAP ||
	    (record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
		return 0;

	const struct hc_mmap *mmap = &record->mmap;
	const char *name = name_of(mmap->path);

	if (offline_expect(symbols, name, mmap->build_id, mmap->build_id_size, error) < 0)
		return -1;
	if (name == mmap->path)
		return offline_add_module(symbols, mmap, error);
	offline_place_kernel(symbols, mmap->path + strlen(PERFDATA_KERNEL_NAME), mmap->offset);
	return 0;
}
