#include "collect/cgroups/cgroup_files.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "chunk/measures.h"
#include "host/mountinfo.h"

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
	{ MEASURE_OOM_KILLS, CHUNK_UNIT_COUNT, SUMMED },
	{ MEASURE_OOM_EVENTS, CHUNK_UNIT_COUNT, WHOLE },
	{ MEASURE_MEMORY_LIMIT_HITS, CHUNK_UNIT_COUNT, WHOLE },
	{ MEASURE_REFAULTS, CHUNK_UNIT_COUNT, SUMMED },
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

/* Fields of one gauge add up. The hierarchy that is followed comes first, and excludes the rest. */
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
	{ OWN, "memory.events", { { GAUGE_OOM_KILLS, "oom_kill ", " ", 1 } } },
	{ CONTROLLER_MEMORY, "memory.oom_control", { { GAUGE_OOM_KILLS, "oom_kill ", " ", 1 } } },
	{ OWN,
	  "memory.events.local",
	  { { GAUGE_MEMORY_LIMIT_HITS, "max ", " ", 1 },
	    { GAUGE_MEMORY_LIMIT_HITS, "high ", " ", 1 },
	    { GAUGE_OOM_EVENTS, "oom ", " ", 1 } } },
	{ CONTROLLER_MEMORY, "memory.failcnt", { { GAUGE_MEMORY_LIMIT_HITS, "", "", 1 } } },
	/* The limit on memory plus swap is tried first, and a hit on it is counted only here. */
	{ CONTROLLER_MEMORY, "memory.memsw.failcnt", { { GAUGE_MEMORY_LIMIT_HITS, "", "", 1 } } },
	{ OWN, "memory.stat", { { GAUGE_REFAULTS, "workingset_refault_", " ", 1 } } },
	{ CONTROLLER_MEMORY,
	  "memory.stat",
	  { { GAUGE_REFAULTS, "total_workingset_refault_", " ", 1 } } },
	{ OWN, "memory.peak", { { GAUGE_WATERMARK, "", "", 1 } } },
	{ CONTROLLER_MEMORY, "memory.max_usage_in_bytes", { { GAUGE_WATERMARK, "", "", 1 } } },
	{ OWN, "memory.max", { { GAUGE_MEMORY_MAX, "", "", 1 } } },
	{ CONTROLLER_MEMORY, "memory.limit_in_bytes", { { GAUGE_MEMORY_MAX, "", "", 1 } } },
	{ OWN, "memory.high", { { GAUGE_MEMORY_HIGH, "", "", 1 } } },
	{ OWN, "cgroup.events", { { GAUGE_POPULATED, "populated ", " ", 1 } } },
};

int cgroup_files_open(struct cgroup_files *files, const struct hierarchy *hierarchy,
		      const char *proc, struct hc_error *error)
{
	files->hierarchy = hierarchy;
	files->proc = proc;
	for (size_t index = 0; index < CONTROLLER_COUNT; index++)
		if (cgroup_controller_find(proc, controller_names[index],
					   &files->controllers[index], error) < 0)
			return -1;
	return 0;
}

void cgroup_files_close(struct cgroup_files *files)
{
	buffer_free(&files->text);
	array_free(&files->devices);
	blkio_check_free(&files->blkio);
}

static bool parse_field(const char *text, const struct field *field, uint64_t *sum)
{
	bool found = !field->start[0];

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

static bool is_open_to(const struct gauge_values *values, const struct file *file, enum gauge gauge)
{
	return file->controller == OWN || !(values->present & ~values->from_v1 & GAUGE_BIT(gauge));
}

static void parse_file(const char *text, const struct file *file, struct gauge_values *values)
{
	for (size_t index = 0; index < MOST_FIELDS && file->fields[index].start; index++) {
		const struct field *field = &file->fields[index];
		gauge_set bit = GAUGE_BIT(field->gauge);

		if (is_open_to(values, file, field->gauge) &&
		    parse_field(text, field, &values->of[field->gauge])) {
			values->present |= bit;
			values->from_v1 |= file->controller == OWN ? 0 : bit;
		}
	}
}

/* Each line begins with a device's number, and version 1 gives it several in a row. */
static bool list_devices(struct cgroup_files *files, const struct file *file)
{
	device_bytes_list *devices = &files->devices;

	devices->count = 0;
	for (char *rest = files->text.data, *line; (line = strsep(&rest, "\n"));) {
		dev_t device = device_number_parse(line);

		if (!device)
			continue;
		if ((!devices->count || array_last(devices)->device != device) &&
		    !array_append(devices, (struct device_bytes){ .device = device }))
			return false;
		for (enum io_direction direction = 0; direction < IO_DIRECTIONS; direction++)
			parse_field(line, &file->fields[direction],
				    &array_last(devices)->bytes[direction]);
	}
	return true;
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
	return file->fields[0].gauge != GAUGE_IO_READ || list_devices(files, file);
}

static bool is_wanted(const struct file *file, gauge_set wanted, const struct gauge_values *values)
{
	for (size_t index = 0; index < MOST_FIELDS && file->fields[index].start; index++)
		if (wanted & GAUGE_BIT(file->fields[index].gauge) &&
		    is_open_to(values, file, file->fields[index].gauge))
			return true;
	return false;
}

bool cgroup_files_read(struct cgroup_files *files, const struct cgroup_node *cgroup,
		       gauge_set wanted, struct gauge_values *values)
{
	AUTO_CLOSE int own = hierarchy_open(files->hierarchy, cgroup);

	*values = (struct gauge_values){ 0 };
	if (own < 0)
		return false;
	for (const struct file *file = file_table; file < file_table + LENGTH(file_table); file++) {
		if (is_wanted(file, wanted, values) && !read_file(files, cgroup, own, file, values))
			return false;
	}
	return true;
}

static bool read_from_proc(struct cgroup_files *files, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", files->proc, name);
	return file_read(AT_FDCWD, path, FILE_LIMIT, &files->text, NULL) == 0;
}

bool cgroup_files_read_host_kills(struct cgroup_files *files, uint64_t *kills)
{
	static const struct field field = { GAUGE_OOM_KILLS, "oom_kill ", " ", 1 };

	*kills = 0;
	return read_from_proc(files, "vmstat") && parse_field(files->text.data, &field, kills);
}

bool cgroup_files_count_all_io(struct cgroup_files *files, struct block_devices *devices)
{
	struct gauge_values root;

	return !files->controllers[CONTROLLER_BLKIO].version ||
	       (cgroup_files_read(files, files->hierarchy->root, IO_BYTES, &root) &&
		root.present & IO_BYTES && read_from_proc(files, "diskstats") &&
		blkio_check_update(&files->blkio, &files->devices, files->text.data, devices));
}

bool cgroup_files_read_one(struct cgroup_files *files, const struct cgroup_node *cgroup,
			   enum gauge gauge, uint64_t *value)
{
	struct gauge_values values;
	bool read = cgroup_files_read(files, cgroup, GAUGE_BIT(gauge), &values);

	*value = values.of[gauge];
	return read && values.present & GAUGE_BIT(gauge);
}
