/* What the sandbox does with perf.data's tracing data: as a whole, or as one event's format. */
#include <sanitizer/common_interface_defs.h>
#include <sanitizer/lsan_interface.h>
#include <signal.h>
#include <sys/wait.h>
#include <traceevent/event-parse.h>

#include "fuzz.h"
#include "tracepoints/formats.h"

/* This target's own stand-ins; see stand_ins.h. */
__typeof__(tep_alloc) real_alloc __asm__("__real_tep_alloc");
__typeof__(tep_alloc) fake_alloc __asm__("__wrap_tep_alloc");
__typeof__(tep_parse_format) real_parse __asm__("__real_tep_parse_format");
__typeof__(tep_parse_format) fake_parse __asm__("__wrap_tep_parse_format");

static struct tep_handle *handle;

struct tep_handle *fake_alloc(void)
{
	return handle = real_alloc();
}

static _Noreturn void die(UNUSED int number)
{
	_exit(1);
}

static void die_quietly(void)
{
	die(0);
}

/* libtraceevent crashes on some formats, hence the sandbox. A child finds out, and they are
 * skipped. */
enum tep_errno fake_parse(struct tep_handle *tep, struct tep_event **event, const char *text,
			  unsigned long size, const char *system)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGALRM };
	pid_t child = fork();
	int status;

	if (child == 0) {
		for (size_t i = 0; i < LENGTH(faults); i++)
			signal(faults[i], die);
		__sanitizer_set_death_callback(die_quietly);
		__sanitizer_set_report_fd((void *)STDOUT_FILENO); /* which is /dev/null */
		alarm(2);
		real_parse(tep, event, text, size, system);
		tep_free(tep);
		_exit(0);
	}
	require(child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child);
	return status == 0 ? real_parse(tep, event, text, size, system)
			   : TEP_ERRNO__PARSE_EVENT_FAILED;
}

static void put_tracing_data(struct buffer *body, const char *system, struct reader format)
{
	static const char start[] = "\x17\x08\x44tracing0.6\0\0\x08\0\x10\0";

	buffer_put(body, start, sizeof(start));
	for (int header = 0; header < 2; header++)
		buffer_put_zeros(body, 1 + sizeof(uint64_t));
	buffer_put_u32(body, 0);
	buffer_put_u32(body, 1);
	buffer_put(body, system, strlen(system) + 1);
	buffer_put_u32(body, 1);
	buffer_put_u64(body, format.left);
	buffer_put(body, format.next, format.left);
}

bool fuzz_one(struct reader input)
{
	static const char *const systems[] = { NULL, "sched", "raw_syscalls", "net" };
	const char *system = systems[reader_u8(&input) % LENGTH(systems)];
	AUTO_BUFFER struct buffer body = { 0 };
	AUTO_BUFFER struct buffer output = { 0 };

	if (system) {
		put_tracing_data(&body, system, input);
		input = reader_of(&body);
	}
	/* It leaks too. */
	__lsan_disable();

	bool parsed = formats_parse(NULL, &input, 1, &output);

	tep_free(TAKE(handle));
	__lsan_enable();
	return parsed && output.size > 0;
}

#define COMMON "name: e\nID: 7\nformat:\n" FIELD("int common_pid", 4, 4) "\n"
#define FIELD(declaration, offset, size) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:1;\n"

void fuzz_seeds(void)
{
	/* clang-format off */
	static const char *const formats[] = {
		COMMON FIELD("char comm[16]", 8, 16) FIELD("long prev_state", 24, 8)
		"\nprint fmt: \"%s %s\", REC->comm, (REC->prev_state & 255) ? "
		"__print_flags(REC->prev_state & 255, \"|\", { 0x01, \"S\" }, { 2, \"D\" }) : \"R\"\n",

		COMMON FIELD("long id", 8, 8) FIELD("unsigned long args[6]", 16, 48)
		"\nprint fmt: \"%% %*ld %lx\", 3, (long)REC->id, REC->args[0]\n",

		COMMON FIELD("__data_loc char[] name", 8, 4) FIELD("__u8 saddr[4]", 12, 4)
		FIELD("dev_t dev", 16, 4) FIELD("int state", 20, 4)
		"\nprint fmt: \"%s %pI4 %s\", __get_str(name), REC->saddr, "
		"__print_symbolic(REC->state, { 1, \"UP\" }, { DOWN, \"DOWN\" })\n",
	};
	/* clang-format on */

	for (size_t i = 0; i < LENGTH(formats); i++) {
		AUTO_BUFFER struct buffer text = { 0 };
		AUTO_BUFFER struct buffer body = { 0 };

		buffer_printf(&text, "%s", formats[i]);
		put_tracing_data(&body, "sched", reader_of(&text));
		fuzz_seed_with((uint8_t)(i + 1), &text);
		fuzz_seed_with(0, &body);
	}
}
