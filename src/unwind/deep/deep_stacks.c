#include "unwind/deep/deep_stacks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/units.h"
#include "budget/shares.h"
#include "capture/event.h"
#include "unwind/arch.h"
#include "unwind/deep/stack_ring.h"

#include "bpf/deep_stacks.skel.h"

#define LEAST_RING_SIZE (512 * KIB)
#define RING_SIZE_A_CPU (8 * MIB)
#define MOST_RING_SIZE (64 * MIB)
#define RING_REVIEW_INTERVAL (60 * SECOND)
#define HELD_SIZE_LIMIT (32 * MIB)

/* Copying this much takes about a fiftieth of a CPU, in the time of the task that is sampled. */
#define BYTES_A_SECOND (128 * MIB)

/* A sample follows its copy within microseconds, unless its virtual CPU is stopped in between. */
#define PAIRING_WINDOW (5 * MILLISECOND)
#define HINT_LIFE (10 * SECOND)

/* Above the last return address of a thread's stack. */
#define TOP_MARGIN 512

struct copy {
	uint64_t time;
	const struct stack_record *record; /* in the ring at `position`, unless it is `own` */
	uint64_t position;
	uint64_t service; /* that it counts against while it is held */
	bool is_own;
	bool is_claimed; /* its sample has come */
	bool is_held;
};

struct deep_stacks {
	struct deep_stacks_bpf *program;
	struct stack_ring ring;
	int descriptor;            /* of whichever ring is in use */
	ARRAY(struct copy) copies; /* in order of time */
	struct shares held;
	bool has_held;      /* since the last review */
	bool lacks_memory;  /* for another ring, until the next review */
	size_t pass_size;   /* of the copies that were wanted since the last release */
	size_t needed_size; /* of the ring, at most, since it was last reviewed */
	uint64_t reviewed;
};

static size_t size_of(const struct stack_record *record)
{
	return sizeof(*record) + (size_t)record->page_count * STACK_PAGE_SIZE;
}

/* The hardened copy took a lock that the interrupted code could hold. */
bool deep_stacks_can_hang(const char *release, const char *version)
{
	/* Debian's release names its ABI, and its version the upstream one. */
	const char *debian = strstr(version, " Debian ");
	const char *upstream = debian ? debian + strlen(" Debian ") : release;
	char number[32];

	snprintf(number, sizeof(number), "%.*s", (int)strspn(upstream, "0123456789."), upstream);
	return (strverscmp(number, "5.19") >= 0 && strverscmp(number, "6.1.36") < 0) ||
	       (strverscmp(number, "6.2") >= 0 && strverscmp(number, "6.3.10") < 0);
}

static void add_copy(const struct stack_record *record, uint64_t position, void *context)
{
	struct deep_stacks *stacks = context;
	size_t size = (size_t)record->wanted_pages * STACK_PAGE_SIZE;
	size_t index = stacks->copies.count;

	while (index > 0 && stacks->copies.items[index - 1].time > record->time)
		index--;
	/* Without memory for this, its stack is stored as truncated. */
	(void)array_insert(
		&stacks->copies, index,
		(struct copy){ .time = record->time, .record = record, .position = position });
	stacks->pass_size += size;
	stacks->needed_size = MAX(stacks->needed_size, MAX(4 * stacks->pass_size, 16 * size));
}

void deep_stacks_read(struct deep_stacks *stacks)
{
	if (stacks && stacks->program->bss->has_written &&
	    (stacks->ring.tail || stack_ring_map(&stacks->ring, NULL) == 0))
		stack_ring_scan(&stacks->ring, add_copy, stacks);
}

/*
 * A clock fires once a period, counted from when it was due. So a copy whose own sample was lost
 * cannot pass for that of the next, though the thread be at the same place.
 */
static bool belongs_to(const struct stack_record *record, const struct hc_record *sample)
{
	struct unwind_input input = { .register_mask = sample->sample.register_mask,
				      .registers = sample->sample.registers };
	uint64_t period = MAX(sample->sample.period, 1);

	return (record->time - record->due) / period == (sample->time - record->due) / period &&
	       record->stack_pointer == unwind_register(&input, arch.stack_pointer) &&
	       record->instruction == unwind_register(&input, arch.restored[RULE_PC]);
}

static bool is_marked(const struct deep_stacks *stacks, const struct hc_record *sample)
{
	return sample->event->attr.config2 == stacks->program->rodata->event_mark;
}

/* Only the last copy before a sample, on its CPU, can be its own. */
static struct copy *find_copy(struct deep_stacks *stacks, const struct hc_record *sample)
{
	if (!stacks || !stacks->copies.count || !is_marked(stacks, sample))
		return NULL;

	size_t low = array_upper_bound(&stacks->copies, time, sample->time);

	while (low-- > 0 && sample->time - stacks->copies.items[low].time < PAIRING_WINDOW) {
		struct copy *copy = &stacks->copies.items[low];

		if (copy->record->cpu != (uint32_t)sample->cpu)
			continue;
		if (!belongs_to(copy->record, sample))
			return NULL;
		copy->is_claimed = true;
		return copy;
	}
	return NULL;
}

bool deep_stacks_extend(struct deep_stacks *stacks, const struct hc_record *sample,
			struct unwind_input *input)
{
	const struct copy *copy = find_copy(stacks, sample);

	if (!copy)
		return true;

	const struct stack_record *record = copy->record;

	input->pages = (struct stack_pages){ record->address, STACK_PAGE_SIZE, record->page_count,
					     record->missing, record + 1 };
	return record->page_count > 0;
}

static struct stack_hint *renew_hint(struct deep_stacks *stacks, const struct hc_record *sample)
{
	struct stack_hint *hint =
		&stacks->program->bss->hints[(uint32_t)sample->pid % STACK_HINT_SLOTS];

	if (hint->pid != (uint32_t)sample->pid || hint->until < sample->time)
		*hint = (struct stack_hint){ .pid = (uint32_t)sample->pid };
	hint->until = MAX(hint->until, sample->time + HINT_LIFE);
	return hint;
}

void deep_stacks_learn(struct deep_stacks *stacks, const struct hc_record *sample,
		       const struct unwind_input *input, uint64_t reached, bool lacked)
{
	const struct stack_pages *pages = &input->pages;

	if (!stacks || (!lacked && !pages->count) || !is_marked(stacks, sample))
		return;

	const struct copy *copy = find_copy(stacks, sample);
	uint64_t thread_top = copy ? copy->record->thread_top : 0;
	uint64_t bottom = unwind_register(input, arch.stack_pointer);
	uint64_t copied = pages->count ? pages->address + pages->count * pages->page_size - bottom
				       : stacks->program->rodata->sampled_size;

	if (lacked) {
		struct stack_hint *hint = renew_hint(stacks, sample);

		hint->locals_size = 0;
		hint->unbounded_size = (uint32_t)MAX(hint->unbounded_size, 4 * copied);
	} else if (thread_top > reached + TOP_MARGIN) {
		renew_hint(stacks, sample)->locals_size =
			(uint32_t)(thread_top - reached - TOP_MARGIN);
	} else if (reached - bottom > copied / 4) {
		renew_hint(stacks, sample);
	}
}

/* Moves a copy out of the ring, with or without its pages. */
static bool make_own(struct copy *copy, bool with_pages)
{
	size_t size = with_pages ? size_of(copy->record) : sizeof(*copy->record);
	struct stack_record *record = malloc(size);

	if (!record)
		return false;
	memcpy(record, copy->record, size);
	if (!with_pages)
		record->page_count = 0;
	if (copy->is_own)
		free((void *)copy->record);
	copy->record = record;
	copy->is_own = true;
	return true;
}

static size_t pages_size(const struct copy *copy)
{
	return (size_t)copy->record->page_count * STACK_PAGE_SIZE;
}

/* Takes the pages of the oldest held copy of the service that holds most. */
static bool evict(struct deep_stacks *stacks)
{
	uint64_t service = shares_heaviest(&stacks->held).service;

	array_for_each(copy, &stacks->copies) {
		size_t size = pages_size(copy);

		if (!copy->is_held || copy->service != service || !size)
			continue;
		if (!make_own(copy, false))
			return false;
		shares_remove(&stacks->held, service, size);
		return true;
	}
	return false;
}

void deep_stacks_hold(struct deep_stacks *stacks, const struct hc_record *sample, uint64_t service)
{
	struct copy *copy = find_copy(stacks, sample);

	if (!copy || copy->is_held)
		return;

	bool fits = shares_allow(&stacks->held, service, pages_size(copy));

	while (fits && stacks->held.total + pages_size(copy) > stacks->held.bound)
		fits = evict(stacks);
	if (!make_own(copy, fits))
		return;
	copy->is_held = stacks->has_held = true;
	copy->service = service;
	shares_add(&stacks->held, service, pages_size(copy));
}

void deep_stacks_drop(struct deep_stacks *stacks, const struct hc_record *sample)
{
	struct copy *copy = find_copy(stacks, sample);

	if (!copy || !copy->is_held)
		return;
	copy->is_held = false;
	shares_remove(&stacks->held, copy->service, pages_size(copy));
}

/* The kernel answers once no program can be writing to the ring that was there before. */
static int install(struct deep_stacks *stacks, const struct stack_ring *ring)
{
	return bpf_map_update_elem(bpf_map__fd(stacks->program->maps.rings), &(uint32_t){ 0 },
				   &ring->descriptor, BPF_ANY);
}

static void replace_ring(struct deep_stacks *stacks, size_t size)
{
	struct stack_ring ring;
	size_t kept = 0;

	if (stack_ring_open(&ring, size, NULL) < 0 || stack_ring_map(&ring, NULL) < 0 ||
	    install(stacks, &ring) < 0) {
		stack_ring_close(&ring);
		stacks->lacks_memory = true;
		return;
	}
	deep_stacks_read(stacks);
	array_for_each(copy, &stacks->copies)
		if (copy->is_own || make_own(copy, true))
			stacks->copies.items[kept++] = *copy;
	stacks->copies.count = kept;
	stack_ring_close(&stacks->ring);
	stacks->ring = ring;
	dup3(ring.descriptor, stacks->descriptor, O_CLOEXEC);
}

/* It grows at once, and shrinks after a whole interval in which less would have done. */
static void fit_ring(struct deep_stacks *stacks, uint64_t now)
{
	bool reviews = now - stacks->reviewed > RING_REVIEW_INTERVAL;
	size_t most = MIN(RING_SIZE_A_CPU * (size_t)libbpf_num_possible_cpus(), MOST_RING_SIZE);
	size_t size = LEAST_RING_SIZE;

	while (size < stacks->needed_size && 2 * size <= most)
		size *= 2;
	if (reviews ? size != stacks->ring.size : size > stacks->ring.size && !stacks->lacks_memory)
		replace_ring(stacks, size);
	if (reviews) {
		/* Copies that were held leave holes in the heap. */
		if (stacks->has_held)
			malloc_trim(0);
		stacks->has_held = false;
		stacks->reviewed = now;
		stacks->needed_size = 0;
		stacks->lacks_memory = false;
	}
}

void deep_stacks_release(struct deep_stacks *stacks, uint64_t time)
{
	uint64_t oldest = UINT64_MAX;
	size_t kept = 0;

	if (!stacks)
		return;
	array_for_each(copy, &stacks->copies) {
		bool awaits_sample = !copy->is_claimed && copy->time + PAIRING_WINDOW > time;

		if (copy->is_held || awaits_sample) {
			oldest = copy->is_own ? oldest : MIN(oldest, copy->position);
			stacks->copies.items[kept++] = *copy;
		} else if (copy->is_own) {
			free((void *)copy->record);
		}
	}
	stacks->copies.count = kept;
	if (stacks->ring.tail)
		stack_ring_release(&stacks->ring, oldest);
	fit_ring(stacks, time);
	stacks->pass_size = 0;
}

void deep_stacks_mark(struct deep_stacks *stacks, struct perf_event_attr *attr)
{
	if (!stacks)
		return;
	/* A clock ignores this word. */
	attr->config2 = stacks->program->rodata->event_mark;
	stacks->program->bss->size_limit = MIN(BYTES_A_SECOND / attr->sample_freq,
					       (uint64_t)STACK_MOST_PAGES * STACK_PAGE_SIZE);
}

int deep_stacks_descriptor(const struct deep_stacks *stacks)
{
	return stacks ? stacks->descriptor : -1;
}

static int refusal(struct hc_error *error)
{
	if (errno == EPERM)
		return error_set(error, EPERM, "BPF is not permitted");
	return error_system(error, "the kernel refused the BPF program, which takes Linux 5.15 "
				   "and BTF");
}

static int start(struct deep_stacks *stacks, size_t sampled_size, struct hc_error *error)
{
	struct utsname system;
	uint64_t mark;

	if (uname(&system) < 0 || getrandom(&mark, sizeof(mark), GRND_INSECURE) < 0)
		return error_system(error, "cannot prepare the BPF program");
	if (deep_stacks_can_hang(system.release, system.version))
		return error_set(
			error, ENOTSUP,
			"reading them in BPF can hang Linux %s (mended in 6.1.36 and 6.3.10)",
			system.release);
	libbpf_set_print(NULL);
	if (!(stacks->program = deep_stacks_bpf__open()))
		return refusal(error);
	stacks->program->rodata->event_mark = mark;
	stacks->program->rodata->sampled_size = sampled_size;
	if (deep_stacks_bpf__load(stacks->program) < 0)
		return refusal(error);
	if (stack_ring_open(&stacks->ring, LEAST_RING_SIZE, error) < 0)
		return -1;
	if (install(stacks, &stacks->ring) < 0 || deep_stacks_bpf__attach(stacks->program) < 0 ||
	    (stacks->descriptor = fcntl(stacks->ring.descriptor, F_DUPFD_CLOEXEC, 0)) < 0)
		return refusal(error);
	return 0;
}

struct deep_stacks *deep_stacks_start(size_t sampled_size, struct hc_error *error)
{
	struct deep_stacks *stacks = allocate(sizeof(*stacks), error);

	if (!stacks)
		return NULL;
	*stacks = (struct deep_stacks){ .ring.descriptor = -1,
					.descriptor = -1,
					.held.bound = HELD_SIZE_LIMIT };
	if (start(stacks, sampled_size, error) < 0)
		deep_stacks_free(TAKE(stacks));
	/* libbpf has just freed its copy of the kernel's types, which is megabytes. */
	malloc_trim(0);
	return stacks;
}

void deep_stacks_free(struct deep_stacks *stacks)
{
	if (!stacks)
		return;
	array_for_each(copy, &stacks->copies)
		if (copy->is_own)
			free((void *)copy->record);
	array_free(&stacks->copies);
	shares_free(&stacks->held);
	deep_stacks_bpf__destroy(stacks->program);
	stack_ring_close(&stacks->ring);
	close_descriptor(&stacks->descriptor);
	free(stacks);
}
