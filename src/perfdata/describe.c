#include "perfdata/describe.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/units.h"
#include "host/tracefs.h"
#include "perfdata/synthesis.h"
#include "symbols/kernel/kallsyms.h"

void describe_host(struct perfdata_writer *writer)
{
	struct buffer *cpus = perfdata_writer_feature(writer, FEATURE_CPU_COUNT);
	struct utsname host = { 0 };

	uname(&host);
	describe_string(perfdata_writer_feature(writer, FEATURE_HOSTNAME), host.nodename);
	describe_string(perfdata_writer_feature(writer, FEATURE_OS_RELEASE), host.release);
	describe_string(perfdata_writer_feature(writer, FEATURE_ARCH), host.machine);
	describe_string(perfdata_writer_feature(writer, FEATURE_VERSION),
			"hindcast " HINDCAST_VERSION);
	buffer_put_u32(cpus, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
	buffer_put_u32(cpus, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
}

void describe_kernel(struct perfdata_writer *writer)
{
	char text[BUILD_ID_TEXT_SIZE] = "";
	uint8_t id[BUILD_ID_ROOM];
	struct hc_mmap kernel = { .build_id = id, .path = PERFDATA_KERNEL_NAME };

	kallsyms_read_build_id("/sys/kernel/notes", text);
	kernel.build_id_size = build_id_parse(text, id);
	if (kernel.build_id_size)
		describe_build_id(perfdata_writer_feature(writer, FEATURE_BUILD_ID), &kernel, true);
}

void describe_command(struct perfdata_writer *writer, const char *program, char *const *words)
{
	struct buffer *body = perfdata_writer_feature(writer, FEATURE_COMMAND_LINE);
	uint32_t count = 0;

	while (words[count])
		count++;
	buffer_put_u32(body, count + 1);
	describe_string(body, program);
	while (*words)
		describe_string(body, *words++);
}

void describe_clock(struct perfdata_writer *writer, clockid_t clock, uint64_t time, int64_t wall)
{
	struct buffer *body = perfdata_writer_feature(writer, FEATURE_CLOCK_DATA);

	buffer_put_u32(body, 1); /* the version */
	buffer_put_u32(body, (uint32_t)clock);
	buffer_put_u64(body, (uint64_t)wall);
	buffer_put_u64(body, time);
}

void describe_build_id(struct buffer *body, const struct hc_mmap *mmap, bool in_kernel)
{
	uint16_t mode = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	size_t start = synthesis_begin(body, PERFDATA_BUILD_ID, mode | BUILD_ID_HAS_SIZE);
	size_t size = MIN(mmap->build_id_size, BUILD_ID_ROOM);

	buffer_put_u32(body, UINT32_MAX); /* of the host, not of a guest */
	buffer_put(body, mmap->build_id, size);
	buffer_put_zeros(body, BUILD_ID_ROOM - size);
	buffer_put(body, (uint8_t[4]){ (uint8_t)size }, 4);
	buffer_put(body, mmap->path, strnlen(mmap->path, PATH_MAX - 1));
	buffer_put_zeros(body, 1);
	synthesis_end(body, start);
}

void describe_sample_times(struct perfdata_writer *writer, uint64_t first, uint64_t last)
{
	struct buffer *body = perfdata_writer_feature(writer, FEATURE_SAMPLE_TIME);

	buffer_put_u64(body, first);
	buffer_put_u64(body, last);
}

static void put_word(struct buffer *body, const char *word)
{
	buffer_put(body, word, strlen(word) + 1);
}

/* A file of tracefs, after its size in 64 bits. */
static int put_file(struct buffer *body, int tracefs, const char *path, struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (file_read(tracefs, path, MIB, &text, error) < 0)
		return -1;
	buffer_put_u64(body, text.size);
	buffer_put(body, text.data, text.size);
	return 0;
}

struct search {
	uint64_t id;
	char name[2 * NAME_MAX + 2]; /* "SYSTEM:EVENT", once it is found */
};

static int note_match(const char *name, uint64_t id, void *context, UNUSED struct hc_error *error)
{
	struct search *search = context;

	if (id == search->id)
		snprintf(search->name, sizeof(search->name), "%s", name);
	return 0;
}

/* An event's name nearly always tells its tracepoint. Reading every id takes a long time. */
static int find_tracepoint(const char *name, struct search *search, struct hc_error *error)
{
	char system[NAME_MAX + 1];
	char event[NAME_MAX + 1];

	if (sscanf(name, "%255[^:]:%255[^:/]", system, event) == 2 &&
	    tracefs_find(system, event, note_match, search, error) < 0)
		return -1;
	if (!*search->name && tracefs_find("*", "*", note_match, search, error) < 0)
		return -1;
	return *search->name ? 0 : error_set(error, ENOENT, "the tracepoint %s has gone", name);
}

/* Formats are listed by system, and a system may appear again, so each gets a list of its own. */
static int put_format(struct buffer *body, int tracefs, const struct perfdata_output_event *event,
		      struct hc_error *error)
{
	struct search search = { .id = event->attr->config };
	char *name = search.name;
	char path[PATH_MAX];

	if (find_tracepoint(event->name, &search, error) < 0)
		return -1;

	const char *system = strsep(&name, ":");

	put_word(body, system);
	buffer_put_u32(body, 1);
	snprintf(path, sizeof(path), "events/%s/%s/format", system, name);
	return put_file(body, tracefs, path, error);
}

/* The constant strings that some fields point to. Only root may read them. */
static void put_kernel_strings(struct buffer *body, int tracefs)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (file_read(tracefs, "printk_formats", MIB, &text, NULL) < 0)
		text.size = 0;
	buffer_put_u32(body, (uint32_t)text.size);
	buffer_put(body, text.data, text.size);
}

int describe_tracepoints(struct buffer *body, const struct perfdata_output_event *events,
			 size_t count, struct hc_error *error)
{
	const uint8_t machine[] = { BYTE_ORDER == BIG_ENDIAN, sizeof(long) };
	uint32_t tracepoints = 0;

	for (size_t index = 0; index < count; index++)
		tracepoints += events[index].attr->type == PERF_TYPE_TRACEPOINT;
	if (!tracepoints)
		return 0;

	AUTO_CLOSE int tracefs = tracefs_open(error);

	if (tracefs < 0)
		return -1;
	put_word(body, "\x17\x08\x44tracing0.6");
	buffer_put(body, machine, sizeof(machine));
	buffer_put_u32(body, (uint32_t)getpagesize());
	put_word(body, "header_page");
	if (put_file(body, tracefs, "events/header_page", error) < 0)
		return -1;
	put_word(body, "header_event");
	if (put_file(body, tracefs, "events/header_event", error) < 0)
		return -1;
	buffer_put_u32(body, 0); /* ftrace's own formats */
	buffer_put_u32(body, tracepoints);
	for (size_t index = 0; index < count; index++)
		if (events[index].attr->type == PERF_TYPE_TRACEPOINT &&
		    put_format(body, tracefs, &events[index], error) < 0)
			return -1;
	buffer_put_u32(body, 0); /* kallsyms */
	put_kernel_strings(body, tracefs);
	buffer_put_u64(body, 0); /* ftrace's saved thread names */
	return body->failed ? error_memory(error) : 0;
}
