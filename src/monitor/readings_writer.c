#include "monitor/readings_writer.h"

static uint32_t add_cgroup(struct ledger *ledger, const struct cgroup_node *cgroup)
{
	return chunk_add(ledger->chunk, cgroups, .id = cgroup->id, .hierarchy = ledger->hierarchy,
			 .path = chunk_add_string(ledger->chunk, cgroup->path));
}

static uint32_t list_series(struct ledger *ledger, const struct series *series,
			    const struct entry *entry)
{
	struct chunk *chunk = ledger->chunk;
	uint32_t measure =
		chunk_add(chunk, measures, .name = chunk_add_string(chunk, entry->measure->name),
			  .unit = entry->measure->unit, .flags = entry->measure->flags);
	uint32_t cgroup = add_cgroup(ledger, entry->cgroup);

	return chunk_add(chunk, series, .since = series->since, .measure = measure,
			 .cgroup = cgroup, .pid = entry->pid, .domain = entry->domain,
			 .until = entry->last ? ledger->until : 0);
}

/* 0 unless it says more than the levels at the two ends of the interval. */
static uint64_t peak_of(const struct series *series, const struct entry *entry)
{
	return entry->peak > MAX(entry->value, series->level) ? entry->peak : 0;
}

static bool is_news(const struct ledger *ledger, const struct series *series,
		    const struct entry *entry)
{
	if (peak_of(series, entry))
		return true;
	if (entry->flags & CHUNK_READING_MISSING)
		return !series->missing || ledger->roll_call || entry->value || series->level;
	if (series->missing || entry->flags)
		return true;
	if (!(entry->measure->flags & CHUNK_MEASURE_LEVEL))
		return entry->value != 0;
	return entry->value != series->level || (ledger->roll_call && entry->value);
}

void ledger_put(struct ledger *ledger, struct series *series, const struct entry *entry)
{
	/* After the clock is set back, a series would not have begun yet. */
	if (series->since > ledger->since)
		*series = (struct series){ 0 };

	bool news = is_news(ledger, series, entry);

	if (!news && series->since && !entry->last && !ledger->roll_call)
		return;
	if (!series->since)
		series->since = ledger->since;

	uint32_t row = list_series(ledger, series, entry);

	if (news)
		chunk_add(ledger->chunk, readings, .since = ledger->since, .until = ledger->until,
			  .value = entry->value, .peak = peak_of(series, entry), .series = row,
			  .flags = entry->flags);
	series->level = entry->value;
	series->missing = entry->flags & CHUNK_READING_MISSING;
	if (entry->last)
		*series = (struct series){ 0 };
}

void ledger_add_loss(struct ledger *ledger, const char *kind, uint64_t count)
{
	if (count)
		chunk_add(ledger->chunk, losses, .since = ledger->since, .until = ledger->until,
			  .count = count, .kind = chunk_add_string(ledger->chunk, kind));
}

void ledger_add_loss_of(struct ledger *ledger, const struct cgroup_node *cgroup, const char *kind,
			uint64_t count)
{
	chunk_add(ledger->chunk, losses, .since = ledger->since, .until = ledger->until,
		  .count = count, .kind = chunk_add_string(ledger->chunk, kind),
		  .cgroup = add_cgroup(ledger, cgroup));
}
