#include "collect/cgroups/cgroup_files.h"

#include "base/file.h"
#include "host/mountinfo.h"

enum {
	FILE_LIMIT = 1 << 20
};

static const char *const controller_names[CONTROLLER_COUNT] = { "cpuacct", "cpu", "memory",
								"blkio" };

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

static bool parse_field(const char *text, const struct gauge_field *field, uint64_t *sum)
{
	bool found = !field->start[0];

	for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
		end = strchrnul(line, '\n');

		const char *mark = has_prefix(line, field->start)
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

/* One look at the files of one version. */
struct file_pass {
	int version;
	gauge_set skipped;                 /* the other version had these */
	gauge_set done[MOST_GAUGE_FIELDS]; /* the gauges whose field of that index has been tried */
};

static const struct gauge_field *field_of(enum gauge gauge, int version, size_t index)
{
	return version == 2 ? &gauge_measures[gauge].v2[index] : &gauge_measures[gauge].v1[index];
}

/* Each line begins with a device's number, and version 1 gives it several in a row. */
static bool list_devices(struct cgroup_files *files, int version)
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
			parse_field(
				line,
				field_of(direction == IO_READ ? GAUGE_IO_READ : GAUGE_IO_WRITTEN,
					 version, 0),
				&array_last(devices)->bytes[direction]);
	}
	return true;
}

/* NULL if version 1 does not have that file's controller. */
static const struct cgroup_hierarchy *controller_of(const struct cgroup_files *files,
						    const char *file)
{
	for (size_t index = 0; index < CONTROLLER_COUNT; index++) {
		size_t length = strlen(controller_names[index]);

		if (strncmp(file, controller_names[index], length) == 0 && file[length] == '.')
			return files->controllers[index].version ? &files->controllers[index]
								 : NULL;
	}
	return NULL;
}

/* 1 if `files->text` has it, 0 if there is no such file, and -1 if there may be. */
static int read_file(struct cgroup_files *files, const struct cgroup_node *cgroup, int own,
		     int version, const char *name)
{
	const struct cgroup_hierarchy *controller =
		version == 1 ? controller_of(files, name) : NULL;
	AUTO_CLOSE int other = -1;
	struct hc_error error;

	if (version == 1 ? !controller : files->hierarchy->mount.version != 2)
		return 0;
	if ((controller && (other = cgroup_open(controller, cgroup->path, &error)) < 0) ||
	    file_read(controller ? other : own, name, FILE_LIMIT, &files->text, &error) < 0)
		return -error_is_shortage(error.code);
	return 1;
}

/* Takes every gauge that the file has, wanted or not. `text` is NULL if it is not there. */
static void parse_file(const char *text, const char *name, struct file_pass *pass,
		       struct gauge_values *values)
{
	for (enum gauge gauge = 0; gauge < GAUGE_VALUE_COUNT; gauge++)
		for (size_t index = 0; index < MOST_GAUGE_FIELDS; index++) {
			const struct gauge_field *field = field_of(gauge, pass->version, index);

			if (!field->file || gauge_set_has(pass->skipped, gauge) ||
			    strcmp(field->file, name) != 0)
				continue;
			pass->done[index] |= GAUGE_BIT(gauge);
			if (text && parse_field(text, field, &values->of[gauge]))
				values->present |= GAUGE_BIT(gauge);
		}
}

static bool read_version(struct cgroup_files *files, const struct cgroup_node *cgroup, int own,
			 int version, gauge_set wanted, struct gauge_values *values)
{
	struct file_pass pass = { version, .skipped = values->present };

	for (enum gauge gauge = 0; gauge < GAUGE_VALUE_COUNT; gauge++)
		for (size_t index = 0; index < MOST_GAUGE_FIELDS; index++) {
			const char *name = field_of(gauge, version, index)->file;

			if (!name ||
			    !gauge_set_has(wanted & ~pass.skipped & ~pass.done[index], gauge))
				continue;

			int found = read_file(files, cgroup, own, version, name);

			parse_file(found > 0 ? files->text.data : NULL, name, &pass, values);
			if (found < 0 || (found && gauge_set_has(IO_BYTES, gauge) &&
					  !list_devices(files, version)))
				return false;
		}
	values->from_v1 = version == 1 ? values->present & ~pass.skipped : 0;
	return true;
}

bool cgroup_files_read(struct cgroup_files *files, const struct cgroup_node *cgroup,
		       gauge_set wanted, struct gauge_values *values)
{
	AUTO_CLOSE int own = hierarchy_open(files->hierarchy, cgroup);

	*values = (struct gauge_values){ 0 };
	return own >= 0 && read_version(files, cgroup, own, 2, wanted, values) &&
	       read_version(files, cgroup, own, 1, wanted, values);
}

static bool read_from_proc(struct cgroup_files *files, const char *name)
{
	struct path_text path = path_format("%s/%s", files->proc, name);

	return file_read(AT_FDCWD, path.text, FILE_LIMIT, &files->text, NULL) == 0;
}

bool cgroup_files_read_host_kills(struct cgroup_files *files, uint64_t *kills)
{
	static const struct gauge_field field = { "vmstat", "oom_kill ", " ", 1 };

	*kills = 0;
	return read_from_proc(files, field.file) && parse_field(files->text.data, &field, kills);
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
