#include <sys/sysmacros.h>

#include "base/buffer.h"
#include "capture/decode.h"
#include "unit.h"

enum {
	ID = 101,
	ADDRESS,
	PID,
	TID,
	TIME,
	CPU,
	PERIOD,
	CGROUP,
	FRAME,
	PAYLOAD,
	REGISTER,
	STACK,
	NOISE
};

#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))

/* A record being written as perf_event_open(2) lays it out. */
struct draft {
	struct perf_event_attr attr;
	struct buffer bytes;
	size_t needed; /* how many of the bytes the decoder must look at */
	uint64_t frames, payload_words, stack_words;
	bool has_registers;
};

static void put(struct draft *draft, uint64_t word, uint64_t count)
{
	while (count--)
		buffer_put_u64(&draft->bytes, word);
}

static bool has(const struct draft *draft, uint64_t field)
{
	return draft->attr.sample_type & field;
}

static void put_field(struct draft *draft, uint64_t field, uint64_t word)
{
	put(draft, word, has(draft, field));
}

static void put_origin(struct draft *draft, bool in_sample)
{
	put_field(draft, PERF_SAMPLE_TID, PAIR(PID, TID));
	put_field(draft, PERF_SAMPLE_TIME, TIME);
	put_field(draft, in_sample ? PERF_SAMPLE_ADDR : 0, NOISE);
	put_field(draft, PERF_SAMPLE_ID, ID);
	put_field(draft, PERF_SAMPLE_STREAM_ID, NOISE);
	put_field(draft, PERF_SAMPLE_CPU, CPU);
}

static void put_counts(struct draft *draft, uint64_t members)
{
	uint64_t format = draft->attr.read_format;
	uint64_t times = !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
			 !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	uint64_t each = 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);

	if (format & PERF_FORMAT_GROUP)
		put(draft, members, 1);
	put(draft, NOISE, times + each * (format & PERF_FORMAT_GROUP ? members : 1));
}

static void put_lists(struct draft *draft, uint64_t *seed)
{
	if (has(draft, PERF_SAMPLE_READ))
		put_counts(draft, 1 + random_below(seed, 3));
	if (has(draft, PERF_SAMPLE_CALLCHAIN)) {
		put(draft, draft->frames = random_below(seed, 5), 1);
		put(draft, FRAME, draft->frames);
	}
	if (has(draft, PERF_SAMPLE_RAW)) {
		draft->payload_words = 1 + random_below(seed, 4);
		put(draft, PAIR(8 * draft->payload_words - 4, PAYLOAD), 1);
		put(draft, NOISE, draft->payload_words - 1);
	}
	if (has(draft, PERF_SAMPLE_BRANCH_STACK)) {
		uint64_t branches = random_below(seed, 3);

		put(draft, branches, 1);
		put(draft, NOISE, 3 * branches + !!draft->attr.branch_sample_type);
	}
	if (has(draft, PERF_SAMPLE_REGS_USER)) {
		put(draft, draft->has_registers = random_below(seed, 2), 1);
		put(draft, REGISTER, draft->has_registers ? 3 : 0);
	}
	if (has(draft, PERF_SAMPLE_STACK_USER)) {
		draft->stack_words = random_below(seed, 4);
		put(draft, draft->stack_words ? 8 * draft->stack_words + 8 : 0, 1);
		put(draft, STACK, draft->stack_words);
		put(draft, NOISE, !!draft->stack_words);
		put(draft, 8 * draft->stack_words, !!draft->stack_words);
	}
}

static void put_sample(struct draft *draft, uint64_t *seed)
{
	put_field(draft, PERF_SAMPLE_IDENTIFIER, ID);
	put_field(draft, PERF_SAMPLE_IP, ADDRESS);
	put_origin(draft, true);
	put_field(draft, PERF_SAMPLE_PERIOD, PERIOD);
	put_lists(draft, seed);
	draft->needed = draft->bytes.size;
	put_field(draft, PERF_SAMPLE_WEIGHT_TYPE, NOISE);
	put_field(draft, PERF_SAMPLE_DATA_SRC, NOISE);
	put_field(draft, PERF_SAMPLE_TRANSACTION, NOISE);
	if (has(draft, PERF_SAMPLE_REGS_INTR))
		put(draft, PERF_SAMPLE_REGS_ABI_64, 1 + 2);
	put_field(draft, PERF_SAMPLE_PHYS_ADDR, NOISE);
	put_field(draft, PERF_SAMPLE_CGROUP, CGROUP);
	if (has(draft, PERF_SAMPLE_CGROUP))
		draft->needed = draft->bytes.size;
	put_field(draft, PERF_SAMPLE_DATA_PAGE_SIZE, NOISE);
	put_field(draft, PERF_SAMPLE_CODE_PAGE_SIZE, NOISE);
	put_field(draft, PERF_SAMPLE_AUX, 0);
}

static struct draft begin(uint64_t *seed)
{
	struct draft draft = { .attr = {
				       .sample_type = random_below(seed, PERF_SAMPLE_WEIGHT_STRUCT),
				       .read_format = random_below(seed, 2 * PERF_FORMAT_LOST),
				       .branch_sample_type =
					       random_below(seed, 2) * PERF_SAMPLE_BRANCH_HW_INDEX,
				       .sample_regs_user = 0x103,
				       .sample_regs_intr = 0x30,
				       .sample_period = 7,
				       .sample_id_all = 1,
			       } };

	put(&draft, 0, 1);
	return draft;
}

/* Allocated to the byte, so that ASan sees a read past its end. */
static struct perf_event_header *finish(const struct draft *draft, uint32_t type, size_t size)
{
	struct perf_event_header *header = malloc(size);

	memcpy(header, draft->bytes.data, size);
	*header = (struct perf_event_header){ type, 0, size };
	return header;
}

static void assert_origin(const struct draft *draft, const struct hc_record *record)
{
	assert_int_equal(record->time, has(draft, PERF_SAMPLE_TIME) ? TIME : 0);
	assert_int_equal(record_time(&draft->attr, record->header), record->time);
	assert_int_equal(record->cpu, has(draft, PERF_SAMPLE_CPU) ? CPU : -1);
	assert_int_equal(record_id(&draft->attr, record->header),
			 has(draft, PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER) ? ID : 0);
}

static void assert_sample(const struct draft *draft, const struct hc_sample *sample)
{
	assert_int_equal(sample->address, has(draft, PERF_SAMPLE_IP) ? ADDRESS : 0);
	assert_int_equal(sample->period, has(draft, PERF_SAMPLE_PERIOD) ? PERIOD : 7);
	assert_int_equal(sample->cgroup_id, has(draft, PERF_SAMPLE_CGROUP) ? CGROUP : 0);
	assert_int_equal(sample->callchain_length, draft->frames);
	assert_int_equal((sample->payload_size + 4) / 8, draft->payload_words);
	assert_int_equal(sample->stack_size, 8 * draft->stack_words);
	assert_int_equal(sample->register_mask, draft->has_registers ? 0x103 : 0);
	assert_true(!draft->frames || sample->callchain[draft->frames - 1] == FRAME);
	assert_true(!draft->payload_words || *(const uint32_t *)sample->payload == PAYLOAD);
	assert_true(!draft->has_registers || sample->registers[2] == REGISTER);
	assert_true(!draft->stack_words || *(const uint64_t *)sample->stack == STACK);
}

static void samples_of_any_layout_decode_and_cut_ones_do_not(UNUSED void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 3000; round++) {
		struct draft draft = begin(&seed);
		struct hc_record record;

		put_sample(&draft, &seed);
		for (size_t size = 8; size <= draft.bytes.size; size += 8) {
			AUTO_FREE struct perf_event_header *header =
				finish(&draft, PERF_RECORD_SAMPLE, size);

			assert_int_equal(record_decode(&draft.attr, header, &record),
					 size >= draft.needed);
			if (size < draft.needed)
				continue;
			assert_int_equal(record.kind, HC_RECORD_SAMPLE);
			assert_int_equal(record.tid, has(&draft, PERF_SAMPLE_TID) ? TID : -1);
			assert_origin(&draft, &record);
			assert_sample(&draft, &record.sample);
		}
		buffer_free(&draft.bytes);
	}
}

#define NAME UINT64_C(0x00636261) /* "abc" */

static void assert_body(const struct hc_record *record)
{
	if (record->kind == HC_RECORD_CGROUP) {
		assert_int_equal(record->cgroup.id, CGROUP);
		assert_string_equal(record->cgroup.path, "abc");
		return;
	}
	assert_int_equal(record->pid, 1);
	assert_int_equal(record->tid, 2);
	if (record->kind == HC_RECORD_COMM) {
		assert_string_equal(record->comm.name, "abc");
	} else if (record->kind == HC_RECORD_MMAP) {
		assert_int_equal(record->mmap.start, 3);
		assert_int_equal(record->mmap.size, 4);
		assert_int_equal(record->mmap.offset, 5);
		assert_int_equal(record->mmap.device, makedev(6, 7));
		assert_int_equal(record->mmap.inode, 8);
		assert_string_equal(record->mmap.path, "abc");
	} else {
		assert_int_equal(record->parent.pid, 3);
		assert_int_equal(record->parent.tid, 4);
	}
}

static void other_records_decode_before_any_trailer(UNUSED void **state)
{
	static const struct {
		uint32_t type;
		enum hc_record_kind kind;
		uint64_t words[10];
	} bodies[] = {
		{ PERF_RECORD_COMM, HC_RECORD_COMM, { PAIR(1, 2), NAME } },
		{ PERF_RECORD_FORK, HC_RECORD_FORK, { PAIR(1, 3), PAIR(2, 4), TIME } },
		{ PERF_RECORD_EXIT, HC_RECORD_EXIT, { PAIR(1, 3), PAIR(2, 4), TIME } },
		{ PERF_RECORD_CGROUP, HC_RECORD_CGROUP, { CGROUP, NAME } },
		{ PERF_RECORD_MMAP2,
		  HC_RECORD_MMAP,
		  { PAIR(1, 2), 3, 4, 5, PAIR(6, 7), 8, 9, 5, NAME } },
	};
	uint64_t seed = 2;

	for (size_t round = 0; round < 1000; round++) {
		__typeof__(*bodies) *body = &bodies[round % LENGTH(bodies)];
		struct draft draft = begin(&seed);
		struct hc_record record;

		for (const uint64_t *word = body->words; *word; word++)
			put(&draft, *word, 1);
		put_origin(&draft, false);
		put_field(&draft, PERF_SAMPLE_IDENTIFIER, ID);

		AUTO_FREE struct perf_event_header *header =
			finish(&draft, body->type, draft.bytes.size);

		assert_true(record_decode(&draft.attr, header, &record));
		assert_int_equal(record.kind, body->kind);
		assert_origin(&draft, &record);
		assert_body(&record);
		buffer_free(&draft.bytes);
	}
}

static void assert_inside(const struct perf_event_header *header, const void *part, size_t size)
{
	if (size)
		assert_in_range((const char *)part - (const char *)header, 8, header->size - size);
	assert_true(size < header->size);
}

static void garbage_is_refused_or_stays_inside_its_record(UNUSED void **state)
{
	uint64_t seed = 3;

	for (int round = 0; round < 30000; round++) {
		struct draft draft = begin(&seed);
		struct hc_record record;

		for (uint64_t words = random_below(&seed, 40); words > 0; words--)
			put(&draft, random_below(&seed, 12) ? random_below(&seed, 9) : -words, 1);

		AUTO_FREE struct perf_event_header *header =
			finish(&draft, round % 2 ? PERF_RECORD_SAMPLE : random_below(&seed, 22),
			       draft.bytes.size);

		buffer_free(&draft.bytes);
		record_time(&draft.attr, header);
		record_id(&draft.attr, header);
		if (!record_decode(&draft.attr, header, &record))
			continue;
		if (record.kind == HC_RECORD_SAMPLE) {
			assert_inside(header, record.sample.callchain,
				      8 * record.sample.callchain_length);
			assert_inside(header, record.sample.payload, record.sample.payload_size);
			assert_inside(header, record.sample.stack, record.sample.stack_size);
		}
		if (record.kind == HC_RECORD_MMAP)
			assert_inside(header, record.mmap.path, strlen(record.mmap.path) + 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_of_any_layout_decode_and_cut_ones_do_not),
		cmocka_unit_test(other_records_decode_before_any_trailer),
		cmocka_unit_test(garbage_is_refused_or_stays_inside_its_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
