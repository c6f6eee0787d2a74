#include "capture/decode.h"

#include <sys/sysmacros.h>

#include "base/macros.h"
#include "base/reader.h"

/* The one-word fields that open a sample, and those that close any other record. */
#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define BEFORE_ID (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define BEFORE_COUNTS \
	(BEFORE_ID | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)
#define FROM_ID (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define TRAILER (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | FROM_ID)

_Static_assert(offsetof(struct hc_record, sample) + sizeof(struct hc_sample) ==
		       sizeof(struct hc_record),
	       "clearing a record's sample clears its whole union");

enum {
	BUILD_ID_ROOM = 20,
	BRANCH_WORDS = 3,
	BRANCH_HAS_COUNTERS = 1 << 19
};

/* Few are set, and without an instruction for it the builtin is a call. */
static inline uint64_t count_of(uint64_t type, uint64_t fields)
{
	uint64_t count = 0;

	for (uint64_t rest = type & fields; rest; rest &= rest - 1)
		count++;
	return count;
}

static uint64_t word_if(struct reader *reader, uint64_t present)
{
	return present ? reader_u64(reader) : 0;
}

static void skip_words(struct reader *reader, uint64_t count)
{
	reader_items(reader, count, sizeof(uint64_t));
}

static void read_ids(struct reader *reader, pid_t *pid, pid_t *tid)
{
	*pid = (pid_t)reader_u32(reader);
	*tid = (pid_t)reader_u32(reader);
}

/* The run from the thread to the CPU, which samples and trailers share. */
static inline void read_origin(struct reader *reader, uint64_t type, struct hc_record *record)
{
	if (type & PERF_SAMPLE_TID)
		read_ids(reader, &record->pid, &record->tid);
	record->time = word_if(reader, type & PERF_SAMPLE_TIME);
	skip_words(reader,
		   count_of(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	if (type & PERF_SAMPLE_CPU) {
		record->cpu = (int)reader_u32(reader);
		reader_u32(reader);
	}
}

#define COUNT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* The times of a group come before its members. Those of a lone event follow its value. */
static struct reader take_counts(struct reader *reader, uint64_t format)
{
	uint64_t words = 1 + count_of(format, PERF_FORMAT_ID | PERF_FORMAT_LOST);

	if (!(format & PERF_FORMAT_GROUP))
		return reader_part(reader, 8 * (words + count_of(format, COUNT_TIMES)));

	uint64_t members = reader_u64(reader);

	skip_words(reader, count_of(format, COUNT_TIMES));
	return reader_part(reader, MIN(members, UINT16_MAX) * 8 * words);
}

static void skip_branches(struct reader *reader, uint64_t type)
{
	uint64_t branches = reader_u64(reader);

	word_if(reader, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	reader_items(reader, branches, 8 * (BRANCH_WORDS + count_of(type, BRANCH_HAS_COUNTERS)));
}

static void read_user_state(struct reader *reader, const struct perf_event_attr *attr,
			    struct hc_sample *sample)
{
	sample->register_abi = word_if(reader, attr->sample_type & PERF_SAMPLE_REGS_USER);
	if (sample->register_abi) {
		sample->register_mask = attr->sample_regs_user;
		sample->registers =
			reader_items(reader, count_of(attr->sample_regs_user, UINT64_MAX), 8);
	}

	uint64_t room = word_if(reader, attr->sample_type & PERF_SAMPLE_STACK_USER);

	if (room) {
		sample->stack = reader_bytes(reader, room);

		uint64_t used = reader_u64(reader);

		sample->stack_size = MIN(used, room);
	}
}

static void read_sample(struct reader *reader, const struct perf_event_attr *attr,
			struct hc_record *record)
{
	struct hc_sample *sample = &record->sample;
	uint64_t type = attr->sample_type;

	record->kind = HC_RECORD_SAMPLE;
	word_if(reader, type & PERF_SAMPLE_IDENTIFIER);
	sample->address = word_if(reader, type & PERF_SAMPLE_IP);
	read_origin(reader, type, record);
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = reader_u64(reader);
	else if (!attr->freq)
		sample->period = attr->sample_period;
	if (type & PERF_SAMPLE_READ)
		take_counts(reader, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample->callchain_length = reader_u64(reader);
		sample->callchain = reader_items(reader, sample->callchain_length, 8);
	}
	if (type & PERF_SAMPLE_RAW) {
		sample->payload_size = reader_u32(reader);
		sample->payload = reader_bytes(reader, sample->payload_size);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(reader, attr->branch_sample_type);
	read_user_state(reader, attr, sample);
	if ((uintptr_t)sample->registers % 8)
		reader_fail(reader);
	if (!(type & PERF_SAMPLE_CGROUP))
		return;
	skip_words(reader, count_of(type, PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC |
						  PERF_SAMPLE_TRANSACTION));
	if (word_if(reader, type & PERF_SAMPLE_REGS_INTR))
		skip_words(reader, count_of(attr->sample_regs_intr, UINT64_MAX));
	word_if(reader, type & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup_id = reader_u64(reader);
}

static void read_file_identity(struct reader *reader, bool is_build_id, struct hc_mmap *mmap)
{
	if (is_build_id) {
		uint8_t size = reader_u8(reader);

		reader_bytes(reader, 3);
		mmap->build_id_size = MIN(size, BUILD_ID_ROOM);
		mmap->build_id = reader_bytes(reader, BUILD_ID_ROOM);
		return;
	}

	uint32_t major_number = reader_u32(reader);

	mmap->device = makedev(major_number, reader_u32(reader));
	mmap->inode = reader_u64(reader);
	mmap->generation = reader_u64(reader);
}

static void read_mmap(struct reader *reader, const struct perf_event_attr *attr,
		      struct hc_record *record)
{
	struct hc_mmap *mmap = &record->mmap;
	uint16_t misc = record->header->misc;

	record->kind = HC_RECORD_MMAP;
	read_ids(reader, &record->pid, &record->tid);
	mmap->start = reader_u64(reader);
	mmap->size = reader_u64(reader);
	mmap->offset = reader_u64(reader);
	mmap->executable = !(misc & PERF_RECORD_MISC_MMAP_DATA);
	if (record->header->type == PERF_RECORD_MMAP2) {
		/* The kernel can leave this bit set after serving another tool that wants it. */
		read_file_identity(reader,
				   attr->build_id && (misc & PERF_RECORD_MISC_MMAP_BUILD_ID), mmap);
		reader_u64(reader); /* protection and flags */
	}
	mmap->path = reader_string(reader);
}

static void read_task(struct reader *reader, struct hc_record *record)
{
	record->kind = record->header->type == PERF_RECORD_FORK ? HC_RECORD_FORK : HC_RECORD_EXIT;
	read_ids(reader, &record->pid, &record->parent.pid);
	read_ids(reader, &record->tid, &record->parent.tid);
}

static void set_loss(struct hc_record *record, enum hc_loss_cause cause, uint64_t count)
{
	record->kind = HC_RECORD_LOSS;
	record->loss = (struct hc_loss){ cause, count, record->time };
}

static void read_other(struct reader *reader, const struct perf_event_attr *attr,
		       struct hc_record *record)
{
	switch (record->header->type) {
	case PERF_RECORD_COMM:
		record->kind = HC_RECORD_COMM;
		read_ids(reader, &record->pid, &record->tid);
		record->comm.name = reader_string(reader);
		record->comm.exec = record->header->misc & PERF_RECORD_MISC_COMM_EXEC;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		read_task(reader, record);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		read_mmap(reader, attr, record);
		break;
	case PERF_RECORD_CGROUP:
		record->kind = HC_RECORD_CGROUP;
		record->cgroup.id = reader_u64(reader);
		record->cgroup.path = reader_string(reader);
		break;
	case PERF_RECORD_LOST:
		skip_words(reader, 1);
		set_loss(record, HC_LOSS_RING_FULL, reader_u64(reader));
		break;
	case PERF_RECORD_LOST_SAMPLES:
		set_loss(record, HC_LOSS_HARDWARE, reader_u64(reader));
		break;
	case PERF_RECORD_UNTHROTTLE:
		set_loss(record, HC_LOSS_THROTTLED, 1);
		break;
	default:
		break;
	}
}

static bool decode_other(const struct perf_event_attr *attr, const struct perf_event_header *header,
			 struct hc_record *record)
{
	struct reader reader = reader_make(header, header->size);

	reader_bytes(&reader, sizeof(*header));

	uint64_t trailer = attr->sample_id_all ? attr->sample_type & TRAILER : 0;
	struct reader body = reader_part(&reader, reader.left - 8 * count_of(trailer, TRAILER));

	read_origin(&reader, trailer, record);
	read_other(&body, attr, record);
	return !body.failed;
}

/* All in one function, the reader stays in registers. */
__attribute__((flatten)) static bool decode_sample(const struct perf_event_attr *attr,
						   const struct perf_event_header *header,
						   struct hc_record *record)
{
	struct reader reader = reader_make(header, header->size);

	reader_bytes(&reader, sizeof(*header));
	read_sample(&reader, attr, record);
	return !reader.failed;
}

bool record_decode(const struct perf_event_attr *attr, const struct perf_event_header *header,
		   struct hc_record *record)
{
	/* Cleared whole, a record takes a `rep stos` that costs as much as all the decoding. */
	record->sample.address = record->sample.period = record->sample.cgroup_id = 0;
	memset(&record->sample.callchain, 0,
	       sizeof(record->sample) - offsetof(struct hc_sample, callchain));
	record->kind = HC_RECORD_OTHER;
	record->cpu = record->pid = record->tid = -1;
	record->time = 0;
	record->event = NULL;
	record->header = header;
	return header->type == PERF_RECORD_SAMPLE ? decode_sample(attr, header, record)
						  : decode_other(attr, header, record);
}

/* The word that follows a sample's `before` fields, or that another record's `after` begin with. */
static inline uint64_t word_of(const struct perf_event_attr *attr,
			       const struct perf_event_header *header, uint64_t before,
			       uint64_t after)
{
	struct reader reader = reader_make(header, header->size);

	if (header->type == PERF_RECORD_SAMPLE)
		skip_words(&reader, 1 + count_of(attr->sample_type, before));
	else if (attr->sample_id_all)
		reader_bytes(&reader, header->size - 8 * count_of(attr->sample_type, after));
	else
		return 0;
	return reader_u64(&reader);
}

uint64_t record_time(const struct perf_event_attr *attr, const struct perf_event_header *header)
{
	if (!(attr->sample_type & PERF_SAMPLE_TIME))
		return 0;
	return word_of(attr, header, BEFORE_TIME, PERF_SAMPLE_TIME | FROM_ID);
}

uint64_t record_id(const struct perf_event_attr *attr, const struct perf_event_header *header)
{
	if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
		return word_of(attr, header, 0, PERF_SAMPLE_IDENTIFIER);
	return attr->sample_type & PERF_SAMPLE_ID ? word_of(attr, header, BEFORE_ID, FROM_ID) : 0;
}

struct reader record_counts(const struct perf_event_attr *attr,
			    const struct perf_event_header *header)
{
	struct reader reader = reader_make(header, header->size);

	skip_words(&reader, 1 + count_of(attr->sample_type, BEFORE_COUNTS));
	return take_counts(&reader, attr->read_format);
}

bool record_next_count(const struct perf_event_attr *attr, struct reader *counts, uint64_t *id,
		       uint64_t *value)
{
	uint64_t format = attr->read_format;

	*value = reader_u64(counts);
	skip_words(counts, format & PERF_FORMAT_GROUP ? 0 : count_of(format, COUNT_TIMES));
	*id = word_if(counts, format & PERF_FORMAT_ID);
	word_if(counts, format & PERF_FORMAT_LOST);
	return !counts->failed;
}
