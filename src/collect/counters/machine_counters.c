#include "collect/counters/machine_counters.h"

#include "collect/counters/attribution.h"

/* As read() gives it. */
struct reading {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* The kernel moves one to another CPU when its own goes offline, so none is opened again. */
struct machine_counter {
	const struct event_measure *measure;
	descriptor_list descriptors;
	struct reading last;
	struct series series;
};

static int open_all(struct machine_counter *counter, const struct hc_event *event,
		    const cpu_list *cpus, struct hc_error *error)
{
	struct perf_event_attr attr = attribution_counting(event);

	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	array_for_each(cpu, cpus)
		if (attribution_open_counter(&counter->descriptors, event, &attr, *cpu, -1,
					     error) == -1)
			return -1;
	return counter->descriptors.count > 0;
}

int machine_counters_add(struct machine_counters *counters, const struct hc_event *event,
			 const struct event_measure *measure, struct hc_error *error)
{
	cpu_list cpus = { 0 };

	if (!array_append(&counters->list, (struct machine_counter){ .measure = measure }))
		return error_memory(error);

	int result = cpu_list_online(&cpus, error) < 0
			     ? -1
			     : open_all(array_last(&counters->list), event, &cpus, error);

	array_free(&cpus);
	return result;
}

static bool read_sum(const struct machine_counter *counter, struct reading *sum)
{
	array_for_each(descriptor, &counter->descriptors) {
		struct reading part;

		if (read(*descriptor, &part, sizeof(part)) != sizeof(part))
			return false;
		sum->value += part.value;
		sum->enabled_ns += part.enabled_ns;
		sum->running_ns += part.running_ns;
	}
	return counter->descriptors.count > 0;
}

void machine_counters_read(struct machine_counters *counters, const struct cgroup_node *root,
			   struct readings_writer *writer)
{
	array_for_each(counter, &counters->list) {
		struct entry entry = { &counter->measure->measure, root,
				       .flags = CHUNK_READING_MISSING };
		struct reading now = { 0 };

		if (read_sum(counter, &now)) {
			uint64_t enabled_ns = now.enabled_ns - counter->last.enabled_ns;
			uint64_t running_ns = now.running_ns - counter->last.running_ns;

			event_measure_fill(counter->measure, now.value - counter->last.value,
					   enabled_ns, enabled_ns - MIN(running_ns, enabled_ns),
					   &entry);
			counter->last = now;
		}
		readings_writer_put(writer, &counter->series, &entry);
	}
}

void machine_counters_free(struct machine_counters *counters)
{
	array_for_each(counter, &counters->list)
		descriptor_list_close(&counter->descriptors);
	array_free(&counters->list);
}
