#include "collect/cgroups/gauge_state.h"

#include "base/clock.h"

void dial_free(struct dial *dial)
{
	if (dial)
		io_count_free(&dial->io);
	free(dial);
}

/* The lowest of its limits, at which it has been if it has met any; or 0. */
static uint64_t limit_of(const struct gauge_values *values)
{
	uint64_t max = values->of[GAUGE_MEMORY_MAX];
	uint64_t high = values->of[GAUGE_MEMORY_HIGH];

	return max && high ? MIN(max, high) : max ?: high;
}

/*
 * The kernel's watermark is that of a cgroup's whole life, and resetting it would spoil it for
 * others. So it tells of a peak only when it moves.
 */
static void take_peak(struct dial *dial, const struct gauge_values *now, gauge_set changed)
{
	bool had_watermark = gauge_set_has(dial->values.present, GAUGE_WATERMARK);
	bool is_young = dial->newborn && !dial->series[GAUGE_MEMORY].since;
	uint64_t watermark = had_watermark ? dial->values.of[GAUGE_WATERMARK] : UINT64_MAX;

	dial->peak = MAX(dial->peak, now->of[GAUGE_MEMORY]);
	if (gauge_set_has(changed, GAUGE_WATERMARK) && (had_watermark || is_young))
		dial->peak = MAX(dial->peak, now->of[GAUGE_WATERMARK]);
	dial->peak = MAX(dial->peak, MIN(limit_of(now), watermark));
}

gauge_set dial_take(struct dial *dial, const struct gauge_values *now)
{
	gauge_set fresh = now->present & ~dial->values.present;
	gauge_set changed = fresh;

	for (size_t gauge = 0; gauge < GAUGE_VALUE_COUNT; gauge++) {
		if (!gauge_set_has(now->present, gauge))
			continue;
		if (dial->values.of[gauge] != now->of[gauge])
			changed |= GAUGE_BIT(gauge);
		if (gauge < GAUGE_COUNT && gauge_set_has(fresh, gauge) && !dial->newborn)
			dial->put[gauge] = now->of[gauge];
		dial->values.of[gauge] = now->of[gauge];
	}
	take_peak(dial, now, changed);
	dial->values.present |= now->present;
	dial->values.borrowed |= now->borrowed;
	return changed;
}

/* Its namesake in another hierarchy may be much older. One that comes later is new. */
void dial_count_from_birth(struct dial *dial)
{
	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++)
		if (!gauge_set_has(dial->values.borrowed, gauge))
			dial->put[gauge] = 0;
	if (!gauge_set_has(dial->values.borrowed, GAUGE_WATERMARK))
		dial->peak = MAX(dial->peak, dial->values.of[GAUGE_WATERMARK]);
	dial->newborn = true;
}

uint64_t dial_gain(const struct dial *dial, enum gauge gauge)
{
	uint64_t value = dial->values.of[gauge];

	/* On version 1, a count can be reset. */
	return value - MIN(value, dial->put[gauge]) +
	       (gauge == GAUGE_OOM_KILLS ? dial->kills_below : 0);
}

static enum alertness alertness_after(size_t gauge, uint64_t before, uint64_t now)
{
	if (now == before)
		return ASLEEP;
	return gauge_set_has(CPU_TIMES, gauge) && now - before < STIR_NS ? DROWSY : AWAKE;
}

enum alertness dial_put(struct dial *dial, const struct cgroup_node *cgroup, gauge_set partial,
			struct ledger *ledger)
{
	enum alertness alertness = ASLEEP;

	if (dial->io.has_fallen)
		partial |= IO_BYTES;
	dial->io.has_fallen = false;
	dial->grown = partial;
	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		uint64_t value = dial->values.of[gauge];
		struct entry entry = {
			&gauge_measures[gauge], cgroup, .value = dial_gain(dial, gauge),
			.flags = gauge_set_has(partial, gauge) ? CHUNK_READING_MISSING : 0,
			.last = cgroup->removed
		};

		if (!gauge_set_has(dial->values.present, gauge))
			continue;
		alertness = MAX(alertness, alertness_after(gauge, dial->put[gauge], value));
		dial->grown |= entry.value ? GAUGE_BIT(gauge) : 0;
		if (gauge == GAUGE_MEMORY) {
			entry.value = value;
			entry.peak = dial->peak;
		}
		ledger_put(ledger, &dial->series[gauge], &entry);
		dial->put[gauge] = value;
	}
	dial->peak = dial->kills_below = 0;
	return alertness;
}
