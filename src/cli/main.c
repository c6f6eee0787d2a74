/* Finds the command and runs it. */
#include <stdio.h>
#include <string.h>

#include "base/suggest.h"
#include "cli/commands.h"
#include "cli/options.h"

static int command_help(int argc, char **argv);

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary; /* NULL hides the command */
} commands[] = {
	{ "daemon", command_daemon, "Run and control the recorder" },
	{ "history", command_history, NULL },
	{ "http", command_http, NULL },
	{ "status", command_status, "Show health, time covered, gaps, losses and own cost" },
	{ "doctor", command_doctor, "Show what this host allows, and how to mend each lack" },
	{ "snapshot", command_snapshot, "Save a range of history as one portable file" },
	{ "record", command_record, "Sample events into perf.data, with perf record's options" },
	{ "top", command_top, "Show cgroups, processes and functions, live or at any past time" },
	{ "report", command_report, "Show where the samples went" },
	{ "why", command_why, "Show what threads were waiting for, and behind whom" },
	{ "ps", command_ps, "List the tasks that lived in a range, exited ones too" },
	{ "stat", command_stat, "Show counters and resource use per cgroup, as a tree" },
	{ "events", command_events, "List each event in order of time, with its fields" },
	{ "latency", command_latency, "Measure the time between paired events" },
	{ "flame", command_flame, "Draw a flame graph, as a page with a timeline or as SVG" },
	{ "diff", command_diff, "Show what grew and what shrank between two ranges or files" },
	{ "export", command_export, "Write samples in another tool's format" },
	{ "fleet", command_fleet, "Make the ClickHouse tables that a fleet ships its history to" },
	{ "ship", command_ship, NULL },
	{ "help", command_help, "Show a command's options, with examples" },
};

static const char examples[] =
	"  sudo hindcast daemon start                      record this host from now on\n"
	"  sudo hindcast report                            who used the CPU in the last 5 minutes\n"
	"  sudo hindcast report --at 03:12 --by container  and around 03:12 last night\n"
	"  sudo hindcast ps --since 1h --comm cc1          tasks, even those long gone\n";

static void print_overview(FILE *stream)
{
	fputs("Usage: hindcast COMMAND [OPTION...]\n"
	      "       hindcast --help | --version\n\n"
	      "An always-on performance flight recorder for Linux hosts and their containers.\n\n"
	      "Commands:\n",
	      stream);
	for (size_t i = 0; i < LENGTH(commands); i++)
		if (commands[i].summary)
			fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].summary);
	fprintf(stream, "\nExamples:\n%s", examples);
}

static int run(int argc, char **argv)
{
	struct suggestion suggestion = { .typed = argv[0] };

	for (size_t i = 0; i < LENGTH(commands); i++) {
		if (strcmp(commands[i].name, argv[0]) == 0)
			return commands[i].run(argc, argv);
		if (commands[i].summary)
			suggestion_offer(&suggestion, commands[i].name);
	}
	if (argv[0][0] == '-')
		return cli_misuse("a command must come before %s; see `hindcast --help`", argv[0]);
	return cli_misuse("unknown command '%s'%s; see `hindcast --help`", argv[0],
			  suggestion_hint(&suggestion, ""));
}

static bool asks_for_help(const char *word)
{
	return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int command_help(int argc, char **argv)
{
	if (argc > 1 && !asks_for_help(argv[1]))
		return run(2, (char *[]){ argv[1], "--help", NULL });
	print_overview(stdout);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_overview(stderr);
		return EXIT_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("hindcast " HINDCAST_VERSION);
		return cli_finish(EXIT_SUCCESS);
	}
	return cli_finish((asks_for_help(argv[1]) ? command_help : run)(argc - 1, argv + 1));
}
