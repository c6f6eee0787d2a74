#include "collect/cgroups/gauge_state.h"

#include "base/clock.h"

void gauge_state_free(struct gauge_state *state)
{
	if (state)
		io_count_free(&state->io);
	free(state);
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
static void take_peak(struct gauge_state *state, const struct gauge_values *now, gauge_set changed)
{
	bool had_watermark = gauge_set_has(state->values.present, GAUGE_WATERMARK);
	bool is_unlisted = state->is_new && !state->series[GAUGE_MEMORY].since;
	uint64_t watermark = had_watermark ? state->values.of[GAUGE_WATERMARK] : UINT64_MAX;

	state->peak = MAX(state->peak, now->of[GAUGE_MEMORY]);
	if (gauge_set_has(changed, GAUGE_WATERMARK) && (had_watermark || is_unlisted))
		state->peak = MAX(state->peak, now->of[GAUGE_WATERMARK]);
	state->peak = MAX(state->peak, MIN(limit_of(now), watermark));
}

gauge_set gauge_state_take(struct gauge_state *state, const struct gauge_values *now)
{
	gauge_set fresh = now->present & ~state->values.present;
	gauge_set changed = fresh;

	for (size_t gauge = 0; gauge < GAUGE_VALUE_COUNT; gauge++) {
		if (!gauge_set_has(now->present, gauge))
			continue;
		if (state->values.of[gauge] != now->of[gauge])
			changed |= GAUGE_BIT(gauge);
		if (gauge < GAUGE_COUNT && gauge_set_has(fresh, gauge) && !state->is_new)
			state->put[gauge] = now->of[gauge];
		state->values.of[gauge] = now->of[gauge];
	}
	take_peak(state, now, changed);
	state->values.present |= now->present;
	state->values.from_v1 |= now->from_v1;
	return changed;
}

/* The one with its path in another hierarchy may be much older. One that comes later is new. */
void gauge_state_count_from_zero(struct gauge_state *state)
{
	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++)
		if (!gauge_set_has(state->values.from_v1, gauge))
			state->put[gauge] = 0;
	if (!gauge_set_has(state->values.from_v1, GAUGE_WATERMARK))
		state->peak = MAX(state->peak, state->values.of[GAUGE_WATERMARK]);
	state->is_new = true;
}

uint64_t gauge_state_gain(const struct gauge_state *state, enum gauge gauge)
{
	uint64_t value = state->values.of[gauge];

	/* On version 1, a count can be reset. */
	return value - MIN(value, state->put[gauge]) +
	       (gauge == GAUGE_OOM_KILLS ? state->kills_below : 0);
}

static enum activity activity_after(size_t gauge, uint64_t before, uint64_t now)
{
	if (now == before)
		return ACTIVITY_NONE;
	return gauge_set_has(CPU_TIMES, gauge) && now - before < NEARLY_IDLE_NS ? ACTIVITY_LOW
										: ACTIVITY_HIGH;
}

enum activity gauge_state_put(struct gauge_state *state, const struct cgroup_node *cgroup,
			      gauge_set partial, struct readings_writer *writer)
{
	enum activity activity = ACTIVITY_NONE;

	if (state->io.has_fallen)
		partial |= IO_BYTES;
	state->io.has_fallen = false;
	state->grown = partial;
	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		uint64_t value = state->values.of[gauge];
		const struct gauge_info *info = &gauge_measures[gauge];
		struct measure measure = { info->name, info->unit, info->flags };
		struct entry entry = { &measure, cgroup, .value = gauge_state_gain(state, gauge),
				       .flags = gauge_set_has(partial, gauge)
							? CHUNK_READING_MISSING
							: 0,
				       .last = cgroup->removed };

		if (!gauge_set_has(state->values.present, gauge))
			continue;
		activity = MAX(activity, activity_after(gauge, state->put[gauge], value));
		state->grown |= entry.value ? GAUGE_BIT(gauge) : 0;
		if (measure.flags & CHUNK_MEASURE_LEVEL)
			entry.value = value;
		if (gauge == GAUGE_MEMORY)
			entry.peak = state->peak;
		readings_writer_put(writer, &state->series[gauge], &entry);
		state->put[gauge] = value;
	}
	state->peak = state->kills_below = 0;
	return activity;
}
