#include "export/perfdata_samples.h"

#include <limits.h>
#include <stdio.h>

#include "base/units.h"
#include "perfdata/describe.h"

/* Anonymous code keeps its addresses, which lie below all the places of binaries. */
#define PLACE_SIZE (4 * GIB)
#define USER_PLACES (UINT64_C(1) << 52)
#define MODULE_PLACES UINT64_C(0xffc0000000000000)
#define KERNEL_TEXT UINT64_C(0xffffffff81000000)
#define KERNEL_SIZE (GIB - 16 * MIB)

enum {
	MOST_FRAMES = 4096,
	MOST_PLACES = 1 << 21,
	/* Past this many, the reader is simply told again. */
	MOST_REMEMBERED = 1 << 22,
};

enum place_kind {
	PLACE_FILE,
	PLACE_ANONYMOUS,
	PLACE_KERNEL,
	PLACE_MODULE, /* or another kernel */
};

/* Its strings are in the exporter's pool. */
struct place {
	uint32_t path;
	uint32_t build_id;
	enum place_kind kind;
	/* Not part of the key. */
	uint32_t earlier_builds; /* at the same path */
	bool announced;
};

/* A thread as the reader knows it. Each new process has a number of its own, from 1. */
struct known_thread {
	int32_t tid;
	/* Not part of the key. */
	int32_t pid;
	uint32_t process;
	uint32_t name;
};

struct known_mapping {
	uint32_t process;
	uint32_t place;
};

struct path_use {
	uint32_t path;
	uint32_t builds; /* not part of the key */
};

struct sample_exporter {
	const char *kernel_build_id;
	struct string_pool strings;
	struct string_pool cgroups; /* a path's number is its id */
	ROW_SET(struct place) places;
	ROW_SET(struct path_use) paths;
	ROW_SET(struct known_thread) threads;
	ROW_SET(struct known_mapping) mappings;
	uint32_t processes;
	bool failed;

	const struct chunk *chunk;
	ARRAY(uint32_t) place_of; /* each of its binaries */
	struct stamp stamp;
	struct buffer *records;
	struct buffer *build_ids;
	uint64_t chain[MOST_FRAMES + 1];
};

struct sample_exporter *sample_exporter_new(const char *kernel_build_id)
{
	struct sample_exporter *exporter = calloc(1, sizeof(*exporter));

	if (!exporter)
		return NULL;
	exporter->kernel_build_id = kernel_build_id;
	exporter->places.set =
		row_set_make(sizeof(struct place), offsetof(struct place, earlier_builds));
	exporter->paths.set = row_set_make(sizeof(struct path_use), sizeof(uint32_t));
	exporter->threads.set = row_set_make(sizeof(struct known_thread), sizeof(int32_t));
	exporter->mappings.set =
		row_set_make(sizeof(struct known_mapping), sizeof(struct known_mapping));
	exporter->stamp.sample_type = EXPORT_SAMPLE_TYPE;
	return exporter;
}

void sample_exporter_free(struct sample_exporter *exporter)
{
	if (!exporter)
		return;
	string_pool_free(&exporter->strings);
	string_pool_free(&exporter->cgroups);
	row_set_free(&exporter->places.set);
	row_set_free(&exporter->paths.set);
	row_set_free(&exporter->threads.set);
	row_set_free(&exporter->mappings.set);
	array_free(&exporter->place_of);
	free(exporter);
}

static uint32_t keep_text(struct sample_exporter *exporter, struct string_pool *pool,
			  const char *text)
{
	uint32_t number = string_pool_intern(pool, text, strlen(text));

	exporter->failed |= number == ROW_NONE;
	return number == ROW_NONE ? 0 : number;
}

static struct place place_for(struct sample_exporter *exporter, const struct chunk_binary *binary)
{
	const char *path = chunk_text(exporter->chunk, binary->path);
	const char *build_id = chunk_text(exporter->chunk, binary->build_id);
	enum place_kind kind = PLACE_FILE;

	if (binary->kind == CHUNK_BINARY_ANONYMOUS || !*path) {
		kind = PLACE_ANONYMOUS;
		path = "//anon";
	} else if (binary->kind == CHUNK_BINARY_KERNEL && strcmp(path, "[kernel]") != 0) {
		kind = PLACE_MODULE;
	} else if (binary->kind == CHUNK_BINARY_KERNEL) {
		bool is_ours = *build_id && strcmp(build_id, exporter->kernel_build_id) == 0;

		kind = is_ours ? PLACE_KERNEL : PLACE_MODULE;
		path = is_ours ? PERFDATA_KERNEL_NAME : "[other_kernel]";
	}
	/* perf must not name a module's frames, whose offsets are not from its start. */
	if (kind == PLACE_MODULE)
		build_id = "";
	return (struct place){ .path = keep_text(exporter, &exporter->strings, path),
			       .build_id = keep_text(exporter, &exporter->strings, build_id),
			       .kind = kind };
}

bool sample_exporter_begin(struct sample_exporter *exporter, const struct chunk *chunk)
{
	exporter->chunk = chunk;
	exporter->place_of.count = 0;
	if (exporter->mappings.count > MOST_REMEMBERED ||
	    exporter->threads.count > MOST_REMEMBERED) {
		row_set_clear(&exporter->mappings.set);
		row_set_clear(&exporter->threads.set);
	}
	array_for_each(binary, &chunk->binaries) {
		struct place place = place_for(exporter, binary);
		uint32_t count = exporter->places.count;
		uint32_t row = row_set_intern(&exporter->places.set, &place);
		uint32_t use =
			row_set_intern(&exporter->paths.set, &(struct path_use){ place.path, 0 });

		if (row >= MOST_PLACES || use == ROW_NONE ||
		    !array_append(&exporter->place_of, row))
			return false;
		if (row == count)
			exporter->places.items[row].earlier_builds =
				exporter->paths.items[use].builds++;
	}
	return !exporter->failed;
}

static struct hc_mmap range_of(const struct sample_exporter *exporter, uint32_t place)
{
	switch (exporter->places.items[place].kind) {
	case PLACE_FILE:
		return (struct hc_mmap){ .start = USER_PLACES + place * PLACE_SIZE,
					 .size = PLACE_SIZE };
	case PLACE_ANONYMOUS:
		return (struct hc_mmap){ .size = USER_PLACES };
	case PLACE_KERNEL:
		return (struct hc_mmap){ .start = KERNEL_TEXT,
					 .size = KERNEL_SIZE,
					 .offset = KERNEL_TEXT };
	default:
		return (struct hc_mmap){ .start = MODULE_PLACES + place * PLACE_SIZE,
					 .size = PLACE_SIZE };
	}
}

/* perf keeps one binary for each path, so "/bin/./app" is how it is told of a second build. */
static void spell_path(struct buffer *spelled, const char *path, uint32_t earlier_builds)
{
	const char *name = basename(path);

	buffer_put(spelled, path, (size_t)(name - path));
	for (uint32_t i = 0; *path == '/' && i < MIN(earlier_builds, PATH_MAX / 4); i++)
		buffer_printf(spelled, "./");
	buffer_printf(spelled, "%s", name);
}

static void put_mapping(struct sample_exporter *exporter, uint32_t row)
{
	struct place *place = &exporter->places.items[row];
	struct hc_mmap mmap = range_of(exporter, row);
	AUTO_BUFFER struct buffer path = { 0 };
	uint8_t build_id[BUILD_ID_ROOM];

	spell_path(&path, string_pool_get(&exporter->strings, place->path), place->earlier_builds);
	mmap.path = buffer_text(&path);
	mmap.build_id = build_id;
	mmap.build_id_size =
		build_id_parse(string_pool_get(&exporter->strings, place->build_id), build_id);
	if (mmap.build_id_size && !place->announced)
		describe_build_id(exporter->build_ids, &mmap, place->kind == PLACE_KERNEL);
	place->announced = true;
	if (place->kind == PLACE_KERNEL)
		mmap.path = PERFDATA_KERNEL_NAME "_text";
	if (place->kind == PLACE_KERNEL || place->kind == PLACE_MODULE)
		synthesise_kernel_mmap(exporter->records, &exporter->stamp, &mmap);
	else
		synthesise_mmap(exporter->records, &exporter->stamp, &mmap);
	exporter->failed |= path.failed;
}

/* `process` is 0 for the kernel. */
static uint64_t address_of(struct sample_exporter *exporter, const struct chunk_frame *frame,
			   uint32_t process)
{
	struct known_mapping mapping = { process, exporter->place_of.items[frame->binary] };
	uint32_t count = exporter->mappings.count;
	uint32_t row = row_set_intern(&exporter->mappings.set, &mapping);
	struct hc_mmap range = range_of(exporter, mapping.place);

	exporter->failed |= row == ROW_NONE;
	if (row == count)
		put_mapping(exporter, mapping.place);
	if (exporter->places.items[mapping.place].kind == PLACE_MODULE)
		return range.start + frame->offset % range.size;
	return range.start + MIN(frame->offset, range.size - 2);
}

/* Fills in `chain` and returns its length. */
static size_t build_chain(struct sample_exporter *exporter, uint32_t stack, uint32_t process)
{
	const struct chunk *chunk = exporter->chunk;
	uint64_t previous = 0;
	size_t length = 0;

	for (; stack && length < MOST_FRAMES; stack = chunk->stacks.items[stack].caller) {
		const struct chunk_frame *frame =
			&chunk->frames.items[chunk->stacks.items[stack].frame];
		bool in_kernel = chunk->binaries.items[frame->binary].kind == CHUNK_BINARY_KERNEL;
		uint64_t context = in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
		bool is_return = context == previous;

		if (!is_return)
			exporter->chain[length++] = previous = context;
		exporter->chain[length++] =
			address_of(exporter, frame, in_kernel ? 0 : process) + is_return;
	}
	return length;
}

/* A fork is what makes perf forget an earlier holder of the id. `process` is 0 for a leader. */
static uint32_t put_thread(struct sample_exporter *exporter, int32_t pid, int32_t tid,
			   uint32_t process, chunk_string name)
{
	const char *text = chunk_text(exporter->chunk, name);
	uint32_t kept_name = keep_text(exporter, &exporter->strings, text);
	uint32_t row = row_set_intern(&exporter->threads.set, &(struct known_thread){ .tid = tid });

	exporter->stamp.pid = pid;
	exporter->stamp.tid = tid;
	if (row == ROW_NONE) {
		exporter->failed = true;
		return 0;
	}

	struct known_thread *known = &exporter->threads.items[row];

	if (!known->process || known->pid != pid || (process && known->process != process)) {
		*known = (struct known_thread){ tid, pid, process ?: ++exporter->processes, 0 };
		if (tid > 0)
			synthesise_fork(exporter->records, &exporter->stamp,
					process ? (struct hc_parent){ pid, pid }
						: (struct hc_parent){ -1, -1 });
	}
	if (tid >= 0 && known->name != kept_name)
		synthesise_comm(exporter->records, &exporter->stamp, text, false);
	known->name = kept_name;
	return known->process;
}

static uint32_t put_process(struct sample_exporter *exporter, const struct chunk_thread *thread)
{
	bool leads = thread->pid == thread->tid;
	uint32_t process = put_thread(exporter, thread->pid, thread->pid, 0,
				      leads ? thread->comm : thread->process);

	return leads ? process
		     : put_thread(exporter, thread->pid, thread->tid, process, thread->comm);
}

/* Ids are made up too, since the real ones repeat after a reboot. */
static uint64_t put_cgroup(struct sample_exporter *exporter, uint32_t row)
{
	const char *path = chunk_text(exporter->chunk, exporter->chunk->cgroups.items[row].path);
	uint32_t count = string_pool_count(&exporter->cgroups);
	uint32_t id = keep_text(exporter, &exporter->cgroups, path);

	if (id == count)
		synthesise_cgroup(exporter->records, &exporter->stamp, id, path);
	return id;
}

bool sample_exporter_put(struct sample_exporter *exporter, const struct chunk_sample *sample,
			 uint64_t event_id, struct buffer *records, struct buffer *build_ids)
{
	static const struct chunk_thread unknown = { .pid = -1, .tid = -1 };
	const struct chunk_thread *thread =
		sample->thread ? &exporter->chunk->threads.items[sample->thread] : &unknown;

	exporter->records = records;
	exporter->build_ids = build_ids;
	exporter->stamp.time = MAX(exporter->stamp.time, (uint64_t)sample->time);

	size_t length = build_chain(exporter, sample->stack, put_process(exporter, thread));
	uint64_t cgroup = put_cgroup(exporter, thread->cgroup);
	bool in_kernel = length && exporter->chain[0] == PERF_CONTEXT_KERNEL;
	size_t start = synthesis_begin(records, PERF_RECORD_SAMPLE,
				       in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);

	buffer_put_u64(records, event_id);
	buffer_put_u64(records, length ? exporter->chain[1] : 0);
	buffer_put_u32(records, (uint32_t)thread->pid);
	buffer_put_u32(records, (uint32_t)thread->tid);
	buffer_put_u64(records, exporter->stamp.time);
	buffer_put_u32(records, (uint32_t)sample->cpu);
	buffer_put_u32(records, 0);
	buffer_put_u64(records, sample->period);
	buffer_put_u64(records, length);
	buffer_put(records, exporter->chain, length * sizeof(*exporter->chain));
	buffer_put_u64(records, cgroup);
	synthesis_end(records, start);
	return !exporter->failed;
}
