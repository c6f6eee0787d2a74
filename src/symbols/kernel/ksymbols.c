#include "symbols/kernel/ksymbols.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/reader.h"

#define MAX_FILE_SIZE (128 * MIB)

/* No trampoline is larger. A program's own size is asked for. */
#define ASSUMED_SIZE (4 * KIB)

enum {
	MAX_FUNCTIONS_IN_PROGRAM = 256
};

static const char bpf_binary[] = "[bpf]";
static const char kernel_binary[] = "[kernel]";

bool ksymbols_apply(struct code_map *map, const struct hc_record *record)
{
	if (!record->header || record->header->type != PERF_RECORD_KSYMBOL)
		return true;

	struct reader reader = reader_make(record->header, record->header->size);

	reader_bytes(&reader, sizeof(*record->header));

	uint64_t start = reader_u64(&reader);
	uint32_t size = reader_u32(&reader);
	uint16_t type = reader_u16(&reader);
	uint16_t flags = reader_u16(&reader);
	struct code code = {
		.start = start,
		.end = start + size,
		.since = record->time,
		.binary = type == PERF_RECORD_KSYMBOL_TYPE_BPF ? bpf_binary : kernel_binary,
		.name = reader_string(&reader),
	};

	if (reader.failed)
		return false;
	if (!(flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		return code_map_add(map, &code);

	/* If it came from a list, its size may have been a guess. */
	const struct code *known = ksymbols_find(map, start, record->time);

	if (known && known->start == start)
		code.end = MAX(code.end, known->end);
	return code_map_remove(map, start, code.end, record->time);
}

const struct code *ksymbols_find(const struct code_map *map, uint64_t address, uint64_t time)
{
	const struct code *code = code_map_find(map, address, time);

	return code && code->since <= time ? code : NULL;
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct code *)left)->start, ((const struct code *)right)->start);
}

/* "ADDRESS t NAME", a tab, and "[bpf]" or like "[__builtin__ftrace]". */
static bool parse_line(char *line, struct code *code)
{
	char *text = strsep(&line, "\t");

	if (!line || (strcmp(line, bpf_binary) != 0 && !strstr(line, "[__builtin__")))
		return false;
	code->start = strtoull(text, &text, 16);
	code->end = code->start + ASSUMED_SIZE;
	code->binary = strcmp(line, bpf_binary) == 0 ? bpf_binary : kernel_binary;
	code->name = text + strnlen(text, strlen(" t "));
	return code->start != 0;
}

static int call_bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static void measure_program(struct ksymbol_list *list, uint32_t id)
{
	uint64_t starts[MAX_FUNCTIONS_IN_PROGRAM] = { 0 };
	uint32_t sizes[MAX_FUNCTIONS_IN_PROGRAM] = { 0 };
	struct bpf_prog_info info = { .nr_jited_ksyms = LENGTH(starts),
				      .nr_jited_func_lens = LENGTH(sizes),
				      .jited_ksyms = (uintptr_t)starts,
				      .jited_func_lens = (uintptr_t)sizes };
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_id = id;

	AUTO_CLOSE int program = call_bpf(BPF_PROG_GET_FD_BY_ID, &attr);

	attr.info.bpf_fd = (uint32_t)program;
	attr.info.info_len = sizeof(info);
	attr.info.info = (uintptr_t)&info;
	if (program < 0 || call_bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) < 0)
		return;
	for (size_t i = 0; i < LENGTH(starts) && starts[i]; i++) {
		struct code *code = bsearch(&(struct code){ .start = starts[i] }, list->code.items,
					    list->code.count, sizeof(*code), compare_starts);

		if (code)
			code->end = code->start + sizes[i];
	}
}

/* Sizes matter, since seccomp and socket filters lie among the programs and are not listed. */
static void measure_programs(struct ksymbol_list *list)
{
	union bpf_attr attr;

	for (size_t i = 1; i < list->code.count; i++)
		list->code.items[i - 1].end =
			MIN(list->code.items[i - 1].end, list->code.items[i].start);
	memset(&attr, 0, sizeof(attr));
	for (; call_bpf(BPF_PROG_GET_NEXT_ID, &attr) == 0; attr.start_id = attr.next_id)
		measure_program(list, attr.next_id);
}

void ksymbol_list_read(struct ksymbol_list *list)
{
	struct code code = { 0 };

	if (file_read(AT_FDCWD, "/proc/kallsyms", MAX_FILE_SIZE, &list->names, NULL) < 0)
		return;
	for (char *rest = list->names.data; rest;)
		if (parse_line(strsep(&rest, "\n"), &code) && !array_append(&list->code, code))
			break;
	array_sort(&list->code, compare_starts);
	if (list->code.count)
		measure_programs(list);
}

void ksymbol_list_free(struct ksymbol_list *list)
{
	array_free(&list->code);
	buffer_free(&list->names);
}
