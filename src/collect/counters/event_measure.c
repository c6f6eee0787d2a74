#include "collect/counters/event_measure.h"

#include <string.h>

#include "base/clock.h"
#include "base/units.h"

static const struct known_unit {
	const char *name;
	enum chunk_unit unit;
	double factor;
} known_units[] = {
	{ "B", CHUNK_UNIT_BYTES, 1 },        { "Bytes", CHUNK_UNIT_BYTES, 1 },
	{ "KiB", CHUNK_UNIT_BYTES, KIB },    { "MiB", CHUNK_UNIT_BYTES, MIB },
	{ "ns", CHUNK_UNIT_NANOSECONDS, 1 }, { "msec", CHUNK_UNIT_NANOSECONDS, MILLISECOND },
};

static const struct known_unit *find_unit(const char *name)
{
	for (size_t i = 0; i < LENGTH(known_units); i++)
		if (strcmp(known_units[i].name, name) == 0)
			return &known_units[i];
	return NULL;
}

bool event_measure_init(struct event_measure *self, const struct hc_event *event)
{
	const char *unit = event->scale.unit;
	const struct known_unit *known = find_unit(unit);

	*self = (struct event_measure){ .factor =
						event->scale.factor > 0 ? event->scale.factor : 1 };
	buffer_printf(&self->name, "%s", event->name);
	if (known) {
		self->measure.unit = known->unit;
		self->factor *= known->factor;
	} else if (self->factor < 1) {
		/* Readings are whole numbers, and one of 10 ms would lose most of a joule. */
		self->factor *= 1e6;
		buffer_printf(&self->name, " [1e-6%s%s]", *unit ? " " : "", unit);
	} else if (*unit) {
		buffer_printf(&self->name, " [%s]", unit);
	} else if (event_is_clock(&event->attr)) {
		self->measure.unit = CHUNK_UNIT_NANOSECONDS;
	}
	self->measure.name = buffer_text(&self->name);
	return !self->name.failed;
}

/* The kernel shares too few hardware counters among the events by turns. */
void event_measure_fill(const struct event_measure *self, uint64_t count, uint64_t enabled_ns,
			uint64_t missed_ns, struct entry *entry)
{
	long double value = (long double)count * self->factor;

	entry->flags = missed_ns ? CHUNK_READING_SCALED : 0;
	if (missed_ns && missed_ns < enabled_ns)
		value = value * enabled_ns / (enabled_ns - missed_ns);
	else if (missed_ns && count == 0)
		entry->flags = CHUNK_READING_MISSING;
	entry->value = (uint64_t)MIN(value + 0.5L, (long double)INT64_MAX);
}

void event_measure_free(struct event_measure *self)
{
	buffer_free(&self->name);
}
