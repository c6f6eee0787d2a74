/* The commands through which a fuzzed recording is read, each as far as its last byte of output. */
#include <argz.h>

#include "cli/commands.h"
#include "fuzz.h"

/* For what goes second by second: weeks of that are within the limits, and slower than a fuzzer
 * waits. */
#define MINUTE_OF_IT "--at @1798168327 --window 1m"

/* FILE stands for the recording. */
static const struct {
	int (*run)(int argc, char **argv);
	const char *line;
} questions[] = {
	{ command_report, "report -i FILE" },
	{ command_report, "report -i FILE --children --by binary,symbol,line --json" },
	{ command_report,
	  "report -i FILE --by time:1s,container,pod,unit,pid,tid,cpu,event,host " MINUTE_OF_IT },
	{ command_report, "report -i FILE --by process,field:pid --sum pid --cgroup /a* --json" },
	{ command_ps, "ps -i FILE" },
	{ command_ps, "ps -i FILE --json --comm w*" },
	{ command_events, "events -i FILE --stacks" },
	{ command_events, "events -i FILE --stacks --json" },
	{ command_latency, "latency runqueue -i FILE --by comm" },
	{ command_latency,
	  "latency -i FILE --from cpu-clock --to sched:sched_switch --key cpu --json "
	  "--slower-than 1ns" },
	{ command_flame, "flame -i FILE -o -" },
	{ command_flame, "flame -i FILE -o null.svg" },
	{ command_diff, "diff FILE FILE --by symbol --children" },
	{ command_export, "export -i FILE --format folded" },
	{ command_export, "export -i FILE --format perf.data -o -" },
	{ command_export, "export -i FILE --format perfetto -o - " MINUTE_OF_IT },
	{ command_export, "export -i FILE --format pprof -o -" },
	{ command_export, "export -i FILE --format speedscope -o -" },
	{ command_snapshot, "snapshot -i FILE -o -" },
	{ command_why, "why -i FILE" },
	{ command_why, "why -i FILE --json --cgroup /a --at @1798168327 --window 3s" },
	{ command_report, "report -i FILE --only-event off-cpu --children" },
	{ command_stat, "stat -i FILE" },
	{ command_stat, "stat -i FILE --json -I 1s --at @1798168327 --window 6s" },
	{ command_report, "report -i FILE -I 1s --at @1798168327 --window 6s" },
	{ command_snapshot, "snapshot -i FILE -o - --cgroup /a --at @1798168328 --window 1s" },
};

const uint8_t fuzz_question_count = LENGTH(questions);

bool fuzz_ask(uint8_t choice, const char *path)
{
	char *arguments[32];
	AUTO_FREE char *words = NULL;
	size_t size;

	choice %= fuzz_question_count;
	require(argz_create_sep(questions[choice].line, ' ', &words, &size) == 0);
	require(argz_replace(&words, &size, "FILE", path, NULL) == 0);
	require(argz_count(words, size) < LENGTH(arguments));
	require(symlink("/dev/null", "null.svg") == 0 || errno == EEXIST);
	argz_extract(words, size, arguments);

	int status = questions[choice].run((int)argz_count(words, size), arguments);

	require(status != EXIT_USAGE);
	return status == EXIT_SUCCESS;
}
