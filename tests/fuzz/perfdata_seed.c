#include "perfdata_seed.h"

#include <sys/mman.h>

#include "perfdata/describe.h"
#include "perfdata/dump_feature.h"
#include "perfdata/synthesis.h"
#include "tracepoints/formats.h"
#include "unwind/arch.h"

#define COMMON                                                                          \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CGROUP)
#define CODE UINT64_C(0x7f0000400000)
#define STACK UINT64_C(0x7ffc00000000)
#define KERNEL UINT64_C(0xffffffff81000000)
#define STAMP(tid, time) (&(struct stamp){ COMMON, CLOCK, SECOND + (time), 100, tid })
#define PUT_WORDS(records, ...) \
	buffer_put(records, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

/* The ids of the events, and of the tracepoints among them. */
enum {
	CLOCK = 1,
	WAKEUP,
	SWITCH
};

static const struct hc_mmap program = { .start = CODE,
					.size = 4096,
					.build_id = (const uint8_t *)"\xc0\xff\xee",
					.build_id_size = 3,
					.path = "/bin/app",
					.executable = true };

static void put_sample(struct buffer *records, uint64_t id, uint64_t time)
{
	size_t start = synthesis_begin(records, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL);

	PUT_WORDS(records, id, KERNEL + 16, UINT64_C(101) << 32 | 100, SECOND + time, 0, 1000);
	if (id == CLOCK)
		PUT_WORDS(records, 2, 1000, CLOCK, 0, WAKEUP);
	PUT_WORDS(records, 5, PERF_CONTEXT_KERNEL, KERNEL + 16, PERF_CONTEXT_USER, CODE + 16,
		  CODE + 8200);
	if (id == CLOCK) {
		buffer_put_u64(records, PERF_SAMPLE_REGS_ABI_64);
		for (int i = 0; i < __builtin_popcountll(arch.sampled_registers); i++)
			buffer_put_u64(records, i % 2 ? STACK : CODE + 16);
		PUT_WORDS(records, 16, CODE + 17, CODE + 33, 16);
	} else {
		PUT_WORDS(records, UINT64_C(100) << 32 | 20, UINT64_C(0x4000c) << 32 | 1, 0x707061);
	}
	buffer_put_u64(records, 7);
	synthesis_end(records, start);
}

/* A record of the kernel's that synthesis.h has no function for. */
static void put_other(struct buffer *records, uint32_t type, uint64_t first, uint64_t second,
		      uint64_t third)
{
	size_t start = synthesis_begin(records, type, 0);

	PUT_WORDS(records, first, second, third, UINT64_C(100) << 32 | 100, SECOND + 5, 0, CLOCK);
	synthesis_end(records, start);
}

static void put_records(struct buffer *records)
{
	struct hc_mmap kernel = { KERNEL, 4096, KERNEL, .path = "[kernel.kallsyms]_text" };
	struct hc_mmap module = { KERNEL + 8192, 4096, .path = "[ext4]" };
	struct hc_mmap library = { CODE + 8192, 4096, 0, 1, 2, .path = "/lib/c.so" };

	synthesise_kernel_mmap(records, STAMP(0, -SECOND), &kernel);
	synthesise_kernel_mmap(records, STAMP(0, -SECOND), &module);
	synthesise_cgroup(records, STAMP(100, 1), 7, "/a");
	synthesise_comm(records, STAMP(100, 2), "worker", true);
	synthesise_mmap(records, STAMP(100, 3), &program);
	synthesise_mmap(records, STAMP(100, 3), &library);
	synthesise_fork(records, STAMP(101, 4), (struct hc_parent){ 100, 100 });
	put_other(records, PERF_RECORD_KSYMBOL, KERNEL + 4096, UINT64_C(1) << 32 | 64, 'b');
	put_other(records, PERF_RECORD_THROTTLE, SECOND + 5, CLOCK, CLOCK);
	for (uint64_t id = CLOCK; id <= SWITCH; id++)
		put_sample(records, id, id * MILLISECOND);
	synthesise_round(records);
	synthesise_loss(records, STAMP(101, SECOND), 3);
	synthesise_exit(records, STAMP(101, SECOND), (struct hc_parent){ 100, 100 });
}

/* The stand-in for the sandbox gives this back as it is, so it is what formats_parse() makes. */
static void put_formats(struct buffer *body)
{
	static const struct field_format fields[] = {
		{ WAKEUP, "pid", 0, 4, SHAPE_SIGNED, .is_task = true },
		{ WAKEUP, "comm", 8, 4, SHAPE_TEXT, .place = PLACE_DYNAMIC },
		{ SWITCH, "prev_pid", 4, 4, SHAPE_SIGNED, .place = PLACE_FIXED },
		{ SWITCH, "next_pid", 0, 4, SHAPE_SIGNED, .is_task = true },
		{ SWITCH, "prev_state", 4, 4, .wording = WORDING_TASK_STATE, .label_count = 1,
		  .label_mask = 0xff },
	};

	buffer_put(body, fields, sizeof(fields));
	buffer_put(body, &(struct field_label){ 1, "S" }, sizeof(struct field_label));
}

static void put_dump_feature(struct buffer *body)
{
	struct dump_feature feature = { 0 };

	dump_feature_keep(&feature, &(struct location){ "[kernel]", "", "schedule", .offset = 16 },
			  true);
	dump_feature_keep(
		&feature,
		&(struct location){ program.path, "c0ffee", "main", 16, .rule = &arch.at_entry },
		false);
	dump_feature_add_loss(&feature, LOSS_LATE_NAMES, 1, SECOND, SECOND + 1);
	dump_feature_encode(&feature, body);
	dump_feature_free(&feature);
}

static void put_features(struct perfdata_writer *writer)
{
	describe_string(perfdata_writer_feature(writer, FEATURE_HOSTNAME), "host");
	describe_clock(writer, CLOCK_MONOTONIC, SECOND, FUZZ_NOW);
	describe_build_id(perfdata_writer_feature(writer, FEATURE_BUILD_ID), &program, false);
	put_formats(perfdata_writer_feature(writer, FEATURE_TRACING_DATA));
	put_dump_feature(perfdata_writer_feature(writer, FEATURE_HINDCAST));
}

void perfdata_seed(bool pipe, bool compressed, struct buffer *file)
{
	static const char *const names[] = { "cpu-clock", "sched:sched_wakeup",
					     "sched:sched_switch" };
	static const uint64_t ids[] = { CLOCK, WAKEUP, SWITCH };
	struct perf_event_attr attrs[LENGTH(ids)];
	struct perfdata_output_event events[LENGTH(ids)];
	AUTO_CLOSE int descriptor = memfd_create("seed", MFD_CLOEXEC);
	AUTO_BUFFER struct buffer records = { 0 };

	for (size_t i = 0; i < LENGTH(ids); i++) {
		attrs[i] = (struct perf_event_attr){
			.type = i ? PERF_TYPE_TRACEPOINT : PERF_TYPE_SOFTWARE,
			.size = sizeof(*attrs),
			.config = i ? ids[i] : PERF_COUNT_SW_CPU_CLOCK,
			.sample_period = 1000,
			.sample_type = COMMON | (i ? PERF_SAMPLE_RAW
						   : PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER |
								 PERF_SAMPLE_STACK_USER),
			.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID,
			.sample_regs_user = i ? 0 : arch.sampled_registers,
			.sample_id_all = 1,
			.build_id = 1,
		};
		events[i] = (struct perfdata_output_event){ &attrs[i], names[i], &ids[i], 1, 0 };
	}

	struct perfdata_output output = {
		descriptor, "seed", pipe, compressed, events, LENGTH(ids)
	};
	struct perfdata_writer *writer = perfdata_writer_new(&output, NULL);

	require(writer);
	put_features(writer);
	put_records(&records);
	require(perfdata_write(writer, &records, NULL) == 0);
	require(perfdata_writer_finish(writer, NULL) == 0);
	perfdata_writer_free(writer);
	require(lseek(descriptor, 0, SEEK_SET) == 0);
	require(file_read_rest(descriptor, "seed", MIB, file, NULL) == 0);
}
