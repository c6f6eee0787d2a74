#include "collect/cgroups/block_devices.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "host/mountinfo.h"

enum {
	FILE_LIMIT = 1 << 16,
	MOST_DEVICES = 1 << 16,
};

/* The text of a file, without its newline; "" if there is none. */
PRINTF(3)
static const char *text_at(struct block_devices *devices, int directory, const char *format, ...)
{
	char path[PATH_MAX];
	va_list values;

	va_start(values, format);
	vsnprintf(path, sizeof(path), format, values);
	va_end(values);
	if (file_read(directory, path, FILE_LIMIT, &devices->text, NULL) < 0)
		return "";
	*strchrnul(devices->text.data, '\n') = '\0';
	return devices->text.data;
}

/* Of the device whose directory is at `path`; 0 if there is none. */
static dev_t disk_at(struct block_devices *devices, int directory, const char *path)
{
	bool is_partition = *text_at(devices, directory, "%s/partition", path);

	return device_number_parse(
		text_at(devices, directory, "%s/%sdev", path, is_partition ? "../" : ""));
}

static dev_t disk_of(struct block_devices *devices, dev_t number)
{
	struct path_text path =
		path_format("%s/dev/block/%u:%u", devices->sys, major(number), minor(number));

	return disk_at(devices, AT_FDCWD, path.text);
}

static dev_t disk_named(struct block_devices *devices, const char *node)
{
	char path[PATH_MAX];

	if (!has_prefix(node, "/dev/"))
		return 0;
	snprintf(path, sizeof(path), "%s/class/block/%s", devices->sys, node + strlen("/dev/"));
	return disk_at(devices, AT_FDCWD, path);
}

static bool is_below(const char *path, const char *directory)
{
	size_t length = directory[1] ? strlen(directory) : 0;

	return strncmp(path, directory, length) == 0 && path[length] == '/';
}

/* By the mount table, since stat() would wait for a filesystem that hangs. */
static dev_t disk_holding(struct block_devices *devices, const char *file)
{
	AUTO_FREE char *path = strdup(file);
	AUTO_BUFFER struct buffer table = { 0 };
	struct mount_entry nearest = { .point = "", .source = "" };
	struct mount_entry mount;

	if (!path || !*path || mountinfo_read(devices->proc, &table, NULL) < 0)
		return 0;
	for (char *rest = table.data; mountinfo_next(&rest, &mount);)
		if (*mount.point && strlen(mount.point) >= strlen(nearest.point) &&
		    is_below(path, mount.point))
			nearest = mount;
	/* The file may itself be a device, and btrfs shows a number that is no disk's. */
	return disk_named(devices, path)
		       ?: disk_of(devices, nearest.device) ?: disk_named(devices, nearest.source);
}

static void add_lower(struct block_device *device, dev_t disk)
{
	array_for_each(known, &device->lower)
		if (*known == disk)
			return;
	if (disk && disk != device->disk)
		(void)array_append(&device->lower, disk);
}

static void describe(struct block_devices *devices, dev_t number, struct block_device *device)
{
	char path[PATH_MAX];

	device->disk = disk_of(devices, number) ?: number;
	snprintf(path, sizeof(path), "%s/dev/block/%u:%u/slaves", devices->sys, major(number),
		 minor(number));

	AUTO_CLOSEDIR DIR *listing = directory_open(AT_FDCWD, path);

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (entry->d_name[0] != '.')
			add_lower(device, disk_at(devices, dirfd(listing), entry->d_name));
	add_lower(device,
		  disk_holding(devices, text_at(devices, dirfd(listing), "../loop/backing_file")));
}

static void forget_all(struct block_devices *devices)
{
	map_for_each(entry, &devices->known) {
		array_free(&((struct block_device *)entry->value)->lower);
		free(entry->value);
	}
	map_free(&devices->known);
}

static void check(struct block_devices *devices)
{
	uint64_t events = strtoull(
		text_at(devices, AT_FDCWD, "%s/kernel/uevent_seqnum", devices->sys), NULL, 10);

	if (events != devices->events)
		forget_all(devices);
	devices->events = events;
	devices->checked = true;
}

const struct block_device *block_devices_find(struct block_devices *devices, dev_t number)
{
	static const struct block_device unknown;

	if (!devices->checked)
		check(devices);

	struct block_device *device = map_get(&devices->known, number);

	if (device)
		return device;
	if (devices->known.count >= MOST_DEVICES || !(device = calloc(1, sizeof(*device))) ||
	    !map_put(&devices->known, number, device)) {
		free(device);
		return &unknown;
	}
	describe(devices, number, device);
	return device;
}

void block_devices_expire(struct block_devices *devices)
{
	devices->checked = false;
}

void block_devices_free(struct block_devices *devices)
{
	forget_all(devices);
	buffer_free(&devices->text);
}
