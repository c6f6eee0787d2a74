#include "chunk/schema.h"

#include "base/macros.h"

#define FIELD(type, field) offsetof(struct type, field), sizeof((struct type){ 0 }.field)

static const struct column head[] = {
	{ 1, FIELD(chunk, since), .coding = CODING_PLAIN },
	{ 2, FIELD(chunk, until), .coding = CODING_PLAIN },
	{ 3, FIELD(chunk, clock_offset), .coding = CODING_PLAIN },
	{ 4, FIELD(chunk, host), .coding = CODING_PLAIN, TABLE_STRINGS },
	{ 5, FIELD(chunk, boot_id), .coding = CODING_PLAIN, TABLE_STRINGS },
	{ 6, FIELD(chunk, scope), .coding = CODING_PLAIN, TABLE_STRINGS },
	{ 7, FIELD(chunk, flags), .coding = CODING_PLAIN },
};

static const struct column events[] = {
	{ 1, FIELD(chunk_event, name), .coding = CODING_PLAIN, TABLE_STRINGS },
	{ 2, FIELD(chunk_event, flags), .coding = CODING_PLAIN },
	{ 3, FIELD(chunk_event, base_period), .coding = CODING_PLAIN },
};

static const struct column binaries[] = {
	{ 1, FIELD(chunk_binary, path), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 2, FIELD(chunk_binary, build_id), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 3, FIELD(chunk_binary, kind), .coding = CODING_PLAIN },
	{ 4, FIELD(chunk_binary, flags), .coding = CODING_PLAIN },
	{ 5, FIELD(chunk_binary, bias), .coding = CODING_PLAIN },
};

static const struct column frames[] = {
	{ 1, FIELD(chunk_frame, offset), .coding = CODING_PLAIN },
	{ 2, FIELD(chunk_frame, binary), .coding = CODING_PLAIN, TABLE_BINARIES },
	{ 3, FIELD(chunk_frame, symbol), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 4, FIELD(chunk_frame, file), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 5, FIELD(chunk_frame, line), .coding = CODING_PLAIN },
};

static const struct column stacks[] = {
	{ 1, FIELD(chunk_stack, caller), .coding = CODING_CHAIN, TABLE_STACKS },
	{ 2, FIELD(chunk_stack, frame), .coding = CODING_FRESH, TABLE_FRAMES },
};

static const struct column cgroups[] = {
	{ 1, FIELD(chunk_cgroup, id), .coding = CODING_DELTA },
	{ 2, FIELD(chunk_cgroup, hierarchy), .coding = CODING_PLAIN },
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
	{ 6, FIELD(chunk_thread, flags), .coding = CODING_PLAIN },
};

static const struct column tasks[] = {
	{ 1, FIELD(chunk_task, start), .coding = CODING_DELTA },
	{ 2, FIELD(chunk_task, pid), .coding = CODING_DELTA },
	{ 3, FIELD(chunk_task, tid), .coding = CODING_DELTA },
	{ 4, FIELD(chunk_task, end), .coding = CODING_DELTA },
	{ 5, FIELD(chunk_task, ppid), .coding = CODING_DELTA },
	{ 6, FIELD(chunk_task, cgroup), .coding = CODING_FRESH, TABLE_CGROUPS },
	{ 7, FIELD(chunk_task, flags), .coding = CODING_PLAIN, .goes_with = 4 },
};

static const struct column names[] = {
	{ 1, FIELD(chunk_name, time), .coding = CODING_DELTA },
	{ 2, FIELD(chunk_name, task), .coding = CODING_DELTA, TABLE_TASKS },
	{ 3, FIELD(chunk_name, name), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 4, FIELD(chunk_name, exec), .coding = CODING_PLAIN },
};

static const struct column fields[] = {
	{ 1, FIELD(chunk_field, name), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 2, FIELD(chunk_field, kind), .coding = CODING_PLAIN },
};

static const struct column values[] = {
	{ 1, FIELD(chunk_value, field), .coding = CODING_PLAIN, TABLE_FIELDS },
	{ 2, FIELD(chunk_value, number), .coding = CODING_LANES },
	{ 3, FIELD(chunk_value, previous), .coding = CODING_CHAIN, TABLE_VALUES },
	{ 4, FIELD(chunk_value, text), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 5, FIELD(chunk_value, thread), .coding = CODING_FRESH, TABLE_THREADS },
};

static const struct column samples[] = {
	{ 1, FIELD(chunk_sample, cpu), .coding = CODING_PLAIN },
	{ 2, FIELD(chunk_sample, time), .coding = CODING_LANES },
	{ 3, FIELD(chunk_sample, period), .coding = CODING_LANES },
	{ 4, FIELD(chunk_sample, event), .coding = CODING_PLAIN, TABLE_EVENTS },
	{ 5, FIELD(chunk_sample, thread), .coding = CODING_LANES, TABLE_THREADS },
	{ 6, FIELD(chunk_sample, stack), .coding = CODING_FRESH, TABLE_STACKS },
	{ 7, FIELD(chunk_sample, flags), .coding = CODING_PLAIN },
	{ 8, FIELD(chunk_sample, values), .coding = CODING_FRESH, TABLE_VALUES },
	{ 9, FIELD(chunk_sample, repeats), .coding = CODING_PLAIN },
};

static const struct column losses[] = {
	{ 1, FIELD(chunk_loss, since), .coding = CODING_DELTA },
	{ 2, FIELD(chunk_loss, until), .coding = CODING_DELTA },
	{ 3, FIELD(chunk_loss, count), .coding = CODING_PLAIN },
	{ 4, FIELD(chunk_loss, kind), .coding = CODING_PLAIN, TABLE_STRINGS },
	{ 5, FIELD(chunk_loss, cgroup), .coding = CODING_PLAIN, TABLE_CGROUPS },
};

static const struct column marks[] = {
	{ 1, FIELD(chunk_mark, time), .coding = CODING_DELTA },
	{ 2, FIELD(chunk_mark, trigger), .coding = CODING_PLAIN, TABLE_STRINGS },
	{ 3, FIELD(chunk_mark, cgroup), .coding = CODING_PLAIN, TABLE_CGROUPS },
	{ 4, FIELD(chunk_mark, reason), .coding = CODING_PLAIN, TABLE_STRINGS },
	{ 5, FIELD(chunk_mark, snapshot), .coding = CODING_PLAIN, TABLE_STRINGS },
};

static const struct column wait_periods[] = {
	{ 1, FIELD(chunk_wait_period, since), .coding = CODING_DELTA },
	{ 2, FIELD(chunk_wait_period, until), .coding = CODING_DELTA },
	{ 3, FIELD(chunk_wait_period, threshold_us), .coding = CODING_PLAIN },
};

static const struct column thread_times[] = {
	{ 1, FIELD(chunk_thread_time, period), .coding = CODING_DELTA, TABLE_WAIT_PERIODS },
	{ 2, FIELD(chunk_thread_time, thread), .coding = CODING_FRESH, TABLE_THREADS },
	{ 3, FIELD(chunk_thread_time, on_cpu_us), .coding = CODING_PLAIN },
	{ 4, FIELD(chunk_thread_time, cpu_wait_us), .coding = CODING_PLAIN },
	{ 5, FIELD(chunk_thread_time, throttled_us), .coding = CODING_PLAIN },
	{ 6, FIELD(chunk_thread_time, brief_us), .coding = CODING_PLAIN },
	{ 7, FIELD(chunk_thread_time, longest_age_us), .coding = CODING_PLAIN },
	{ 8, FIELD(chunk_thread_time, longest_us), .coding = CODING_PLAIN },
	{ 9, FIELD(chunk_thread_time, longest_flags), .coding = CODING_PLAIN },
	{ 10, FIELD(chunk_thread_time, cpu_waits[0]), .coding = CODING_PLAIN },
	{ 11, FIELD(chunk_thread_time, cpu_waits[1]), .coding = CODING_PLAIN },
	{ 12, FIELD(chunk_thread_time, cpu_waits[2]), .coding = CODING_PLAIN },
	{ 13, FIELD(chunk_thread_time, cpu_waits[3]), .coding = CODING_PLAIN },
	{ 14, FIELD(chunk_thread_time, cpu_waits[4]), .coding = CODING_PLAIN },
	{ 15, FIELD(chunk_thread_time, cpu_waits[5]), .coding = CODING_PLAIN },
	{ 16, FIELD(chunk_thread_time, cpu_waits[6]), .coding = CODING_PLAIN },
	{ 17, FIELD(chunk_thread_time, cpu_waits[7]), .coding = CODING_PLAIN },
	{ 18, FIELD(chunk_thread_time, cpu_waits[8]), .coding = CODING_PLAIN },
	{ 19, FIELD(chunk_thread_time, cpu_waits[9]), .coding = CODING_PLAIN },
	{ 20, FIELD(chunk_thread_time, unexplained_us), .coding = CODING_PLAIN },
	{ 21, FIELD(chunk_thread_time, longest_tid), .coding = CODING_PLAIN },
	{ 22, FIELD(chunk_thread_time, busy_cpu_wait_us), .coding = CODING_PLAIN },
};

static const struct column rivals[] = {
	{ 1, FIELD(chunk_rival, period), .coding = CODING_DELTA, TABLE_WAIT_PERIODS },
	{ 2, FIELD(chunk_rival, thread), .coding = CODING_FRESH, TABLE_THREADS },
	{ 3, FIELD(chunk_rival, holder), .coding = CODING_FRESH, TABLE_THREADS },
	{ 4, FIELD(chunk_rival, us), .coding = CODING_PLAIN },
};

static const struct column wait_sums[] = {
	{ 1, FIELD(chunk_wait_sum, period), .coding = CODING_DELTA, TABLE_WAIT_PERIODS },
	{ 2, FIELD(chunk_wait_sum, thread), .coding = CODING_FRESH, TABLE_THREADS },
	{ 3, FIELD(chunk_wait_sum, stack), .coding = CODING_FRESH, TABLE_STACKS },
	{ 4, FIELD(chunk_wait_sum, waker), .coding = CODING_FRESH, TABLE_THREADS },
	{ 5, FIELD(chunk_wait_sum, flags), .coding = CODING_PLAIN },
	{ 6, FIELD(chunk_wait_sum, count), .coding = CODING_PLAIN },
	{ 7, FIELD(chunk_wait_sum, us), .coding = CODING_PLAIN },
	{ 8, FIELD(chunk_wait_sum, longest_age_us), .coding = CODING_PLAIN },
	{ 9, FIELD(chunk_wait_sum, longest_us), .coding = CODING_PLAIN },
	{ 10, FIELD(chunk_wait_sum, earlier_us), .coding = CODING_PLAIN },
	{ 11, FIELD(chunk_wait_sum, longest_tid), .coding = CODING_PLAIN },
};

static const struct column wait_spans[] = {
	{ 1, FIELD(chunk_wait_span, start), .coding = CODING_DELTA },
	{ 2, FIELD(chunk_wait_span, thread), .coding = CODING_FRESH, TABLE_THREADS },
	{ 3, FIELD(chunk_wait_span, stack), .coding = CODING_FRESH, TABLE_STACKS },
	{ 4, FIELD(chunk_wait_span, flags), .coding = CODING_PLAIN },
	{ 5, FIELD(chunk_wait_span, waker), .coding = CODING_FRESH, TABLE_THREADS },
	{ 6, FIELD(chunk_wait_span, end_flags), .coding = CODING_PLAIN },
	{ 7, FIELD(chunk_wait_span, length_us), .coding = CODING_PLAIN },
	{ 8, FIELD(chunk_wait_span, summed_us), .coding = CODING_PLAIN },
};

static const struct column measures[] = {
	{ 1, FIELD(chunk_measure, name), .coding = CODING_FRESH, TABLE_STRINGS },
	{ 2, FIELD(chunk_measure, unit), .coding = CODING_PLAIN },
	{ 3, FIELD(chunk_measure, flags), .coding = CODING_PLAIN },
};

static const struct column series[] = {
	{ 1, FIELD(chunk_series, since), .coding = CODING_DELTA },
	{ 2, FIELD(chunk_series, measure), .coding = CODING_PLAIN, TABLE_MEASURES },
	{ 3, FIELD(chunk_series, cgroup), .coding = CODING_DELTA, TABLE_CGROUPS },
	{ 4, FIELD(chunk_series, pid), .coding = CODING_PLAIN },
	{ 5, FIELD(chunk_series, domain), .coding = CODING_PLAIN },
	{ 6, FIELD(chunk_series, until), .coding = CODING_DELTA },
};

static const struct column readings[] = {
	{ 1, FIELD(chunk_reading, series), .coding = CODING_DELTA, TABLE_SERIES },
	{ 2, FIELD(chunk_reading, since), .coding = CODING_DELTA },
	{ 3, FIELD(chunk_reading, until), .coding = CODING_DELTA },
	{ 4, FIELD(chunk_reading, value), .coding = CODING_PLAIN },
	{ 5, FIELD(chunk_reading, flags), .coding = CODING_PLAIN },
	{ 6, FIELD(chunk_reading, peak), .coding = CODING_PLAIN },
};

#define ROW(name) __typeof__(*((struct chunk *)NULL)->name.items)
#define ROWS(name)                                                                                \
	.offset = offsetof(struct chunk, name), .row_size = sizeof(ROW(name)), .columns = (name), \
	.column_count = LENGTH(name)
#define KEYED(name, last_of_key)                                   \
	ROWS(name), .key_size = offsetof(ROW(name), last_of_key) + \
				sizeof((ROW(name)){ 0 }.last_of_key)

const struct table_schema schema_tables[] = {
	{ TABLE_EVENTS, KEYED(events, base_period), .first_row = 1 },
	{ TABLE_BINARIES, KEYED(binaries, bias), .first_row = 1 },
	{ TABLE_FRAMES, KEYED(frames, line), .first_row = 1 },
	{ TABLE_STACKS, KEYED(stacks, frame), .first_row = 1 },
	{ TABLE_CGROUPS, KEYED(cgroups, path), .first_row = 1 },
	{ TABLE_THREADS, KEYED(threads, flags), .first_row = 1 },
	{ TABLE_TASKS, KEYED(tasks, tid), .first_row = 1 },
	{ TABLE_FIELDS, KEYED(fields, kind), .first_row = 1 },
	{ TABLE_VALUES, KEYED(values, thread), .first_row = 1 },
	{ TABLE_NAMES, KEYED(names, exec) },
	{ TABLE_SAMPLES, ROWS(samples) },
	{ TABLE_LOSSES, ROWS(losses) },
	{ TABLE_MEASURES, KEYED(measures, flags), .first_row = 1 },
	{ TABLE_SERIES, KEYED(series, domain), .first_row = 1 },
	{ TABLE_READINGS, ROWS(readings) },
	{ TABLE_MARKS, ROWS(marks) },
	{ TABLE_WAIT_PERIODS, KEYED(wait_periods, threshold_us), .first_row = 1 },
	{ TABLE_THREAD_TIMES, ROWS(thread_times) },
	{ TABLE_RIVALS, ROWS(rivals) },
	{ TABLE_WAIT_SUMS, ROWS(wait_sums) },
	{ TABLE_WAIT_SPANS, KEYED(wait_spans, thread), .first_row = 1 },
};

const size_t schema_table_count = LENGTH(schema_tables);

const struct table_schema schema_head = {
	.tag = TABLE_HEAD,
	.row_size = sizeof(struct chunk),
	.columns = head,
	.column_count = LENGTH(head),
};

const struct table_schema *schema_find_table(uint64_t tag)
{
	for (size_t index = 0; index < schema_table_count; index++)
		if (schema_tables[index].tag == tag)
			return &schema_tables[index];
	return NULL;
}

const struct column *schema_find_column(const struct table_schema *table, uint64_t tag)
{
	for (size_t index = 0; index < table->column_count; index++)
		if (table->columns[index].tag == tag)
			return &table->columns[index];
	return NULL;
}

static uint32_t count_of(const struct chunk *chunk, enum table_tag tag)
{
	return tag == TABLE_STRINGS ? string_pool_count(&chunk->strings)
				    : table_rows(schema_find_table(tag), chunk)->count;
}

static bool check_table(const struct chunk *chunk, const struct table_schema *table,
			const char *rows, uint32_t count)
{
	for (size_t index = 0; index < table->column_count; index++) {
		const struct column *column = &table->columns[index];

		if (!column->refers_to)
			continue;

		uint32_t limit = count_of(chunk, column->refers_to);

		for (uint32_t row = table->first_row; row < count; row++)
			if (column_get(column, rows + row * table->row_size) >=
			    (column->refers_to == table->tag ? row : limit))
				return false;
	}
	return true;
}

bool schema_check(const struct chunk *chunk)
{
	for (size_t index = 0; index < schema_table_count; index++) {
		const struct row_set *set = table_rows(&schema_tables[index], chunk);

		if (!check_table(chunk, &schema_tables[index], set->rows, set->count))
			return false;
	}
	return check_table(chunk, &schema_head, (const char *)chunk, 1);
}

size_t schema_weigh(const struct chunk *chunk)
{
	size_t bytes = chunk->strings.bytes.count + chunk->strings.ends.count * sizeof(uint32_t);

	for (const struct table_schema *table = schema_tables;
	     table < schema_tables + schema_table_count; table++)
		bytes += table_rows(table, chunk)->count * table->row_size;
	return bytes;
}
