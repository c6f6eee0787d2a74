#include "perfrecord/record_parse.h"

#include "perfrecord/record_attributes.h"
#include "perfrecord/record_values.h"

#define AT(field) offsetof(struct record_options, field)
#define REFUSED NULL, 0

/* Defines the setter of an option that adds to what a sample holds. */
#define SAMPLE_FIELDS(name, bits)                                                              \
	static int name(UNUSED const char *text, void *options, UNUSED struct hc_error *error) \
	{                                                                                      \
		((struct record_options *)options)->sampling.fields |= (bits);                 \
		return 0;                                                                      \
	}

SAMPLE_FIELDS(sample_timestamp, PERF_SAMPLE_TIME)
SAMPLE_FIELDS(sample_identifier, PERF_SAMPLE_IDENTIFIER)
SAMPLE_FIELDS(sample_period, PERF_SAMPLE_PERIOD)
SAMPLE_FIELDS(sample_cpu, PERF_SAMPLE_CPU)
SAMPLE_FIELDS(sample_raw_samples, PERF_SAMPLE_RAW | PERF_SAMPLE_CPU)
SAMPLE_FIELDS(sample_data, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)
SAMPLE_FIELDS(sample_phys_data, PERF_SAMPLE_PHYS_ADDR)
SAMPLE_FIELDS(sample_data_page_size, PERF_SAMPLE_DATA_PAGE_SIZE)
SAMPLE_FIELDS(sample_code_page_size, PERF_SAMPLE_CODE_PAGE_SIZE)
SAMPLE_FIELDS(sample_weight, PERF_SAMPLE_WEIGHT)
SAMPLE_FIELDS(sample_all_cgroups, PERF_SAMPLE_CGROUP)

static const struct option_spec event_options[] = {
	{ "event", 'e', "EVENTS", set_events, 0, "what to sample; cycles by default" },
	{ "filter", 0, "FILTER", set_filter, 0, "keep the hits of the last -e for which it holds" },
	{ "exclude-perf", 0, NULL, set_exclude_self, 0, "drop our own hits of the last -e" },
	{ "freq", 'F', "HZ|max", set_frequency, AT(sampling.frequency), "4000 by default" },
	{ "strict-freq", 0, NULL, option_flag, AT(sampling.strict_frequency),
	  "fail if the kernel allows less" },
	{ "count", 'c', "N", set_count, AT(sampling.period), "sample every Nth event" },
	{ "all-user", 0, NULL, option_flag, AT(sampling.user_only), "sample user mode only" },
	{ "all-kernel", 0, NULL, option_flag, AT(sampling.kernel_only), "sample the kernel only" },
	{ "delay", 'D', "MS", set_delay, AT(delay_ms),
	  "wait before sampling; -1 waits for `enable`" },
	{ 0 },
};

static const struct option_spec target_options[] = {
	{ "all-cpus", 'a', NULL, option_flag, AT(scope.all_cpus), "every task" },
	{ "cpu", 'C', "LIST", set_cpus, AT(scope.cpus), "every task on these CPUs, like 0,2-3" },
	{ "pid", 'p', "LIST", set_id_list, AT(scope.processes), "processes, and their children" },
	{ "tid", 't', "LIST", set_id_list, AT(scope.threads), "threads" },
	{ "uid", 'u', "USER", set_text, AT(scope.user), "a user's tasks" },
	{ "cgroup", 'G', "LIST", set_cgroups, 0, "limit the events before it to cgroups" },
	{ "no-inherit", 'i', NULL, option_flag, AT(scope.no_inherit), "leave out new children" },
	{ 0 },
};

static const struct option_spec content_options[] = {
	{ NULL, 'g', NULL, set_call_graph, AT(sampling.call_graph), "stacks, by frame pointers" },
	{ "call-graph", 0, "MODE", set_call_graph, AT(sampling.call_graph),
	  "stacks: fp[,DEPTH], dwarf[,BYTES] or lbr" },
	{ "user-callchains", 0, NULL, option_flag, AT(sampling.user_chains_only),
	  "only their user part" },
	{ "kernel-callchains", 0, NULL, option_flag, AT(sampling.kernel_chains_only),
	  "only their kernel part" },
	{ "clockid", 'k', "CLOCK", set_clock, AT(sampling.clock), "monotonic by default" },
	{ "timestamp", 'T', NULL, sample_timestamp, 0, "times; always on" },
	{ "sample-identifier", 0, NULL, sample_identifier, 0, "event ids; always on" },
	{ "period", 'P', NULL, sample_period, 0, "periods" },
	{ "sample-cpu", 0, NULL, sample_cpu, 0, "CPUs" },
	{ "raw-samples", 'R', NULL, sample_raw_samples, 0, "raw payloads" },
	{ "data", 'd', NULL, sample_data, 0, "data addresses" },
	{ "phys-data", 0, NULL, sample_phys_data, 0, "physical addresses" },
	{ "data-page-size", 0, NULL, sample_data_page_size, 0, "the page size of data" },
	{ "code-page-size", 0, NULL, sample_code_page_size, 0, "the page size of code" },
	{ "weight", 'W', NULL, sample_weight, 0, "weights" },
	{ "all-cgroups", 0, NULL, sample_all_cgroups, 0, "cgroups" },
	{ "namespaces", 0, NULL, option_flag, AT(side_band.namespaces), "new tasks' namespaces" },
	{ "switch-events", 0, NULL, option_flag, AT(side_band.switches), "context switches" },
	{ "buildid-mmap", 0, NULL, option_flag, AT(side_band.build_ids),
	  "new mappings' build ids" },
	{ "no-bpf-event", 0, NULL, option_flag, AT(side_band.no_bpf),
	  "leave out BPF programs' names" },
	{ "no-buildid", 'B', NULL, set_nothing, 0, "list no binaries' build ids; always so" },
	{ "no-buildid-cache", 'N', NULL, set_nothing, 0, "leave ~/.debug alone; always so" },
	{ "tail-synthesize", 0, NULL, option_flag, AT(side_band.existing_tasks_last),
	  "read /proc at a file's end, not its start" },
	{ 0 },
};

static const struct option_spec file_options[] = {
	{ "output", 'o', "FILE", set_text, AT(output), "perf.data by default; - for a pipe" },
	{ "compression-level", 'z', "[=N]", set_compression, AT(zstd_level), "compress with zstd" },
	{ "mmap-pages", 'm', "PAGES|SIZE", set_pages, AT(pages), "of each CPU's ring" },
	{ "mmap-flush", 0, "SIZE", set_size, AT(least_flush), "let this much gather in a ring" },
	{ "no-buffering", 0, NULL, option_flag, AT(sampling.unbuffered),
	  "write each sample at once" },
	{ "threads", 0, "[=N|cpu]", set_threads, AT(threads),
	  "that drain the rings; one for 16 CPUs by default" },
	{ "overwrite", 0, NULL, option_flag, AT(sampling.overwrite),
	  "keep the newest samples in memory until a dump" },
	{ "switch-output", 0, "[=WHEN]", set_rotation, AT(rotation),
	  "dump on SIGUSR2, or at a size (1G) or time (30s)" },
	{ "switch-output-event", 0, "EVENTS", set_trigger, AT(triggers),
	  "dump when one of them happens" },
	{ "switch-max-files", 0, "N", set_count, AT(rotation.max_files),
	  "keep the newest N dumps" },
	{ "timestamp-filename", 0, NULL, option_flag, AT(rotation.stamp_last),
	  "add the time to the file's name" },
	{ "max-size", 0, "SIZE", set_size, AT(max_size), "stop when a file is this large" },
	{ 0 },
};

static const struct option_spec running_options[] = {
	{ "control", 0, "fifo:CONTROL[,ACK]", set_control, AT(control),
	  "take commands; also fd:N[,N]" },
	{ "quiet", 'q', NULL, option_flag, AT(quiet), "print only errors" },
	{ "verbose", 'v', NULL, option_flag, AT(verbose), "print the events as they were opened" },
	{ "dry-run", 0, NULL, option_flag, AT(dry_run), "check the options, and stop" },
	{ "help", 'h', NULL, option_flag, AT(help), "show this help" },
	{ 0 },
};

static const struct option_spec refused_options[] = {
	{ "affinity", 0, "[]", REFUSED, "use taskset" },
	{ "aio", 0, "[]", REFUSED, NULL },
	{ "aux-sample", 0, "[]", REFUSED, NULL },
	{ "branch-any", 'b', "[]", REFUSED, "write -e EVENT/branch_type=any/" },
	{ "branch-filter", 'j', "[]", REFUSED, "write -e EVENT/branch_type=KIND/" },
	{ "buildid-all", 0, "[]", REFUSED, "use --buildid-mmap" },
	{ "clang-opt", 0, "[]", REFUSED, NULL },
	{ "clang-path", 0, "[]", REFUSED, NULL },
	{ "debuginfod", 0, "[]", REFUSED, NULL },
	{ "group", 0, "[]", REFUSED, "write -e {A,B}" },
	{ "intr-regs", 'I', "[]", REFUSED, NULL },
	{ "kcore", 0, "[]", REFUSED, NULL },
	{ "no-samples", 'n', "[]", REFUSED, "write -e dummy" },
	{ "num-thread-synthesize", 0, "[]", REFUSED, NULL },
	{ "off-cpu", 0, "[]", REFUSED, "record sched:sched_switch with -g instead" },
	{ "per-thread", 0, "[]", REFUSED, NULL },
	{ "pfm-events", 0, "[]", REFUSED, "write -e PMU/TERMS/" },
	{ "proc-map-timeout", 0, "[]", REFUSED, NULL },
	{ "realtime", 'r', "[]", REFUSED, "use chrt" },
	{ "running-time", 0, "[]", REFUSED, NULL },
	{ "snapshot", 'S', "[]", REFUSED, "for a flight recorder use --overwrite" },
	{ "stat", 's', "[]", REFUSED, NULL },
	{ "synth", 0, "[]", REFUSED, NULL },
	{ "timestamp-boundary", 0, "[]", REFUSED, NULL },
	{ "transaction", 0, "[]", REFUSED, NULL },
	{ "user-regs", 0, "[]", REFUSED, NULL },
	{ "vmlinux", 0, "[]", REFUSED, NULL },
	{ 0 },
};

struct record_option_groups record_option_groups(struct record_options *options)
{
	return (struct record_option_groups){ {
		{ "Events", event_options, options },
		{ "Targets", target_options, options },
		{ "What is recorded", content_options, options },
		{ "Rings and files", file_options, options },
		{ "Running", running_options, options },
		{ NULL, refused_options, options },
	} };
}

/* The first reason why the options cannot hold together, or NULL. */
static const char *find_conflict(const struct record_options *options)
{
	const struct record_sampling *sampling = &options->sampling;
	const struct record_side_band *side_band = &options->side_band;
	const struct rotation *rotation = &options->rotation;

	if (sampling->frequency && sampling->period)
		return "-F and -c both set the rate; choose one";
	if (sampling->user_only && sampling->kernel_only)
		return "--all-user and --all-kernel leave nothing to sample; choose one";
	if (options->placed_events && !record_watches_cpus(options))
		return "-G limits a recording of whole CPUs; add -a, and leave out -p, -t and -u";
	if (options->excludes_self && options->threads > 1)
		return "--exclude-perf hides only one thread; leave out --threads";
	if (rotation->max_files && !rotation->stamp_last)
		return "--switch-max-files counts dumps; add --switch-output";
	if (rotation->stamp_last && options->output && strcmp(options->output, "-") == 0)
		return "a pipe cannot be renamed or rotated; give -o a file";
	if (record_has_rings(options, true) && sampling->clock == CLOCK_MONOTONIC_RAW)
		return "--overwrite cannot match -k monotonic_raw to tasks' lives; use monotonic";
	if (!record_has_rings(options, false) && side_band->namespaces)
		return "--namespaces is not supported with --overwrite; leave it out";
	return NULL;
}

int record_options_parse(struct record_options *options, int argc, char **argv,
			 struct hc_error *error)
{
	struct record_option_groups groups = record_option_groups(options);
	struct command_line line = { groups.list, argc, argv, .is_perf_style = true };

	*options = (struct record_options){ .words = argv, .sampling.clock = CLOCK_MONOTONIC };
	if (!(options->events = hc_events_new(error)) ||
	    !(options->triggers = hc_events_new(error)) || options_read(&line, error) < 0)
		return -1;
	options->command = line.first_operand < argc ? argv + line.first_operand : NULL;
	options->help = line.wants_help;
	if (options->help)
		return 0;
	if (options->triggers->list.count)
		options->rotation.cause = ROTATE_ON_SIGNAL;
	options->rotation.stamp_last |= options->rotation.cause != ROTATE_NEVER;
	if (!options->events->list.count && record_add_default_event(options->events, error) < 0)
		return -1;
	if (record_set_attributes(options, error) < 0)
		return -1;

	const char *conflict = find_conflict(options);

	return conflict ? error_set(error, EINVAL, "%s", conflict) : 0;
}

int record_check(int argc, char **argv, const char **program, struct hc_error *error)
{
	CLEANUP(record_options_free) struct record_options options;

	if (record_options_parse(&options, argc, argv, error) < 0)
		return -1;
	*program = options.command ? options.command[0] : NULL;
	if (options.help || options.dry_run)
		return error_set(error, EINVAL, "%s records nothing; leave it out",
				 options.help ? "--help" : "--dry-run");
	if (options.control)
		return error_set(error, EINVAL,
				 "--control would cut the session off from the daemon; use the "
				 "FIFOs in its directory");
	if (options.output && strcmp(options.output, "-") == 0)
		return error_set(error, EINVAL,
				 "-o - would write into the session's log; give a file");
	return 0;
}
