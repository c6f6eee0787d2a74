#include "symbols/binaries/moved_code.h"

#include <elf.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/worker.h"
#include "host/procfs.h"
#include "symbols/process_files.h"

#define MAX_IDLE (10 * MINUTE)

enum {
	PAGE = 4096,
	MAX_COMPARED_PAGES = 256, /* spread over the whole */
	MAX_SEGMENTS = 64,
	MAX_COPIES = 4096,
	MAX_COMPARISONS = 64,
	/* A JIT that works where a library once lay must not use up everyone's comparisons. */
	PROCESS_BITS = 6,
	COMPARISONS_PER_SECOND = 8,
};

/* What is known of one mapping. Forked processes share it. */
struct copy {
	struct mapping proven; /* empty unless it is; it has no file */
	uint64_t used;
	bool comparing;
	bool sampled; /* before the last comparison began, so the copying was over */
};

struct moved_code {
	struct name_account *account;
	struct worker *worker;
	struct map copies;
	uint64_t now;
	uint64_t next_second;
	uint8_t started[1 << PROCESS_BITS]; /* in this second, by a hash of the pid */
};

struct comparison {
	struct job job;
	struct copy *copy;
	struct cpu_budget *budget;
	uint64_t service;
	struct mapping_owner owner;
	struct mapping memory; /* it has no file */
	struct mapping origin; /* with a copy of its file */
	struct mapping proven;
};

static bool holds_same_bytes(int memory, int file, const struct mapping *code)
{
	uint64_t pages = (code->end - code->start + PAGE - 1) / PAGE;
	uint64_t stride = (pages + MAX_COMPARED_PAGES - 1) / MAX_COMPARED_PAGES * PAGE;
	char in_memory[PAGE];
	char on_disk[PAGE];

	for (uint64_t done = 0; done < code->end - code->start; done += stride) {
		size_t size = MIN(code->end - code->start - done, PAGE);

		if (pread(memory, in_memory, size, (off_t)(code->start + done)) != (ssize_t)size ||
		    pread(file, on_disk, size, (off_t)(code->offset + done)) != (ssize_t)size ||
		    memcmp(in_memory, on_disk, size) != 0)
			return false;
	}
	return true;
}

static size_t read_segments(int file, Elf64_Phdr segments[MAX_SEGMENTS])
{
	Elf64_Ehdr header;

	if (pread(file, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return 0;

	ssize_t size = pread(file, segments, MIN(header.e_phnum, MAX_SEGMENTS) * sizeof(*segments),
			     (off_t)header.e_phoff);

	return (size_t)MAX(size, 0) / sizeof(*segments);
}

/* The part of `memory` that `code` would fill, if `origin` is a mapping of the segment `anchor`. */
static bool place(const struct mapping *origin, const struct mapping *memory,
		  const Elf64_Phdr *anchor, const Elf64_Phdr *code, struct mapping *part)
{
	uint64_t start =
		origin->start - origin->offset + anchor->p_offset - anchor->p_vaddr + code->p_vaddr;

	part->start = MAX(start, memory->start);
	part->end = MIN(start + code->p_filesz, memory->end);
	part->offset = code->p_offset + (part->start - start);
	return anchor->p_type == PT_LOAD && origin->offset + PAGE > anchor->p_offset &&
	       origin->offset < anchor->p_offset + anchor->p_filesz && code->p_type == PT_LOAD &&
	       (code->p_flags & PF_X) && part->start < part->end;
}

size_t moved_code_places(int file, const struct mapping *origin, const struct mapping *memory,
			 struct mapping places[MOVED_MAX_PLACES])
{
	Elf64_Phdr segments[MAX_SEGMENTS];
	size_t count = read_segments(file, segments);
	size_t found = 0;

	/* Segments may share a page of the file, so the origin may be of any of several. */
	for (size_t pair = 0; pair < count * count && found < MOVED_MAX_PLACES; pair++)
		found += place(origin, memory, &segments[pair / count], &segments[pair % count],
			       &places[found]);
	return found;
}

static int open_memory(pid_t tid)
{
	return open(path_format(PROCFS_ROOT "/%d/mem", tid).text, O_RDONLY | O_CLOEXEC);
}

static void run_comparison(struct job *job)
{
	struct comparison *comparison = (struct comparison *)job;
	const struct mapping_owner *owner = &comparison->owner;
	struct file_stamp stamp;
	AUTO_CLOSE int handle = open_mapped_file(&comparison->origin, owner, &stamp);
	AUTO_CLOSE int file = read_process_file(handle);
	struct mapping places[MOVED_MAX_PLACES] = { 0 };
	size_t count = moved_code_places(file, &comparison->origin, &comparison->memory, places);
	AUTO_CLOSE int memory = count ? open_memory(owner->tid) : -1;

	if (count && memory < 0)
		memory = open_memory(owner->pid);
	for (size_t i = 0; i < count && !comparison->proven.end; i++)
		if (holds_same_bytes(memory, file, &places[i]))
			comparison->proven = places[i];
}

static void finish_comparison(struct job *job)
{
	struct comparison *comparison = (struct comparison *)job;

	cpu_budget_spend(comparison->budget, comparison->service, job->cpu_ns);
	comparison->copy->proven = comparison->proven;
	comparison->copy->comparing = false;
	free(comparison->origin.file);
	free(comparison);
}

static void start_comparison(struct moved_code *moved, struct copy *copy,
			     const struct mapping *mapping, const struct mapping_owner *owner,
			     uint64_t service)
{
	struct comparison *comparison = malloc(sizeof(*comparison));

	if (!comparison)
		return;
	*comparison =
		(struct comparison){ .job = { .run = run_comparison, .finish = finish_comparison },
				     .copy = copy,
				     .budget = moved->account->budget,
				     .service = service,
				     .owner = *owner,
				     .memory = { .start = mapping->start, .end = mapping->end },
				     .origin = mapping->file->origin };
	comparison->origin.file = mapped_file_copy(comparison->origin.file);
	copy->comparing = comparison->origin.file && worker_submit(moved->worker, &comparison->job);
	if (!copy->comparing)
		finish_comparison(&comparison->job);
}

/* NULL if it is new, and there is no room or its process has had its turn. */
static struct copy *examine(struct moved_code *moved, const struct mapping *mapping,
			    const struct mapping_owner *owner, bool sampled)
{
	const uint64_t identity[] = { mapping->file->key, mapping->start, mapping->time };
	uint64_t key = XXH3_64bits(identity, sizeof(identity));
	struct copy *copy = map_get(&moved->copies, key);
	uint8_t *started = &moved->started[hash_bits((uint64_t)owner->pid, PROCESS_BITS)];

	if (copy && (copy->proven.end || copy->comparing || copy->sampled || !sampled))
		return copy;
	if (*started >= (sampled ? COMPARISONS_PER_SECOND : COMPARISONS_PER_SECOND / 2))
		return copy;

	uint64_t service = name_account_service(moved->account, owner, mapping->time);

	if (!name_account_allows(moved->account, service,
				 sampled ? PRIORITY_SMALL : PRIORITY_CAPTURE))
		return copy;
	if (!copy) {
		copy = moved->copies.count < MAX_COPIES ? calloc(1, sizeof(*copy)) : NULL;
		if (!copy || !map_put(&moved->copies, key, copy)) {
			free(copy);
			return NULL;
		}
	}
	++*started;
	start_comparison(moved, copy, mapping, owner, service);
	copy->used = moved->now;
	copy->sampled = sampled && copy->comparing;
	return copy;
}

void moved_code_notice(struct moved_code *moved, const struct mapping *mapping,
		       const struct mapping_owner *owner)
{
	if (mapping->file->origin.file && worker_held(moved->worker) < MAX_COMPARISONS / 2)
		examine(moved, mapping, owner, false);
}

enum moved_verdict moved_code_find(struct moved_code *moved, const struct mapping *mapping,
				   const struct mapping_owner *owner, uint64_t address,
				   struct mapping *as_file)
{
	struct copy *copy =
		mapping->file->origin.file ? examine(moved, mapping, owner, true) : NULL;

	if (!copy)
		return MOVED_NOT;
	copy->used = moved->now;
	if (copy->comparing)
		return MOVED_PENDING;
	if (address < copy->proven.start || address >= copy->proven.end)
		return MOVED_NOT;
	*as_file = mapping->file->origin;
	as_file->offset = copy->proven.offset + (as_file->start - copy->proven.start);
	return MOVED_PROVEN;
}

/* A refusal is cheap to get again, and must not fill the room of those that are proven. */
static bool drop_if_idle(void *value, void *context)
{
	const struct moved_code *moved = context;
	struct copy *copy = value;
	bool is_kept = copy->proven.end && moved->copies.count < MAX_COPIES * 7 / 8;

	if (copy->comparing || copy->used + (is_kept ? MAX_IDLE : 5 * SECOND) > moved->now)
		return false;
	free(copy);
	return true;
}

void moved_code_update(struct moved_code *moved, uint64_t now)
{
	moved->now = now;
	worker_collect(moved->worker);
	if (now < moved->next_second)
		return;
	moved->next_second = now + SECOND;
	memset(moved->started, 0, sizeof(moved->started));
	map_remove_if(&moved->copies, drop_if_idle, moved);
}

struct moved_code *moved_code_new(struct name_account *account, struct hc_error *error)
{
	AUTO_FREE struct moved_code *moved = allocate(sizeof(*moved), error);

	if (!moved)
		return NULL;
	moved->account = account;
	moved->now = clock_monotonic();
	moved->worker = worker_new("moved-code", MAX_COMPARISONS, error);
	return moved->worker ? TAKE(moved) : NULL;
}

void moved_code_free(struct moved_code *moved)
{
	if (!moved || !worker_free_unless_stuck(moved->worker))
		return;
	map_free_with_values(&moved->copies);
	free(moved);
}
