#include "symbols/cache/table_directory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/own_files.h"
#include "base/units.h"

#define KEY_FILE "key"
#define DISK_BLOCK (4 * KIB)

struct file_name {
	char text[48];
};

static struct file_name name_of(const struct stored_table *table)
{
	struct file_name name;

	snprintf(name.text, sizeof(name.text), "%016" PRIx64 "-%" PRIx64 ".table", table->content,
		 table->service);
	return name;
}

static bool parse_name(const char *name, struct stored_table *table)
{
	char *rest;

	table->content = strtoull(name, &rest, 16);
	table->service = strtoull(rest + (*rest == '-'), NULL, 16);
	return strcmp(name_of(table).text, name) == 0;
}

static int hash_program(uint64_t *hash, struct hc_error *error)
{
	AUTO_CLOSE int program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	char part[16 * KIB];
	ssize_t size;

	*hash = 0;
	while ((size = read(program, part, sizeof(part))) > 0)
		*hash = XXH3_64bits_withSeed(part, (size_t)size, *hash);
	return size < 0 ? error_system(error, "cannot read /proc/self/exe") : 0;
}

static bool read_key(int directory, struct table_key *key)
{
	AUTO_CLOSE int file =
		openat(directory, KEY_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	return file >= 0 && own_file_is_plain(file) &&
	       read(file, key, sizeof(*key)) == (ssize_t)sizeof(*key);
}

static bool list_file(struct table_directory *directory, const char *name)
{
	struct stored_table table = { 0 };
	struct stat status;

	if (!parse_name(name, &table) || table_directory_find(directory, table.content) ||
	    fstatat(directory->descriptor, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISREG(status.st_mode) || status.st_size < (off_t)DISK_BLOCK)
		return false;
	table.size = roundup((uint64_t)status.st_size, DISK_BLOCK);
	table.used = MIN(MAX(status.st_mtim.tv_sec, 0), clock_wall() / SECOND) * SECOND;
	if (directory->bytes.total + table.size > directory->bytes.bound ||
	    !array_append(&directory->tables, table))
		return false;
	shares_add(&directory->bytes, table.service, table.size);
	return true;
}

int table_directory_open(struct table_directory *directory, const char *path, uint64_t max_bytes,
			 struct hc_error *error)
{
	uint64_t program;

	*directory = (struct table_directory){
		.descriptor = own_directory_open(AT_FDCWD, path, path, error),
		.bytes.bound = max_bytes,
	};
	if (directory->descriptor < 0 || hash_program(&program, error) < 0)
		return -1;

	AUTO_CLOSEDIR DIR *listing = directory_open(directory->descriptor, ".");
	bool is_current = read_key(directory->descriptor, &directory->key) &&
			  directory->key.program == program;

	if (!listing)
		return error_system(error, "cannot list %s", path);
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (!is_current ||
		    (strcmp(entry->d_name, KEY_FILE) != 0 && !list_file(directory, entry->d_name)))
			unlinkat(directory->descriptor, entry->d_name, 0);
	if (!is_current) {
		directory->key.program = program;
		arc4random_buf(&directory->key.seed, sizeof(directory->key.seed));
	}
	return 0;
}

void table_directory_close(struct table_directory *directory)
{
	close_descriptor(&directory->descriptor);
	array_free(&directory->tables);
	shares_free(&directory->bytes);
}

struct stored_table *table_directory_find(const struct table_directory *directory, uint64_t content)
{
	array_for_each(table, &directory->tables)
		if (table->content == content)
			return table;
	return NULL;
}

void table_directory_evict(struct table_directory *directory, struct stored_table *table,
			   stored_tables *evicted)
{
	/* Without the memory to note it, it stays on the disk until the next start. */
	(void)array_append(evicted, *table);
	shares_remove(&directory->bytes, table->service, table->size);
	array_remove(&directory->tables, (size_t)(table - directory->tables.items), 1);
}

/* Of the service that has most, the idle table that was used longest ago. */
static struct stored_table *choose_victim(const struct table_directory *directory)
{
	struct stored_table *victim = NULL;
	uint64_t most = 0;

	array_for_each(table, &directory->tables) {
		uint64_t used = shares_used(&directory->bytes, table->service);

		if (table->is_in_use ||
		    (victim && (COMPARE(used, most) ?: COMPARE(victim->used, table->used)) <= 0))
			continue;
		victim = table;
		most = used;
	}
	return victim;
}

bool table_directory_add(struct table_directory *directory, struct stored_table table,
			 stored_tables *evicted)
{
	uint64_t needed = table.size = roundup(table.size, DISK_BLOCK);

	array_for_each(other, &directory->tables)
		needed += other->is_in_use ? other->size : 0;
	if (needed > directory->bytes.bound || !array_append(&directory->tables, table))
		return false;
	shares_add(&directory->bytes, table.service, table.size);
	while (directory->bytes.total > directory->bytes.bound)
		table_directory_evict(directory, choose_victim(directory), evicted);
	return true;
}

void table_directory_expire(struct table_directory *directory, int64_t time, stored_tables *evicted)
{
	for (size_t i = directory->tables.count; i-- > 0;)
		if (!directory->tables.items[i].is_in_use && directory->tables.items[i].used < time)
			table_directory_evict(directory, &directory->tables.items[i], evicted);
}

/* It is written with the first table, since the disk may have been full at the start. */
static bool save_key(const struct table_directory *directory)
{
	struct table_key saved;

	if (read_key(directory->descriptor, &saved) && saved.seed == directory->key.seed)
		return true;

	AUTO_CLOSE int file = own_file_create_private(directory->descriptor, KEY_FILE, O_WRONLY);

	return file >= 0 && file_write(file, &directory->key, sizeof(directory->key)) == 0;
}

int table_directory_create_file(const struct table_directory *directory,
				const struct stored_table *table)
{
	if (!table_directory_has_space(directory, table->size) || !save_key(directory))
		return -1;
	return own_file_create_private(directory->descriptor, name_of(table).text, O_WRONLY);
}

int table_directory_open_file(const struct table_directory *directory,
			      const struct stored_table *table)
{
	AUTO_CLOSE int file = openat(directory->descriptor, name_of(table).text,
				     O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	return file >= 0 && own_file_is_plain(file) ? take_descriptor(&file) : -1;
}

void table_directory_remove_file(const struct table_directory *directory,
				 const struct stored_table *table)
{
	unlinkat(directory->descriptor, name_of(table).text, 0);
}

bool table_directory_has_space(const struct table_directory *directory, uint64_t size)
{
	struct statvfs disk;

	return fstatvfs(directory->descriptor, &disk) == 0 &&
	       disk.f_bavail * disk.f_frsize >= size + directory->bytes.bound;
}
