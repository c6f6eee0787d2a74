#include "monitor/cgroup_files.h"

#include "base/clock.h"
#include "base/file.h"
#include "monitor/measures.h"

enum {
	FILE_LIMIT = 1 << 20,
	MOST_FIELDS = 6,
	OWN = CONTROLLER_COUNT, /* the file is in the hierarchy that is followed */
	SUMMED = CHUNK_MEASURE_INCLUSIVE,
	WHOLE = CHUNK_MEASURE_WHOLE,
};

const struct measure gauge_measures[GAUGE_COUNT] = {
	{ MEASURE_CPU_USAGE, CHUNK_UNIT_NANOSECONDS, SUMMED },
	{ MEASURE_CPU_USER, CHUNK_UNIT_NANOSECONDS, SUMMED },
	{ MEASURE_CPU_SYSTEM, CHUNK_UNIT_NANOSECONDS, SUMMED },
	{ MEASURE_CPU_THROTTLED, CHUNK_UNIT_NANOSECONDS, WHOLE },
	{ MEASURE_CPU_PERIODS, CHUNK_UNIT_COUNT, WHOLE },
	{ MEASURE_CPU_THROTTLED_PERIODS, CHUNK_UNIT_COUNT, WHOLE },
	{ MEASURE_MEMORY, CHUNK_UNIT_BYTES, SUMMED | CHUNK_MEASURE_LEVEL },
	{ MEASURE_IO_READ, CHUNK_UNIT_BYTES, SUMMED },
	{ MEASURE_IO_WRITTEN, CHUNK_UNIT_BYTES, SUMMED },
	{ MEASURE_CPU_PRESSURE, CHUNK_UNIT_NANOSECONDS, WHOLE },
	{ MEASURE_MEMORY_PRESSURE, CHUNK_UNIT_NANOSECONDS, WHOLE },
	{ MEASURE_IO_PRESSURE, CHUNK_UNIT_NANOSECONDS, WHOLE },
	{ MEASURE_CPU_PRESSURE_FULL, CHUNK_UNIT_NANOSECONDS, WHOLE },
	{ MEASURE_MEMORY_PRESSURE_FULL, CHUNK_UNIT_NANOSECONDS, WHOLE },
	{ MEASURE_IO_PRESSURE_FULL, CHUNK_UNIT_NANOSECONDS, WHOLE },
};

static const char *const controller_names[CONTROLLER_COUNT] = { "cpuacct", "cpu", "memory",
								"blkio" };

/* The sum of the numbers that follow `mark`, in the lines that begin with `start`. */
struct field {
	enum gauge gauge;
	const char *start; /* "" for a list of devices, which may be empty */
	const char *mark;
	uint64_t scale;
};

static const struct file {
	int controller;
	const char *name;
	struct field fields[MOST_FIELDS];
} file_table[] = {
	{ OWN,
	  "cpu.stat",
	  { { GAUGE_CPU_USAGE, "usage_usec ", " ", MICROSECOND },
	    { GAUGE_CPU_USER, "user_usec ", " ", MICROSECOND },
	    { GAUGE_CPU_SYSTEM, "system_usec ", " ", MICROSECOND },
	    { GAUGE_CPU_THROTTLED, "throttled_usec ", " ", MICROSECOND },
	    { GAUGE_CPU_PERIODS, "nr_periods ", " ", 1 },
	    { GAUGE_CPU_THROTTLED_PERIODS, "nr_throttled ", " ", 1 } } },
	{ CONTROLLER_CPUACCT, "cpuacct.usage", { { GAUGE_CPU_USAGE, "", "", 1 } } },
	{ CONTROLLER_CPUACCT, "cpuacct.usage_user", { { GAUGE_CPU_USER, "", "", 1 } } },
	{ CONTROLLER_CPUACCT, "cpuacct.usage_sys", { { GAUGE_CPU_SYSTEM, "", "", 1 } } },
	{ CONTROLLER_CPU,
	  "cpu.stat",
	  { { GAUGE_CPU_THROTTLED, "throttled_time ", " ", 1 },
	    { GAUGE_CPU_PERIODS, "nr_periods ", " ", 1 },
	    { GAUGE_CPU_THROTTLED_PERIODS, "nr_throttled ", " ", 1 } } },
	{ OWN, "memory.current", { { GAUGE_MEMORY, "", "", 1 } } },
	{ CONTROLLER_MEMORY, "memory.usage_in_bytes", { { GAUGE_MEMORY, "", "", 1 } } },
	{ OWN,
	  "io.stat",
	  { { GAUGE_IO_READ, "", " rbytes=", 1 }, { GAUGE_IO_WRITTEN, "", " wbytes=", 1 } } },
	{ CONTROLLER_BLKIO,
	  "blkio.throttle.io_service_bytes_recursive",
	  { { GAUGE_IO_READ, "", " Read ", 1 }, { GAUGE_IO_WRITTEN, "", " Write ", 1 } } },
	{ OWN,
	  "cpu.pressure",
	  { { GAUGE_CPU_PRESSURE, "some ", "total=", MICROSECOND },
	    { GAUGE_CPU_PRESSURE_FULL, "full ", "total=", MICROSECOND } } },
	{ OWN,
	  "memory.pressure",
	  { { GAUGE_MEMORY_PRESSURE, "some ", "total=", MICROSECOND },
	    { GAUGE_MEMORY_PRESSURE_FULL, "full ", "total=", MICROSECOND } } },
	{ OWN,
	  "io.pressure",
	  { { GAUGE_IO_PRESSURE, "some ", "total=", MICROSECOND },
	    { GAUGE_IO_PRESSURE_FULL, "full ", "total=", MICROSECOND } } },
};

int cgroup_files_open(struct cgroup_files *files, const struct hierarchy *hierarchy,
		      const char *proc, struct hc_error *error)
{
	files->hierarchy = hierarchy;
	for (size_t index = 0; index < CONTROLLER_COUNT; index++)
		if (cgroup_controller_find(proc, controller_names[index],
					   &files->controllers[index], error) < 0)
			return -1;
	return 0;
}

void cgroup_files_close(struct cgroup_files *files)
{
	buffer_free(&files->text);
}

static bool parse_field(const char *text, const struct field *field, uint64_t *sum)
{
	bool found = !field->start[0];

	*sum = 0;
	for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
		end = strchrnul(line, '\n');

		const char *mark = strncmp(line, field->start, strlen(field->start)) == 0
					   ? memmem(line, (size_t)(end - line), field->mark,
						    strlen(field->mark))
					   : NULL;

		if (mark) {
			*sum += strtoull(mark + strlen(field->mark), NULL, 10) * field->scale;
			found = true;
		}
	}
	return found;
}

static void parse_file(const char *text, const struct file *file, struct gauge_values *values)
{
	for (size_t index = 0; index < MOST_FIELDS && file->fields[index].start; index++) {
		const struct field *field = &file->fields[index];
		uint16_t bit = (uint16_t)(1 << field->gauge);

		if (!(values->present & bit) &&
		    parse_field(text, field, &values->of[field->gauge])) {
			values->present |= bit;
			values->borrowed |= file->controller == OWN ? 0 : bit;
		}
	}
}

/* False if the file may be there, and could not be read. */
static bool read_file(struct cgroup_files *files, const struct cgroup_node *cgroup, int own,
		      const struct file *file, struct gauge_values *values)
{
	AUTO_CLOSE int other = -1;
	struct hc_error error;

	if (file->controller == OWN ? files->hierarchy->mount.version != 2
				    : !files->controllers[file->controller].version)
		return true;
	if (file->controller != OWN &&
	    (other = cgroup_open(&files->controllers[file->controller], cgroup->path, &error)) < 0)
		return !error_is_shortage(error.code);
	if (file_read(other < 0 ? own : other, file->name, FILE_LIMIT, &files->text, &error) < 0)
		return !error_is_shortage(error.code);
	parse_file(files->text.data, file, values);
	return true;
}

bool cgroup_files_read(struct cgroup_files *files, const struct cgroup_node *cgroup,
		       uint16_t wanted, struct gauge_values *values)
{
	AUTO_CLOSE int own = hierarchy_open(files->hierarchy, cgroup);

	*values = (struct gauge_values){ 0 };
	if (own < 0)
		return false;
	for (const struct file *file = file_table; file < file_table + LENGTH(file_table); file++) {
		if (wanted & ~values->present & 1 << file->fields[0].gauge &&
		    !read_file(files, cgroup, own, file, values))
			return false;
	}
	return true;
}

bool cgroup_files_read_one(struct cgroup_files *files, const struct cgroup_node *cgroup,
			   enum gauge gauge, uint64_t *value)
{
	AUTO_CLOSE int own = hierarchy_open(files->hierarchy, cgroup);
	struct gauge_values values = { 0 };

	for (size_t index = 0; own >= 0 && index < LENGTH(file_table); index++)
		for (const struct field *field = file_table[index].fields;
		     field < file_table[index].fields + MOST_FIELDS && field->start; field++)
			if (field->gauge == gauge && !(values.present & 1 << gauge))
				read_file(files, cgroup, own, &file_table[index], &values);
	*value = values.of[gauge];
	return values.present & 1 << gauge;
}
