/* Every table and column. tables.h says what they mean. */
#include "base/macros.h"
#include "chunk/schema.h"

/* A column's name is that of its member, unless a query could not use that. */
#define NAMED(type, member, text)                                               \
	text, offsetof(struct type, member), sizeof((struct type){ 0 }.member), \
		(__typeof__((struct type){ 0 }.member)) - 1 < 1
#define FIELD(type, member) NAMED(type, member, #member)

static const struct column head[] = {
	{ 1, FIELD(chunk, since), .unit = UNIT_TIME },
	{ 2, FIELD(chunk, until), .unit = UNIT_TIME },
	{ 3, FIELD(chunk, clock_offset), .unit = UNIT_NANOSECONDS },
	{ 4, FIELD(chunk, host), .refers_to = TABLE_STRINGS },
	{ 5, FIELD(chunk, boot_id), .refers_to = TABLE_STRINGS },
	{ 6, FIELD(chunk, scope), .refers_to = TABLE_STRINGS },
	{ 7, FIELD(chunk, flags), .unit = UNIT_FLAGS },
};

static const struct column events[] = {
	{ 1, FIELD(chunk_event, name), .refers_to = TABLE_STRINGS },
	{ 2, FIELD(chunk_event, flags), .unit = UNIT_FLAGS },
	{ 3, FIELD(chunk_event, base_period), .unit = UNIT_VARIES },
};

static const struct column binaries[] = {
	{ 1, FIELD(chunk_binary, path), .coding = CODING_FRESH, TABLE_STRINGS,
	  .unit = UNIT_FRAME_NAME },
	{ 2, FIELD(chunk_binary, build_id), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 3, FIELD(chunk_binary, kind), .unit = UNIT_NONE },
	{ 4, FIELD(chunk_binary, flags), .unit = UNIT_FLAGS },
	{ 5, FIELD(chunk_binary, bias), .unit = UNIT_ADDRESS },
};

static const struct column frames[] = {
	{ 1, FIELD(chunk_frame, offset), .unit = UNIT_ADDRESS },
	{ 2, FIELD(chunk_frame, binary), .refers_to = TABLE_BINARIES },
	{ 3, FIELD(chunk_frame, symbol), .coding = CODING_FRESH, TABLE_STRINGS,
	  .unit = UNIT_FRAME_NAME },
	{ 4, FIELD(chunk_frame, file), .coding = CODING_FRESH, TABLE_STRINGS,
	  .unit = UNIT_FRAME_NAME },
	{ 5, FIELD(chunk_frame, line), .unit = UNIT_NONE },
};

static const struct column stacks[] = {
	{ 1, FIELD(chunk_stack, caller), .coding = CODING_CHAIN, TABLE_STACKS },
	{ 2, FIELD(chunk_stack, frame), .coding = CODING_FRESH, TABLE_FRAMES },
};

static const struct column cgroups[] = {
	{ 1, FIELD(chunk_cgroup, id), .coding = CODING_DELTA },
	{ 2, FIELD(chunk_cgroup, hierarchy), .unit = UNIT_NONE },
	{ 3, FIELD(chunk_cgroup, path), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 4, FIELD(chunk_cgroup, container_id), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 5, FIELD(chunk_cgroup, container), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 6, FIELD(chunk_cgroup, pod), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 7, FIELD(chunk_cgroup, unit), .coding = CODING_FRESH, TABLE_STRINGS },
};

static const struct column threads[] = {
	{ 1, FIELD(chunk_thread, pid), .coding = CODING_DELTA },
	{ 2, FIELD(chunk_thread, tid), .coding = CODING_DELTA },
	{ 3, FIELD(chunk_thread, comm), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 4, FIELD(chunk_thread, process), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 5, FIELD(chunk_thread, cgroup), .coding = CODING_FRESH, TABLE_CGROUPS },
	{ 6, FIELD(chunk_thread, flags), .unit = UNIT_FLAGS },
};

static const struct column tasks[] = {
	{ 1, FIELD(chunk_task, start), .coding = CODING_DELTA, .unit = UNIT_TIME,
	  .role = ROLE_SINCE },
	{ 2, FIELD(chunk_task, pid), .coding = CODING_DELTA },
	{ 3, FIELD(chunk_task, tid), .coding = CODING_DELTA },
	{ 4, FIELD(chunk_task, end), .coding = CODING_DELTA, .unit = UNIT_TIME,
	  .role = ROLE_UNTIL },
	{ 5, FIELD(chunk_task, ppid), .coding = CODING_DELTA },
	{ 6, FIELD(chunk_task, cgroup), .coding = CODING_FRESH, TABLE_CGROUPS,
	  .role = ROLE_CGROUP },
	{ 7, FIELD(chunk_task, flags), .goes_with = 4, .unit = UNIT_FLAGS },
};

static const struct column names[] = {
	{ 1, FIELD(chunk_name, time), .coding = CODING_DELTA, .unit = UNIT_TIME,
	  .role = ROLE_TIME },
	{ 2, FIELD(chunk_name, task), .coding = CODING_DELTA, TABLE_TASKS },
	{ 3, FIELD(chunk_name, name), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 4, FIELD(chunk_name, exec), .unit = UNIT_NONE },
};

static const struct column fields[] = {
	{ 1, FIELD(chunk_field, name), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 2, FIELD(chunk_field, kind), .unit = UNIT_NONE },
};

static const struct column values[] = {
	{ 1, FIELD(chunk_value, field), .refers_to = TABLE_FIELDS },
	{ 2, FIELD(chunk_value, number), .coding = CODING_KEYED },
	{ 3, FIELD(chunk_value, previous), .coding = CODING_CHAIN, TABLE_VALUES },
	{ 4, FIELD(chunk_value, text), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 5, FIELD(chunk_value, thread), .coding = CODING_FRESH, TABLE_THREADS },
};

static const struct column samples[] = {
	{ 1, FIELD(chunk_sample, cpu), .unit = UNIT_NONE },
	{ 2, FIELD(chunk_sample, time), .coding = CODING_KEYED, .unit = UNIT_TIME,
	  .role = ROLE_TIME },
	{ 3, FIELD(chunk_sample, period), .coding = CODING_KEYED, .unit = UNIT_VARIES },
	{ 4, FIELD(chunk_sample, event), .refers_to = TABLE_EVENTS },
	{ 5, FIELD(chunk_sample, thread), .coding = CODING_KEYED, TABLE_THREADS,
	  .role = ROLE_THREAD },
	{ 6, FIELD(chunk_sample, stack), .coding = CODING_FRESH, TABLE_STACKS },
	{ 7, FIELD(chunk_sample, flags), .unit = UNIT_FLAGS },
	{ 8, NAMED(chunk_sample, values, "last_value"), .coding = CODING_FRESH, TABLE_VALUES },
	{ 9, FIELD(chunk_sample, repeats), .unit = UNIT_COUNT },
};

static const struct column losses[] = {
	{ 1, FIELD(chunk_loss, since), .coding = CODING_DELTA, .unit = UNIT_TIME,
	  .role = ROLE_SINCE },
	{ 2, FIELD(chunk_loss, until), .coding = CODING_DELTA, .unit = UNIT_TIME,
	  .role = ROLE_UNTIL },
	{ 3, FIELD(chunk_loss, count), .unit = UNIT_COUNT },
	{ 4, FIELD(chunk_loss, kind), .refers_to = TABLE_STRINGS },
	{ 5, FIELD(chunk_loss, cgroup), .refers_to = TABLE_CGROUPS, .role = ROLE_CGROUP },
};

static const struct column marks[] = {
	{ 1, FIELD(chunk_mark, time), .coding = CODING_DELTA, .unit = UNIT_TIME,
	  .role = ROLE_TIME },
	{ 2, FIELD(chunk_mark, trigger), .refers_to = TABLE_STRINGS },
	{ 3, FIELD(chunk_mark, cgroup), .refers_to = TABLE_CGROUPS, .role = ROLE_CGROUP },
	{ 4, FIELD(chunk_mark, reason), .refers_to = TABLE_STRINGS },
	{ 5, FIELD(chunk_mark, snapshot), .refers_to = TABLE_STRINGS },
};

static const struct column wait_periods[] = {
	{ 1, FIELD(chunk_wait_period, since), .coding = CODING_DELTA, .unit = UNIT_TIME,
	  .role = ROLE_SINCE },
	{ 2, FIELD(chunk_wait_period, until), .coding = CODING_DELTA, .unit = UNIT_TIME,
	  .role = ROLE_UNTIL },
	{ 3, FIELD(chunk_wait_period, threshold_us), .unit = UNIT_MICROSECONDS },
};

static const struct column thread_times[] = {
	{ 1, FIELD(chunk_thread_time, period), .coding = CODING_DELTA, TABLE_WAIT_PERIODS,
	  .role = ROLE_PERIOD },
	{ 2, FIELD(chunk_thread_time, thread), .coding = CODING_FRESH, TABLE_THREADS,
	  .role = ROLE_THREAD },
	{ 3, FIELD(chunk_thread_time, on_cpu_us), .unit = UNIT_MICROSECONDS },
	{ 4, FIELD(chunk_thread_time, cpu_wait_us), .unit = UNIT_MICROSECONDS },
	{ 5, FIELD(chunk_thread_time, throttled_us), .unit = UNIT_MICROSECONDS },
	{ 6, FIELD(chunk_thread_time, brief_us), .unit = UNIT_MICROSECONDS },
	{ 7, FIELD(chunk_thread_time, longest_age_us), .unit = UNIT_MICROSECONDS },
	{ 8, FIELD(chunk_thread_time, longest_us), .unit = UNIT_MICROSECONDS },
	{ 9, FIELD(chunk_thread_time, longest_flags), .unit = UNIT_FLAGS },
	{ 10, NAMED(chunk_thread_time, cpu_waits[0], "cpu_waits_16us"), .unit = UNIT_COUNT },
	{ 11, NAMED(chunk_thread_time, cpu_waits[1], "cpu_waits_64us"), .unit = UNIT_COUNT },
	{ 12, NAMED(chunk_thread_time, cpu_waits[2], "cpu_waits_250us"), .unit = UNIT_COUNT },
	{ 13, NAMED(chunk_thread_time, cpu_waits[3], "cpu_waits_1ms"), .unit = UNIT_COUNT },
	{ 14, NAMED(chunk_thread_time, cpu_waits[4], "cpu_waits_4ms"), .unit = UNIT_COUNT },
	{ 15, NAMED(chunk_thread_time, cpu_waits[5], "cpu_waits_16ms"), .unit = UNIT_COUNT },
	{ 16, NAMED(chunk_thread_time, cpu_waits[6], "cpu_waits_64ms"), .unit = UNIT_COUNT },
	{ 17, NAMED(chunk_thread_time, cpu_waits[7], "cpu_waits_250ms"), .unit = UNIT_COUNT },
	{ 18, NAMED(chunk_thread_time, cpu_waits[8], "cpu_waits_1s"), .unit = UNIT_COUNT },
	{ 19, NAMED(chunk_thread_time, cpu_waits[9], "cpu_waits_longer"), .unit = UNIT_COUNT },
	{ 20, FIELD(chunk_thread_time, unexplained_us), .unit = UNIT_MICROSECONDS },
	{ 21, FIELD(chunk_thread_time, longest_tid), .unit = UNIT_NONE },
	{ 22, FIELD(chunk_thread_time, busy_cpu_wait_us), .unit = UNIT_MICROSECONDS },
};

static const struct column contenders[] = {
	{ 1, FIELD(chunk_contender, period), .coding = CODING_DELTA, TABLE_WAIT_PERIODS,
	  .role = ROLE_PERIOD },
	{ 2, FIELD(chunk_contender, thread), .coding = CODING_FRESH, TABLE_THREADS,
	  .role = ROLE_THREAD },
	{ 3, FIELD(chunk_contender, holder), .coding = CODING_FRESH, TABLE_THREADS },
	{ 4, FIELD(chunk_contender, us), .unit = UNIT_MICROSECONDS },
};

static const struct column wait_sums[] = {
	{ 1, FIELD(chunk_wait_sum, period), .coding = CODING_DELTA, TABLE_WAIT_PERIODS,
	  .role = ROLE_PERIOD },
	{ 2, FIELD(chunk_wait_sum, thread), .coding = CODING_FRESH, TABLE_THREADS,
	  .role = ROLE_THREAD },
	{ 3, FIELD(chunk_wait_sum, stack), .coding = CODING_FRESH, TABLE_STACKS },
	{ 4, FIELD(chunk_wait_sum, waker), .coding = CODING_FRESH, TABLE_THREADS },
	{ 5, FIELD(chunk_wait_sum, flags), .unit = UNIT_FLAGS },
	{ 6, FIELD(chunk_wait_sum, count), .unit = UNIT_COUNT },
	{ 7, FIELD(chunk_wait_sum, us), .unit = UNIT_MICROSECONDS },
	{ 8, FIELD(chunk_wait_sum, longest_age_us), .unit = UNIT_MICROSECONDS },
	{ 9, FIELD(chunk_wait_sum, longest_us), .unit = UNIT_MICROSECONDS },
	{ 10, FIELD(chunk_wait_sum, earlier_us), .unit = UNIT_MICROSECONDS },
	{ 11, FIELD(chunk_wait_sum, longest_tid), .unit = UNIT_NONE },
};

static const struct column wait_spans[] = {
	{ 1, FIELD(chunk_wait_span, start), .coding = CODING_DELTA, .unit = UNIT_TIME,
	  .role = ROLE_SINCE },
	{ 2, FIELD(chunk_wait_span, thread), .coding = CODING_FRESH, TABLE_THREADS,
	  .role = ROLE_THREAD },
	{ 3, FIELD(chunk_wait_span, stack), .coding = CODING_FRESH, TABLE_STACKS },
	{ 4, FIELD(chunk_wait_span, flags), .unit = UNIT_FLAGS },
	{ 5, FIELD(chunk_wait_span, waker), .coding = CODING_FRESH, TABLE_THREADS },
	{ 6, FIELD(chunk_wait_span, end_flags), .unit = UNIT_FLAGS },
	{ 7, FIELD(chunk_wait_span, length_us), .unit = UNIT_MICROSECONDS },
	{ 8, FIELD(chunk_wait_span, summed_us), .unit = UNIT_MICROSECONDS },
};

static const struct column measures[] = {
	{ 1, FIELD(chunk_measure, name), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 2, FIELD(chunk_measure, unit), .unit = UNIT_NONE },
	{ 3, FIELD(chunk_measure, flags), .unit = UNIT_FLAGS },
};

static const struct column series[] = {
	{ 1, FIELD(chunk_series, since), .coding = CODING_DELTA, .unit = UNIT_TIME,
	  .role = ROLE_SINCE },
	{ 2, FIELD(chunk_series, measure), .refers_to = TABLE_MEASURES },
	{ 3, FIELD(chunk_series, cgroup), .coding = CODING_DELTA, TABLE_CGROUPS,
	  .role = ROLE_CGROUP },
	{ 4, FIELD(chunk_series, pid), .unit = UNIT_NONE },
	{ 5, FIELD(chunk_series, domain), .unit = UNIT_NONE },
	{ 6, FIELD(chunk_series, until), .coding = CODING_DELTA, .unit = UNIT_TIME,
	  .role = ROLE_UNTIL },
};

static const struct column readings[] = {
	{ 1, FIELD(chunk_reading, series), .coding = CODING_DELTA, TABLE_SERIES },
	{ 2, FIELD(chunk_reading, since), .coding = CODING_DELTA, .unit = UNIT_TIME,
	  .role = ROLE_SINCE },
	{ 3, FIELD(chunk_reading, until), .coding = CODING_DELTA, .unit = UNIT_TIME,
	  .role = ROLE_UNTIL },
	{ 4, FIELD(chunk_reading, value), .unit = UNIT_VARIES },
	{ 5, FIELD(chunk_reading, flags), .unit = UNIT_FLAGS },
	{ 6, FIELD(chunk_reading, peak), .unit = UNIT_VARIES },
};

#define ROW(name) __typeof__(*((struct chunk *)NULL)->name.items)
#define ROWS(rows)                                                                            \
	.name = #rows, .offset = offsetof(struct chunk, rows), .row_size = sizeof(ROW(rows)), \
	.columns = (rows), .column_count = LENGTH(rows)
#define KEYED(name, last_of_key)                                   \
	ROWS(name), .key_size = offsetof(ROW(name), last_of_key) + \
				sizeof((ROW(name)){ 0 }.last_of_key)

const struct table_schema schema_tables[] = {
	{ TABLE_EVENTS, KEYED(events, base_period), .first_row = 1 },
	{ TABLE_BINARIES, KEYED(binaries, bias), .first_row = 1 },
	{ TABLE_FRAMES, KEYED(frames, line), .first_row = 1 },
	{ TABLE_STACKS, KEYED(stacks, frame), .first_row = 1 },
	{ TABLE_CGROUPS, KEYED(cgroups, path), .first_row = 1, .in_summary = SUMMARY_KEEPS },
	{ TABLE_THREADS, KEYED(threads, flags), .first_row = 1 },
	{ TABLE_TASKS, KEYED(tasks, tid), .first_row = 1 },
	{ TABLE_FIELDS, KEYED(fields, kind), .first_row = 1 },
	{ TABLE_VALUES, KEYED(values, thread), .first_row = 1 },
	{ TABLE_NAMES, KEYED(names, exec) },
	{ TABLE_SAMPLES, ROWS(samples), .in_summary = SUMMARY_ADDS_UP },
	{ TABLE_LOSSES, ROWS(losses), .in_summary = SUMMARY_KEEPS },
	{ TABLE_MEASURES, KEYED(measures, flags), .first_row = 1 },
	{ TABLE_SERIES, KEYED(series, domain), .first_row = 1, .in_summary = SUMMARY_KEEPS },
	{ TABLE_READINGS, ROWS(readings), .in_summary = SUMMARY_ADDS_UP },
	{ TABLE_MARKS, ROWS(marks), .in_summary = SUMMARY_KEEPS },
	{ TABLE_WAIT_PERIODS, KEYED(wait_periods, threshold_us), .first_row = 1 },
	{ TABLE_THREAD_TIMES, ROWS(thread_times) },
	{ TABLE_CONTENDERS, ROWS(contenders) },
	{ TABLE_WAIT_SUMS, ROWS(wait_sums) },
	{ TABLE_WAIT_SPANS, KEYED(wait_spans, thread), .first_row = 1 },
};

const size_t schema_table_count = LENGTH(schema_tables);

const struct table_schema schema_head = {
	.tag = TABLE_HEAD,
	.name = "chunks",
	.row_size = sizeof(struct chunk),
	.columns = head,
	.column_count = LENGTH(head),
};
