/* What the file form keeps around its records: the header, the events and the features. */
#include "perfdata/read.h"

#define MAX_ATTR_ENTRY_SIZE (4 * KIB)

struct input {
	struct perfdata *data;
	int file;
	uint64_t size;
};

static bool holds(const struct input *input, struct perfdata_section section)
{
	return section.offset <= input->size && section.size <= input->size - section.offset;
}

static int bad_header(const struct input *input, struct hc_error *error)
{
	return error_set(error, EBADMSG, "%s is cut short or damaged before its first record",
			 input->data->name);
}

/* An entry is an attr, of whatever size its writer knew, and then where its ids lie. */
static int read_event(const struct input *input, struct reader entry, struct hc_error *error)
{
	struct reader attr = reader_part(&entry, entry.left - sizeof(struct perfdata_section));
	struct perfdata_section place;

	reader_copy(&entry, &place, sizeof(place));
	if (!holds(input, place) || place.size > READ_MAX_IDS * sizeof(uint64_t))
		return bad_header(input, error);

	AUTO_FREE void *ids = malloc(place.size + 1);

	if (!ids)
		return error_memory(error);
	if (read_exactly(input->data, input->file, place.offset, ids, place.size, error) < 0)
		return -1;
	return read_add_event(input->data, attr, reader_make(ids, place.size), error);
}

static int read_events(const struct input *input, const struct perfdata_header *header,
		       struct hc_error *error)
{
	uint64_t size = header->attr_entry_size;
	char entry[MAX_ATTR_ENTRY_SIZE];

	if (size < PERF_ATTR_SIZE_VER0 + sizeof(struct perfdata_section) || size > sizeof(entry) ||
	    !holds(input, header->attrs))
		return bad_header(input, error);
	for (uint64_t i = 0; i < header->attrs.size / size; i++)
		if (read_exactly(input->data, input->file, header->attrs.offset + i * size, entry,
				 size, error) < 0 ||
		    read_event(input, reader_make(entry, size), error) < 0)
			return -1;
	return 0;
}

/* `entry` is the place in the file that says where the feature's body is. */
static int read_feature(const struct input *input, unsigned feature, struct perfdata_section entry,
			struct hc_error *error)
{
	struct perfdata_section body = entry;

	if (holds(input, entry) &&
	    read_exactly(input->data, input->file, entry.offset, &body, sizeof(body), error) < 0)
		return -1;
	if (!holds(input, body)) {
		input->data->summary.damage = "is cut short after its records";
		return 0;
	}

	void *bytes = read_extend_feature(input->data, feature, body.size, error);

	return bytes ? read_exactly(input->data, input->file, body.offset, bytes, body.size, error)
		     : -1;
}

static int read_features(const struct input *input, const struct perfdata_header *header,
			 struct hc_error *error)
{
	struct perfdata_section entry = { header->data.offset + header->data.size, sizeof(entry) };

	for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
		if (!(header->features[feature / 64] >> feature % 64 & 1))
			continue;
		if (read_feature(input, feature, entry, error) < 0)
			return -1;
		entry.offset += sizeof(entry);
	}
	return 0;
}

int read_header(struct perfdata *data, int file, uint64_t file_size,
		struct perfdata_section *records, struct hc_error *error)
{
	struct input input = { data, file, file_size };
	struct perfdata_header header;

	if (file_size < sizeof(header))
		return bad_header(&input, error);
	if (read_exactly(data, file, 0, &header, sizeof(header), error) < 0)
		return -1;
	if (header.size < sizeof(header) || header.data.offset < sizeof(header) ||
	    header.data.offset > file_size)
		return bad_header(&input, error);
	if (read_events(&input, &header, error) < 0)
		return -1;
	*records = header.data;
	if (records->size && holds(&input, *records))
		return read_features(&input, &header, error);

	/* A writer learns the size last, and the features that the header promises come after. */
	data->summary.damage = records->size ? "is cut short" : "is unfinished";
	records->size = file_size - records->offset;
	return 0;
}
