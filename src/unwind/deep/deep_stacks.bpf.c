/*
 * Copies the part of a user stack that perf's own copy will lack, in the interrupt that takes the
 * sample. It runs as the sampling clock's timer expires. A program on the event itself would have
 * the kernel drop, uncounted, every sample that lands in another BPF program or a call on a map.
 */
#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "unwind/deep/deep_stacks_abi.h"

#define RELOCATED __attribute__((preserve_access_index))
#define PAGE_OF(address) ((address) & ~(__u64)(STACK_PAGE_SIZE - 1))

enum {
	PF_IO_WORKER = 0x10,
	PF_KTHREAD = 0x200000,
	/* The kernel maps nothing else this near to the top of the main thread's stack. */
	MAIN_STACK_GAP = 128 << 20,
	MOST_SAMPLED_PAGES = 16,
};

struct hrtimer {
	__s64 _softexpires;
	void *function;
} RELOCATED;

struct hw_perf_event {
	struct hrtimer hrtimer;
} RELOCATED;

struct perf_event_attr {
	__u64 config2;
} RELOCATED;

struct perf_event {
	struct perf_event_attr attr;
	struct hw_perf_event hw;
} RELOCATED;

struct mm_struct {
	unsigned long start_stack;
} RELOCATED;

/* This and the registers are x86-64's. */
struct thread_struct {
	unsigned long fsbase;
} RELOCATED;

struct pt_regs {
	unsigned long ip;
	unsigned long sp;
} RELOCATED;

struct task_struct {
	unsigned int flags;
	struct mm_struct *mm;
	int tgid;
	struct thread_struct thread;
} RELOCATED;

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The reader puts in a larger ring while it is needed. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_RINGBUF);
			__uint(max_entries, STACK_PAGE_SIZE);
		});
} rings SEC(".maps");

const volatile __u64 event_mark;   /* the `config2` of our events */
const volatile __u64 sampled_size; /* of perf's copy */

__u64 size_limit; /* of a stack; a deeper one is not copied */
__u64 clock_handler;
bool has_written;
struct stack_hint hints[STACK_HINT_SLOTS];

/* Every timer on the host comes by here, and nearly all leave at the first test. */
static __always_inline bool is_our_clock(struct hrtimer *timer)
{
	__u64 handler = (__u64)timer->function;

	if (clock_handler && handler != clock_handler)
		return false;

	struct perf_event *event =
		(void *)((char *)timer -
			 bpf_core_field_offset(((struct perf_event *)0)->hw.hrtimer));

	if (BPF_CORE_READ(event, attr.config2) != event_mark)
		return false;
	if (!clock_handler)
		clock_handler = handler;
	return true;
}

/* glibc and musl put a thread's block above its stack. It begins with its own address. */
static __always_inline bool is_thread_block(__u64 address)
{
	__u64 word;

	return bpf_probe_read_user(&word, sizeof(word), (void *)address) == 0 && word == address;
}

/* Where the stack ends, or 0 if it is not worth copying. Too high or low costs only room or frames.
 */
static __always_inline __u64 find_top(struct task_struct *task, struct stack_record *record)
{
	const struct stack_hint *hint = &hints[(__u32)task->tgid % STACK_HINT_SLOTS];
	bool is_hinted = hint->pid == (__u32)task->tgid && hint->until > bpf_ktime_get_ns();
	__u64 bottom = record->stack_pointer;
	__u64 main_top = task->mm->start_stack;
	__u64 thread_top = task->thread.fsbase;

	if (main_top - bottom < MAIN_STACK_GAP)
		return main_top - bottom <= size_limit ? main_top : 0;
	if (thread_top - bottom <= size_limit && is_thread_block(thread_top)) {
		record->thread_top = thread_top;
		return thread_top - (is_hinted ? hint->locals_size : 0);
	}
	if (!is_hinted)
		return 0;
	return bottom + (hint->unbounded_size < size_limit ? hint->unbounded_size : size_limit);
}

/* perf's copy also ends at a page that was never touched, as in the middle of a local array. */
static __always_inline __u64 end_of_sampled(__u64 bottom, __u64 top)
{
	__u64 end = bottom + sampled_size < top ? bottom + sampled_size : top;
	__u64 page = PAGE_OF(bottom);
	char byte;

	for (int count = 0; count <= MOST_SAMPLED_PAGES && page < end; count++) {
		if (bpf_probe_read_user(&byte, sizeof(byte), (void *)page))
			return page;
		page += STACK_PAGE_SIZE;
	}
	return end;
}

/* A copy leaves room for smaller ones, so the deepest stacks are the first to go without. */
static __always_inline bool has_room(void *ring, __u64 size)
{
	__u64 whole = bpf_ringbuf_query(ring, BPF_RB_RING_SIZE);
	__u64 spared = 3 * size < whole / 4 ? 3 * size : whole / 4;

	return bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) + size + spared <= whole;
}

/* `room`, in pages, has to be a constant. With 0 it only tells what was wanted. */
static __always_inline bool write_record(void *ring, const struct stack_record *head, __u32 room)
{
	__u64 size = sizeof(*head) + (__u64)room * STACK_PAGE_SIZE;
	struct stack_record *record =
		!room || has_room(ring, size) ? bpf_ringbuf_reserve(ring, size, 0) : NULL;

	if (!record)
		return false;
	__builtin_memcpy(record, head, __builtin_offsetof(struct stack_record, missing));
	record->page_count = room ? head->wanted_pages : 0;
#pragma clang loop unroll(disable)
	for (__u64 page = 0; page < room && page < head->wanted_pages; page++)
		record->missing[page] = (__u8)bpf_probe_read_user(
			(char *)(record + 1) + page * STACK_PAGE_SIZE, STACK_PAGE_SIZE,
			(void *)(head->address + page * STACK_PAGE_SIZE));
	record->time = bpf_ktime_get_ns();

	bool fills = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) >
		     bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / 4;

	bpf_ringbuf_submit(record, fills || !room ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
	return true;
}

static __always_inline bool write_pages(void *ring, const struct stack_record *head)
{
	if (head->wanted_pages <= 4)
		return write_record(ring, head, 4);
	if (head->wanted_pages <= 10)
		return write_record(ring, head, 10);
	if (head->wanted_pages <= 24)
		return write_record(ring, head, 24);
	if (head->wanted_pages <= 56)
		return write_record(ring, head, 56);
	if (head->wanted_pages <= 128)
		return write_record(ring, head, 128);
	return write_record(ring, head, STACK_MOST_PAGES);
}

SEC("tp_btf/hrtimer_expire_entry")
int BPF_PROG(copy_stack, struct hrtimer *timer)
{
	if (!is_our_clock(timer))
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();

	if (!task->mm || (task->flags & (PF_KTHREAD | PF_IO_WORKER)))
		return 0;

	const struct pt_regs *registers = (const struct pt_regs *)bpf_task_pt_regs(task);
	struct stack_record head;

	head.time = head.thread_top = head.page_count = head.unused = 0;
	head.due = (__u64)timer->_softexpires;
	head.instruction = registers->ip;
	head.stack_pointer = registers->sp;

	__u64 top = find_top(task, &head);
	__u64 start = end_of_sampled(head.stack_pointer, top);

	if (start >= top)
		return 0;

	__u64 pages = (top - 1 - PAGE_OF(start)) / STACK_PAGE_SIZE + 1;
	void *ring = bpf_map_lookup_elem(&rings, &(__u32){ 0 });

	if (!ring)
		return 0;
	head.address = PAGE_OF(start);
	head.cpu = bpf_get_smp_processor_id();
	head.wanted_pages = pages < STACK_MOST_PAGES ? (__u32)pages : STACK_MOST_PAGES;
	if (!has_written)
		has_written = true;
	if (!write_pages(ring, &head))
		write_record(ring, &head, 0);
	return 0;
}
