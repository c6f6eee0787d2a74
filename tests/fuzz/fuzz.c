/* libFuzzer's entry points. With FUZZ_SEEDS=DIRECTORY a target first puts its seeds there. */
#include "fuzz.h"

#include <ftw.h>
#include <limits.h>
#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/units.h"
#include "stand_ins.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct {
	char scratch[PATH_MAX];
	int scratch_directory;
	int first_directory;
	int seed_directory;
	unsigned seed_count;

	/* Of the input at hand. */
	ARRAY(void *) copies;
	ARRAY(int) files;
} run;

void fuzz_fail(const char *file, int line, const char *condition)
{
	char message[1024];

	/* Standard error may have been closed, but the sanitizers keep a way to it. */
	snprintf(message, sizeof(message), "%s:%d: this does not hold: %s", file, line, condition);
	__sanitizer_report_error_summary(message);
	abort();
}

static void *keep(void *copy)
{
	require(copy && array_append(&run.copies, copy));
	return copy;
}

static struct reader take_part(struct reader *input)
{
	size_t size = strlen(FUZZ_SEPARATOR);
	const uint8_t *end =
		input->left ? memmem(input->next, input->left, FUZZ_SEPARATOR, size) : NULL;
	struct reader part = reader_part(input, end ? (size_t)(end - input->next) : input->left);

	if (end)
		reader_bytes(input, size);
	return part;
}

struct reader fuzz_part(struct reader *input)
{
	struct reader part = take_part(input);
	size_t size = part.left;
	void *copy = keep(malloc(size ?: 1));

	reader_copy(&part, copy, size);
	return reader_make(copy, size);
}

char *fuzz_text(struct reader *input)
{
	struct reader part = take_part(input);
	char *copy = keep(calloc(part.left + 1, 1));

	reader_copy(&part, copy, part.left);
	return copy;
}

const char *fuzz_file(struct reader bytes)
{
	const struct timespec times[2] = { { FUZZ_NOW / SECOND, 0 }, { FUZZ_NOW / SECOND, 0 } };
	int file = memfd_create("input", MFD_CLOEXEC);
	char *path;

	require(file >= 0 && array_append(&run.files, file));
	require(file_write(file, bytes.next, bytes.left) == 0 && futimens(file, times) == 0);
	require(asprintf(&path, "/proc/self/fd/%d", file) > 0);
	return keep(path);
}

static void write_at(int directory, const char *path, struct reader bytes)
{
	AUTO_CLOSE int file = openat(directory, path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	/* Truncating to nothing first would have ext4 write each version to the disk. */
	require(file_write(file, bytes.next, bytes.left) == 0);
	require(ftruncate(file, (off_t)bytes.left) == 0);
}

void fuzz_write(const char *path, struct reader bytes)
{
	if (access(path, F_OK) < 0)
		for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
			mkdir(keep(strndup(path, (size_t)(slash - path))), 0700);
	write_at(AT_FDCWD, path, bytes);
}

void fuzz_write_everywhere(const char *const *paths, size_t count, struct reader bytes)
{
	bool linked = access("text", F_OK) == 0;

	fuzz_write("text", bytes);
	for (size_t i = 0; !linked && i < count; i++) {
		fuzz_write(paths[i], bytes);
		require(unlink(paths[i]) == 0 && link("text", paths[i]) == 0);
	}
}

void fuzz_touch(const char *text)
{
	volatile size_t length = strlen(text);

	(void)length;
}

void fuzz_read_specimen(const char *name, struct buffer *contents)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), SPECIMEN_DIRECTORY "/%s", name);
	require(file_read(AT_FDCWD, path, MIB, contents, NULL) == 0);
}

/* libFuzzer's own paths are relative to where it was started, so it gets that directory back. */
static bool try_input(const void *bytes, size_t size)
{
	require(fchdir(run.scratch_directory) == 0);
	stand_ins = (struct stand_ins){ 0 };

	bool accepted = fuzz_one(reader_make(bytes, size));

	array_for_each(copy, &run.copies)
		free(*copy);
	array_for_each(file, &run.files)
		close(*file);
	run.copies.count = run.files.count = 0;
	require(fchdir(run.first_directory) == 0);
	return accepted;
}

static void add_seed(const void *bytes, size_t size, bool is_sound)
{
	char name[32];

	snprintf(name, sizeof(name), "seed-%u", run.seed_count++);
	write_at(run.seed_directory, name, reader_make(bytes, size));
	if (try_input(bytes, size) != is_sound)
		fuzz_fail(name, 0, is_sound ? "the seed is accepted" : "the seed is refused");
}

/* One that is refused would leave all that lies behind the refusal untried. */
void fuzz_seed(const void *bytes, size_t size)
{
	add_seed(bytes, size, true);
}

void fuzz_seed_refused(const void *bytes, size_t size)
{
	add_seed(bytes, size, false);
}

void fuzz_seed_texts(const char *const *texts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fuzz_seed(texts[i], strlen(texts[i]));
}

void fuzz_seed_with(uint8_t choice, const struct buffer *bytes)
{
	AUTO_BUFFER struct buffer seed = { 0 };

	buffer_put(&seed, &choice, 1);
	buffer_put(&seed, bytes->data, bytes->size);
	fuzz_seed(seed.data, seed.size);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
			UNUSED struct FTW *position)
{
	return remove(path);
}

static void remove_scratch(void)
{
	nftw(run.scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static int open_directory(const char *path)
{
	int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	require(directory >= 0);
	return directory;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature */
int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	const char *seeds = getenv("FUZZ_SEEDS");

	snprintf(run.scratch, sizeof(run.scratch), "%s/hindcast-fuzz-XXXXXX",
		 getenv("TMPDIR") ?: "/tmp");
	require(mkdtemp(run.scratch) && atexit(remove_scratch) == 0);
	run.scratch_directory = open_directory(run.scratch);
	run.first_directory = open_directory(".");
	unsetenv("DEBUGINFOD_URLS");
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	require(freopen("/dev/null", "w", stdout));
	if (seeds) {
		run.seed_directory = open_directory(seeds);
		fuzz_seeds();
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	try_input(bytes, size);
	return 0;
}
