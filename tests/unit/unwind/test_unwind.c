/* The unwinder is checked against libgcc's, at every instruction of a stretch of real code. */
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <sys/auxv.h>
#include <ucontext.h>
#include <wchar.h>

#include "unit/elf/fixture.h"
#include "unwind/arch.h"
#include "unwind/unwind.h"

#define MAX_FRAMES 64
#define TRAP_FLAG 0x100

/* A thread as the kernel would have sampled it, and its true stack. */
struct snapshot {
	uint64_t registers[17];
	char stack[32 * KIB];
	size_t stack_size;
	void *frames[MAX_FRAMES];
	size_t frame_count;
};

struct trace {
	uint64_t addresses[MAX_FRAMES];
	size_t count;
	bool saw_stub;
	bool saw_vdso;
	bool saw_signal;
};

static struct symbolizer *symbolizer;
static struct snapshot snapshots[6000];
static size_t snapshot_count;

extern void *__libc_stack_end;

/* Reading a whole stack crosses the sanitizer's guard zones. */
static __attribute__((no_sanitize("address"))) void copy_stack(struct snapshot *snapshot,
							       const volatile char *top)
{
	snapshot->stack_size =
		MIN(sizeof(snapshot->stack), (uintptr_t)__libc_stack_end - (uintptr_t)top);
	for (size_t i = 0; i < snapshot->stack_size; i++)
		snapshot->stack[i] = top[i];
}

static void take_snapshot(UNUSED int number, UNUSED siginfo_t *information, void *context)
{
	static const int order[] = { REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
				     REG_R11, REG_R12, REG_R13, REG_R14, REG_R15 };
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	void *frames[MAX_FRAMES];

	if (snapshot_count == LENGTH(snapshots))
		return;

	struct snapshot *snapshot = &snapshots[snapshot_count++];
	int count = backtrace(frames, MAX_FRAMES);

	for (size_t i = 0; i < LENGTH(order); i++)
		snapshot->registers[i] = (uint64_t)registers[order[i]];
	copy_stack(snapshot, (const char *)registers[REG_RSP]);
	snapshot->frame_count = 0;
	for (int i = 0; i < count; i++)
		if (snapshot->frame_count || (greg_t)frames[i] == registers[REG_RIP])
			snapshot->frames[snapshot->frame_count++] = frames[i];
}

static __attribute__((noinline)) void set_flags(uint64_t flags)
{
	__builtin_ia32_writeeflags_u64(flags);
}

/* The first call of wcsspn() goes through the PLT and the dynamic linker's resolver. */
static void run_stepwise(UNUSED int number)
{
	static const wchar_t *volatile text = L"ab";
	uint64_t flags = __builtin_ia32_readeflags_u64();

	set_flags(flags | TRAP_FLAG);
	text += wcsspn(text, L"b") + (time(NULL) == 0);
	set_flags(flags);
}

static const struct rule *visit(void *context, uint64_t address)
{
	struct trace *trace = context;
	const struct mapping_owner owner = myself();
	struct stat status = { 0 };
	struct location location;
	Dl_info object;

	if (!dladdr((void *)address, &object) || trace->count == MAX_FRAMES)
		return NULL;

	bool is_vdso = (uint64_t)object.dli_fbase == getauxval(AT_SYSINFO_EHDR);
	AUTO_FREE char *path = is_vdso ? strdup("[vdso]") : realpath(object.dli_fname, NULL);

	assert_true(is_vdso || stat(path, &status) == 0);

	static uint64_t mapped;
	AUTO_FREE struct mapped_file *file = describe_file(path, status.st_dev, status.st_ino);
	struct mapping mapping = { is_vdso ? (uint64_t)object.dli_fbase : address, address + 1,
				   offset_of((void *)address), mapped = mapped ?: clock_monotonic(),
				   file };

	while (!symbolizer_locate(symbolizer, &mapping, &owner, address, mapped, &location)) {
		usleep(1000);
		symbolizer_update(symbolizer, clock_monotonic());
	}
	trace->addresses[trace->count++] = address;
	trace->saw_stub |= strcmp(location.symbol, "wcsspn@plt") == 0;
	trace->saw_vdso |= is_vdso;
	trace->saw_signal |= location.rule && (location.rule->flags & RULE_SIGNAL);
	return location.rule;
}

static struct unwind_input input_of(const struct snapshot *snapshot, size_t stack_size)
{
	return (struct unwind_input){ .register_mask = arch.sampled_registers,
				      .registers = snapshot->registers,
				      .stack = snapshot->stack,
				      .stack_size = stack_size };
}

/* Returns whether the stack is whole. Each frame that is found has to be the true one. */
static bool unwind_truly(const struct snapshot *snapshot, struct unwind_input input,
			 struct trace *trace)
{
	trace->count = 0;

	bool whole = unwind(&input, visit, trace) == UNWIND_WHOLE;

	assert_in_range(trace->count, 1, snapshot->frame_count);
	for (size_t i = 0; i < trace->count; i++)
		assert_in_range((uint64_t)snapshot->frames[i] - trace->addresses[i], 0, 1);
	assert_int_equal(whole, trace->count == snapshot->frame_count);
	return whole;
}

static bool unwind_snapshot(const struct snapshot *snapshot, size_t stack_size, struct trace *trace)
{
	return unwind_truly(snapshot, input_of(snapshot, stack_size), trace);
}

static void every_instruction_unwinds_to_the_entry(UNUSED void **state)
{
	struct trace trace = { 0 };

	for (size_t i = 0; i < snapshot_count; i++)
		assert_true(unwind_snapshot(&snapshots[i], snapshots[i].stack_size, &trace));
	assert_true(trace.saw_stub);
	assert_true(trace.saw_vdso);
	assert_true(trace.saw_signal);
}

static void a_short_copy_gives_a_true_beginning(UNUSED void **state)
{
	struct trace trace = { 0 };
	uint64_t seed = 1;

	for (size_t i = 0; i < snapshot_count; i++)
		unwind_snapshot(&snapshots[i], random_below(&seed, snapshots[i].stack_size),
				&trace);
}

/* With the copy cut anywhere, and the rest in small pages of which some may be missing. */
static void further_pages_complete_a_copy_and_a_missing_one_invents_nothing(UNUSED void **state)
{
	enum {
		PAGE = 64
	};
	static uint8_t missing[sizeof(snapshots->stack) / PAGE];
	static char bytes[sizeof(snapshots->stack)];
	struct trace trace = { 0 };
	uint64_t seed = 1;
	size_t cut_short = 0;

	for (size_t i = 0; i < snapshot_count; i++) {
		const struct snapshot *snapshot = &snapshots[i];
		struct unwind_input input =
			input_of(snapshot, random_below(&seed, snapshot->stack_size));
		size_t skipped = input.stack_size - input.stack_size % PAGE;
		bool has_holes = i % 2;

		memcpy(bytes, (const char *)snapshot->stack + skipped,
		       snapshot->stack_size - skipped);
		input.pages = (struct stack_pages){
			unwind_register(&input, arch.stack_pointer) + skipped, PAGE,
			(snapshot->stack_size - skipped + PAGE - 1) / PAGE, missing, bytes
		};
		for (size_t page = 0; page < input.pages.count; page++)
			if ((missing[page] = has_holes && !random_below(&seed, 8)))
				memset(bytes + page * PAGE, 0x11, PAGE);

		bool whole = unwind_truly(snapshot, input, &trace);

		assert_true(whole || has_holes);
		cut_short += !whole;
	}
	assert_true(cut_short > 0);
}

/* Made-up code, in which the hundreds of an address say what kind of function it is. */
enum {
	FRAMED = 100,
	FRAMELESS = 200,
	ENTRY = 300,
	STACK = 0x7000
};

static const struct rule *visit_made_up(void *context, uint64_t address)
{
	static const struct rule outermost = { .flags = RULE_OUTERMOST };
	struct trace *trace = context;

	trace->addresses[trace->count++] = address;
	return address < FRAMELESS ? &arch.framed : address < ENTRY ? &arch.at_entry : &outermost;
}

/* A frameless leaf, and one frame record that points beyond the copy. */
static bool unwind_made_up(const uint64_t *chain, size_t length, struct trace *trace)
{
	const uint64_t stack[] = { FRAMED + 10, STACK + 0x1000, FRAMED + 20 };
	const uint64_t registers[] = { STACK + 8, STACK, FRAMELESS }; /* bp, sp and ip */
	struct unwind_input input = { 7 << 6, registers, stack,          sizeof(stack),
				      chain,  length,    .reached = NULL };

	trace->count = 0;
	return unwind(&input, visit_made_up, trace) == UNWIND_WHOLE;
}

static void the_kernels_chain_continues_a_stack_only_while_it_is_sound(UNUSED void **state)
{
	const uint64_t sound[] = { FRAMELESS, FRAMED + 20, FRAMED + 30, ENTRY + 1 };
	const uint64_t broken[] = { FRAMELESS, FRAMED + 20, FRAMELESS + 1, ENTRY + 1 };
	const uint64_t unrelated[] = { FRAMELESS, FRAMED + 77, FRAMED + 30, ENTRY + 1 };
	const uint64_t expected[] = { FRAMELESS, FRAMED + 9, FRAMED + 19, FRAMED + 29, ENTRY };
	struct trace trace;

	assert_true(unwind_made_up(sound, LENGTH(sound), &trace));
	assert_int_equal(trace.count, LENGTH(expected));
	assert_memory_equal(trace.addresses, expected, sizeof(expected));

	assert_false(unwind_made_up(sound, LENGTH(sound) - 1, &trace));
	assert_false(unwind_made_up(broken, LENGTH(broken), &trace));
	assert_int_equal(trace.count, 4);
	assert_false(unwind_made_up(unrelated, LENGTH(unrelated), &trace));
	assert_int_equal(trace.count, 3);
}

static int set_up(UNUSED void **state)
{
	struct sigaction stepping = { .sa_sigaction = take_snapshot, .sa_flags = SA_SIGINFO };
	struct sigaction working = { .sa_handler = run_stepwise };
	struct hc_error error;
	void *frame;

	symbolizer = symbolizer_new(&(struct symbolizer_options){ 0 }, &error);
	backtrace(&frame, 1); /* loads libgcc, which a signal handler could not */
	sigaction(SIGTRAP, &stepping, NULL);
	sigaction(SIGUSR1, &working, NULL);
	raise(SIGUSR1);
	return symbolizer && snapshot_count ? 0 : -1;
}

static int tear_down(UNUSED void **state)
{
	symbolizer_free(symbolizer);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_instruction_unwinds_to_the_entry),
		cmocka_unit_test(a_short_copy_gives_a_true_beginning),
		cmocka_unit_test(further_pages_complete_a_copy_and_a_missing_one_invents_nothing),
		cmocka_unit_test(the_kernels_chain_continues_a_stack_only_while_it_is_sound),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
