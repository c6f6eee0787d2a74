#include "monitor/readings_writer.h"

static uint32_t add_cgroup(struct readings_writer *writer, const struct cgroup_node *cgroup)
{
	return chunk_add(writer->chunk, cgroups, .id = cgroup->id, .hierarchy = writer->hierarchy,
			 .path = chunk_add_string(writer->chunk, cgroup->path));
}

static uint32_t list_series(struct readings_writer *writer, const struct series *series,
			    const struct entry *entry)
{
	struct chunk *chunk = writer->chunk;
	uint32_t measure =
		chunk_add(chunk, measures, .name = chunk_add_string(chunk, entry->measure->name),
			  .unit = entry->measure->unit, .flags = entry->measure->flags);
	uint32_t cgroup = add_cgroup(writer, entry->cgroup);

	return chunk_add(chunk, series, .since = series->since, .measure = measure,
			 .cgroup = cgroup, .pid = entry->pid, .domain = entry->domain,
			 .until = entry->last ? writer->until : 0);
}

/* 0 unless it says more than the levels at the two ends of the interval. */
static uint64_t peak_of(const struct series *series, const struct entry *entry)
{
	return entry->peak > MAX(entry->value, series->level) ? entry->peak : 0;
}

static bool is_news(const struct readings_writer *writer, const struct series *series,
		    const struct entry *entry)
{
	if (peak_of(series, entry))
		return true;
	if (entry->flags & CHUNK_READING_MISSING)
		return !series->missing || writer->is_full || entry->value || series->level;
	if (series->missing || entry->flags)
		return true;
	if (!(entry->measure->flags & CHUNK_MEASURE_LEVEL))
		return entry->value != 0;
	return entry->value != series->level || (writer->is_full && entry->value);
}

void readings_writer_put(struct readings_writer *writer, struct series *series,
			 const struct entry *entry)
{
	/* After the clock is set back, a series would not have begun yet. */
	if (series->since > writer->since)
		*series = (struct series){ 0 };

	bool news = is_news(writer, series, entry);

	if (!news && series->since && !entry->last && !writer->is_full)
		return;
	if (!series->since)
		series->since = writer->since;

	uint32_t row = list_series(writer, series, entry);

	if (news)
		chunk_add(writer->chunk, readings, .since = writer->since, .until = writer->until,
			  .value = entry->value, .peak = peak_of(series, entry), .series = row,
			  .flags = entry->flags);
	series->level = entry->value;
	series->missing = entry->flags & CHUNK_READING_MISSING;
	if (entry->last)
		*series = (struct series){ 0 };
}

void readings_writer_add_loss(struct readings_writer *writer, enum loss_kind kind, uint64_t count)
{
	if (count)
		readings_writer_add_loss_of(writer, NULL, kind, count);
}

void readings_writer_add_loss_of(struct readings_writer *writer, const struct cgroup_node *cgroup,
				 enum loss_kind kind, uint64_t count)
{
	chunk_add(writer->chunk, losses, .since = writer->since, .until = writer->until,
		  .count = count, .kind = chunk_add_string(writer->chunk, loss_name(kind)),
		  .cgroup = cgroup ? add_cgroup(writer, cgroup) : 0);
}
