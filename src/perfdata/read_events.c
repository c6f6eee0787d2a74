/* A file's events: their names, and which of them a record belongs to. */
#include <inttypes.h>
#include <stdio.h>

#include "capture/decode.h"
#include "perfdata/read.h"
#include "perfdata/reader.h"

/* Stands until the file gives the real name, which an unfinished one never does. */
static struct short_text guess_name(const struct perf_event_attr *attr)
{
	const char *known = event_standard_name(attr);
	struct short_text name;

	if (known)
		snprintf(name.text, sizeof(name.text), "%s", known);
	else if (attr->type == PERF_TYPE_TRACEPOINT)
		snprintf(name.text, sizeof(name.text), "tracepoint-%llu", attr->config);
	else
		snprintf(name.text, sizeof(name.text), "%" PRIu32 "/config=%#llx/", attr->type,
			 attr->config);
	return name;
}

int read_add_event(struct perfdata *data, struct reader attr, struct reader ids,
		   struct hc_error *error)
{
	struct perf_event_attr known = { 0 };

	if (data->events.count == READ_MAX_EVENTS ||
	    (data->id_count += ids.left / sizeof(uint64_t)) > READ_MAX_IDS)
		return error_set(error, E2BIG, "%s has more than %d events, or %d ids of events",
				 data->name, READ_MAX_EVENTS, READ_MAX_IDS);
	/* The struct only ever grows, and what a newer one adds comes after all that we decode. */
	reader_copy(&attr, &known, MIN(attr.left, sizeof(known)));
	known.size = sizeof(known);

	struct hc_event *event = event_new(&known, guess_name(&known).text, error);

	if (!event)
		return -1;
	if (!array_append(&data->events, event)) {
		event_unref(event);
		return error_memory(error);
	}
	while (ids.left >= sizeof(uint64_t))
		if (!map_put(&data->events_by_id, reader_u64(&ids), event))
			return error_memory(error);
	return 0;
}

static int rename_event(struct hc_event *event, const char *name, struct hc_error *error)
{
	return event && *name ? event_rename(event, error, "%.1024s", name) : 0;
}

int read_update_event(struct perfdata *data, struct reader body, struct hc_error *error)
{
	if (reader_u64(&body) != UPDATE_NAME)
		return 0;

	struct hc_event *event = map_get(&data->events_by_id, reader_u64(&body));

	return rename_event(event, reader_string(&body), error);
}

/* The feature repeats the events in their order, each with its name. */
static int read_names(struct perfdata *data, struct hc_error *error)
{
	struct reader body = perfdata_feature(data, FEATURE_EVENT_DESC);
	uint32_t count = reader_u32(&body);
	uint32_t attr_size = reader_u32(&body);

	for (size_t i = 0; i < MIN(count, data->events.count); i++) {
		reader_bytes(&body, attr_size);

		uint32_t id_count = reader_u32(&body);
		struct reader name = reader_part(&body, reader_u32(&body));
		struct reader ids = reader_part(&body, (uint64_t)id_count * sizeof(uint64_t));
		struct hc_event *by_id = map_get(&data->events_by_id, reader_u64(&ids));

		if (rename_event(by_id ?: data->events.items[i], reader_string(&name), error) < 0)
			return -1;
	}
	return 0;
}

int read_finish_events(struct perfdata *data, struct hc_error *error)
{
	bool build_ids = false;

	if (data->events.count == 0)
		return error_set(error, EBADMSG, "%s ends before it describes any event",
				 data->name);
	/* Mappings that perf made up count as the first event's, whichever asked for build ids. */
	array_for_each(event, &data->events)
		build_ids |= (*event)->attr.build_id;
	data->events.items[0]->attr.build_id = build_ids;
	return read_names(data, error);
}

const struct hc_event *const *perfdata_events(const struct perfdata *data, size_t *count)
{
	*count = data->events.count;
	return (const struct hc_event *const *)data->events.items;
}

const struct hc_event *perfdata_event_with_id(const struct perfdata *data, uint64_t id)
{
	return map_get(&data->events_by_id, id);
}

bool perfdata_begins_late(const struct perfdata *data)
{
	static const char rotation[] = "--switch-output";
	struct reader command = perfdata_feature(data, FEATURE_COMMAND_LINE);

	array_for_each(event, &data->events)
		if ((*event)->attr.write_backward)
			return true;
	return command.left && memmem(command.next, command.left, rotation, strlen(rotation));
}

static const struct hc_event *find_event(const struct perfdata *data,
					 const struct perf_event_header *header)
{
	if (data->events.count <= 1)
		return data->events.count ? data->events.items[0] : NULL;

	const struct hc_event *first = data->events.items[0];
	uint64_t id = record_id(&first->attr, header);
	const struct hc_event *event = id ? map_get(&data->events_by_id, id) : first;

	return event || header->type == PERF_RECORD_SAMPLE ? event : first;
}

const struct hc_event *read_place_record(const struct perfdata *data,
					 const struct perf_event_header *header, uint64_t *time)
{
	const struct hc_event *event = find_event(data, header);

	if (!event)
		return NULL;

	bool stamped = (event->attr.sample_type & PERF_SAMPLE_TIME) &&
		       (header->type == PERF_RECORD_SAMPLE || event->attr.sample_id_all);
	uint64_t own = stamped ? record_time(&event->attr, header) : *time + 1;

	/* perf takes a time of all ones for none. */
	if (own == UINT64_MAX)
		own = 0;
	if (own > READ_MAX_TIME)
		return NULL;
	*time = own;
	return event;
}
