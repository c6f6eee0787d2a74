#include "debuginfo/debug_info.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/file.h"
#include "debuginfo/debug_split_finder.h"

#define MOST_BINARIES 16384
#define MOST_SITES (1 << 20)
#define MOST_BYTES (256 * MIB) /* of tables, frames and text, give or take one file's */
#define PARSE_TIMEOUT_S 60

struct binary {
	uint64_t bias;
	uint32_t placement;
	uint32_t path;
	uint32_t build_id;
	/* Not part of the key. */
	bool names_sought;
	struct symbol_table *names; /* or NULL */
	uint32_t last_asked; /* the list of its sites that wait for a look-up; ROW_NONE ends it */
};

struct site {
	uint64_t offset;
	uint32_t binary;
	/* Not part of the key. */
	uint32_t asked_before;
	uint32_t first_frame;
	uint32_t frame_count;
};

/* The binaries that had one kind of trouble. */
struct trouble {
	uint64_t count;
	uint32_t first_path;
};

struct debug_info {
	struct debug_finder finder;
	struct string_pool strings;
	ROW_SET(struct binary) binaries;
	ROW_SET(struct site) sites;
	ARRAY(struct source_frame) frames;
	uint64_t table_bytes;
	struct trouble without_lines;
	struct trouble without_split;
	struct trouble unreadable;
	uint64_t refused; /* requests, for want of room */
};

struct debug_info *debug_info_new(const struct debug_places *places, struct hc_error *error)
{
	AUTO_FREE struct debug_info *info = allocate(sizeof(*info), error);

	if (!info)
		return NULL;
	info->binaries.set =
		row_set_make(sizeof(struct binary), offsetof(struct binary, names_sought));
	info->sites.set = row_set_make(sizeof(struct site), offsetof(struct site, asked_before));
	info->finder = (struct debug_finder){ .places = *places, .sandbox = sandbox_new(error) };
	return info->finder.sandbox ? TAKE(info) : NULL;
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	array_for_each(binary, &info->binaries)
		symbol_table_free(binary->names);
	row_set_free(&info->binaries.set);
	row_set_free(&info->sites.set);
	array_free(&info->frames);
	string_pool_free(&info->strings);
	debug_server_free(&info->finder.server);
	sandbox_free(info->finder.sandbox);
	free(info);
}

const char *debug_info_text(const struct debug_info *info, uint32_t string)
{
	return string_pool_get(&info->strings, string);
}

static bool is_full(const struct debug_info *info)
{
	return info->table_bytes + info->strings.bytes.count +
		       info->frames.count * sizeof(struct source_frame) >
	       MOST_BYTES;
}

static uint32_t add_text(struct debug_info *info, const char *text)
{
	uint32_t number = string_pool_intern(&info->strings, text, strlen(text));

	info->refused += number == ROW_NONE;
	return number == ROW_NONE ? 0 : number;
}

/* Finds a row, or adds it if there are fewer than `most`. */
static uint32_t add_row(struct debug_info *info, struct row_set *set, uint32_t most,
			const void *row)
{
	uint32_t number = set->count < most ? row_set_intern(set, row) : row_set_find(set, row);

	info->refused += number == ROW_NONE;
	return number;
}

uint32_t debug_info_binary(struct debug_info *info, const char *path, const char *build_id,
			   const struct debug_placement *placement)
{
	if (!*build_id)
		return NO_DEBUG_BINARY;
	if (info->strings.bytes.count > MOST_BYTES) {
		info->refused++;
		return NO_DEBUG_BINARY;
	}

	struct binary binary = { .bias = placement->bias,
				 .placement = placement->kind,
				 .path = add_text(info, path),
				 .build_id = add_text(info, build_id),
				 .last_asked = ROW_NONE };

	return add_row(info, &info->binaries.set, MOST_BINARIES, &binary);
}

static void count_trouble(struct trouble *trouble, const struct binary *binary)
{
	if (trouble->count++ == 0)
		trouble->first_path = binary->path;
}

static int open_file(struct debug_info *info, const struct binary *binary, uint32_t content,
		     struct debug_outline *outline)
{
	return debug_finder_open(&info->finder, debug_info_text(info, binary->build_id),
				 debug_info_text(info, binary->path), content, outline);
}

/* The files of a task. Any but the debug file may be -1. */
struct inputs {
	int files[DEBUG_FILE_COUNT];
};

#define AUTO_INPUTS CLEANUP(close_inputs)

static void close_inputs(struct inputs *inputs)
{
	for (size_t i = 0; i < DEBUG_FILE_COUNT; i++)
		close_descriptor(&inputs->files[i]);
}

/* They need closing even after a failure. */
static bool open_inputs(struct debug_info *info, const struct binary *binary, bool for_lines,
			struct inputs *inputs)
{
	bool needs_code = binary->placement == PLACED_BY_BINARY;
	int *files = inputs->files;
	struct debug_outline outline;

	memset(inputs, -1, sizeof(*inputs));
	if (is_full(info)) {
		info->refused++;
		return false;
	}
	files[DEBUG_FILE] =
		open_file(info, binary, for_lines ? DEBUG_HAS_LINES : DEBUG_HAS_SYMBOLS, &outline);
	if (files[DEBUG_FILE] < 0 && for_lines)
		files[DEBUG_FILE] = open_file(info, binary, DEBUG_HAS_GO_TABLE, &outline);
	if (files[DEBUG_FILE] >= 0 && for_lines)
		files[DEBUG_SHARED_FILE] =
			debug_finder_open_shared(&info->finder, files[DEBUG_FILE], &outline);
	if (files[DEBUG_FILE] >= 0 && needs_code)
		files[DEBUG_BINARY_FILE] = open_file(info, binary, DEBUG_HAS_CODE, &outline);
	if (files[DEBUG_FILE] >= 0 && (!needs_code || files[DEBUG_BINARY_FILE] >= 0))
		return true;
	if (for_lines)
		count_trouble(&info->without_lines, binary);
	return false;
}

/* Returns the output of the task, or -1. */
static int parse(struct debug_info *info, const struct binary *binary, sandbox_task *task,
		 const struct inputs *inputs)
{
	struct debug_placement placement = { binary->placement, binary->bias };
	int files[DEBUG_FILE_COUNT];
	struct sandbox_call call = { task,  &placement,    sizeof(placement),
				     files, LENGTH(files), PARSE_TIMEOUT_S };

	for (size_t i = 0; i < LENGTH(files); i++)
		files[i] = inputs->files[inputs->files[i] < 0 ? DEBUG_FILE : i];

	int output = sandbox_run(info->finder.sandbox, &call);

	if (output < 0)
		count_trouble(&info->unreadable, binary);
	return output;
}

const char *debug_info_name(struct debug_info *info, uint32_t binary, uint64_t offset)
{
	if (binary == NO_DEBUG_BINARY)
		return "";

	struct binary *known = &info->binaries.items[binary];

	if (!known->names_sought) {
		AUTO_INPUTS struct inputs inputs;
		AUTO_CLOSE int output = open_inputs(info, known, false, &inputs)
						? parse(info, known, debug_parse_names, &inputs)
						: -1;

		known->names_sought = true;
		known->names = output < 0 ? NULL : symbol_table_map(output);
		info->table_bytes += known->names ? known->names->size : 0;
	}
	return known->names ? table_symbol(known->names, offset) : "";
}

void debug_info_ask(struct debug_info *info, uint32_t binary, uint64_t offset)
{
	if (binary == NO_DEBUG_BINARY)
		return;

	uint32_t *last = &info->binaries.items[binary].last_asked;
	struct site site = { offset, binary, .asked_before = *last };
	uint32_t fresh = info->sites.count;

	if (add_row(info, &info->sites.set, MOST_SITES, &site) == fresh)
		*last = fresh;
}

/* The output of debug_parse_lines(), and what its strings' numbers have become here. */
struct lines {
	struct reader reader;
	ARRAY(uint32_t) strings;
};

static uint32_t read_text(struct debug_info *info, struct lines *lines)
{
	uint64_t number = reader_varint(&lines->reader);

	if (number == lines->strings.count + 1 &&
	    !array_append(&lines->strings, add_text(info, reader_string(&lines->reader))))
		reader_fail(&lines->reader);
	if (number > lines->strings.count)
		reader_fail(&lines->reader);
	return number && !lines->reader.failed ? lines->strings.items[number - 1] : 0;
}

static void read_site(struct debug_info *info, struct lines *lines, struct site *site)
{
	uint64_t count = reader_varint(&lines->reader);

	if (count > DEBUG_MAX_INLINE_DEPTH ||
	    !array_reserve(&info->frames, info->frames.count + count)) {
		reader_fail(&lines->reader);
		return;
	}
	site->first_frame = (uint32_t)info->frames.count;
	for (uint64_t i = 0; i < count; i++) {
		struct source_frame *frame = &info->frames.items[info->frames.count++];

		frame->function = read_text(info, lines);
		frame->file = read_text(info, lines);
		frame->line = (uint32_t)reader_varint(&lines->reader);
	}
	site->frame_count = lines->reader.failed ? 0 : (uint32_t)count;
}

static int write_offsets(const struct debug_info *info, const struct binary *binary)
{
	AUTO_CLOSE int file = memfd_create("hindcast-offsets", MFD_CLOEXEC);
	AUTO_BUFFER struct buffer offsets = { 0 };

	for (uint32_t site = binary->last_asked; site != ROW_NONE;
	     site = info->sites.items[site].asked_before)
		buffer_put_u64(&offsets, info->sites.items[site].offset);
	if (file < 0 || offsets.failed || file_write(file, offsets.data, offsets.size) < 0)
		return -1;
	return take_descriptor(&file);
}

static bool parse_lines(struct debug_info *info, const struct binary *binary,
			const struct inputs *inputs, struct buffer *bytes)
{
	AUTO_CLOSE int output = parse(info, binary, debug_parse_lines, inputs);

	buffer_clear(bytes);
	/* The task wrote through the same open file, and left its position at the end. */
	if (output >= 0 && (lseek(output, 0, SEEK_SET) < 0 ||
			    file_read_rest(output, "lines", SANDBOX_MAX_OUTPUT, bytes, NULL) < 0))
		buffer_clear(bytes);
	return output >= 0;
}

/* Only the debug info says which .dwo files it needs, and the sandbox cannot open them. */
static bool parse_with_split_files(struct debug_info *info, const struct binary *binary,
				   struct inputs *inputs, struct buffer *bytes)
{
	struct split_places places = { &info->finder.places, debug_info_text(info, binary->path),
				       inputs->files[DEBUG_FILE] };

	if (!parse_lines(info, binary, inputs, bytes))
		return false;
	if (!bytes->size || !bytes->data[0])
		return true;
	inputs->files[DEBUG_PACKAGE_FILE] = split_finder_open_package(&places);
	inputs->files[DEBUG_SPLIT_FILES] =
		split_finder_gather(&places, reader_make(bytes->data, bytes->size));
	return parse_lines(info, binary, inputs, bytes);
}

static void look_up(struct debug_info *info, const struct binary *binary)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_INPUTS struct inputs inputs;

	if (!open_inputs(info, binary, true, &inputs))
		return;
	inputs.files[DEBUG_OFFSETS_FILE] = write_offsets(info, binary);
	info->refused += inputs.files[DEBUG_OFFSETS_FILE] < 0;
	if (inputs.files[DEBUG_OFFSETS_FILE] < 0 ||
	    !parse_with_split_files(info, binary, &inputs, &bytes))
		return;

	struct lines lines = { .reader = reader_make(bytes.data, bytes.size) };

	if (bytes.size && bytes.data[0])
		count_trouble(&info->without_split, binary);
	while (*reader_string(&lines.reader))
		reader_string(&lines.reader);
	for (uint32_t site = binary->last_asked; site != ROW_NONE;
	     site = info->sites.items[site].asked_before)
		read_site(info, &lines, &info->sites.items[site]);
	if (lines.reader.failed)
		count_trouble(&info->unreadable, binary);
	array_free(&lines.strings);
}

void debug_info_look_up(struct debug_info *info)
{
	array_for_each(binary, &info->binaries) {
		if (binary->last_asked != ROW_NONE)
			look_up(info, binary);
		binary->last_asked = ROW_NONE;
	}
}

size_t debug_info_frames(struct debug_info *info, uint32_t binary, uint64_t offset,
			 const struct source_frame **frames)
{
	uint32_t site = row_set_find(&info->sites.set,
				     &(struct site){ .offset = offset, .binary = binary });

	if (site == ROW_NONE || info->sites.items[site].frame_count == 0)
		return 0;
	*frames = &info->frames.items[info->sites.items[site].first_frame];
	return info->sites.items[site].frame_count;
}

static void warn_of(const struct debug_info *info, const struct trouble *trouble,
		    const char *before, const char *after, struct string_pool *warnings)
{
	AUTO_BUFFER struct buffer others = { 0 };

	if (trouble->count > 1)
		buffer_printf(&others, " and %" PRIu64 " more", trouble->count - 1);
	if (trouble->count)
		string_pool_printf(warnings, "%s %s%s%s", before,
				   debug_info_text(info, trouble->first_path), buffer_text(&others),
				   after);
}

void debug_info_warn(const struct debug_info *info, struct string_pool *warnings)
{
	if (info->finder.server.given_up)
		string_pool_printf(warnings, "gave up on debuginfod: %s",
				   info->finder.server.failure.message);
	warn_of(info, &info->without_lines, "no source lines for",
		": install the debug package, or use --debug-dir or DEBUGINFOD_URLS", warnings);
	warn_of(info, &info->without_split, "no inlined functions for parts of",
		": put its .dwp or .dwo files beside it, or in a --debug-dir", warnings);
	warn_of(info, &info->unreadable, "cannot parse the debug info of",
		": it is damaged, or needs more than 1 GiB or a minute", warnings);
	if (info->refused)
		string_pool_printf(warnings,
				   "too much debug info to hold, so %" PRIu64
				   " look-ups were not made; select less",
				   info->refused);
}
