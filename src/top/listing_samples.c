/* The sheets that come from samples alone: processes, functions and callers. */
#include "base/clock.h"
#include "top/listings.h"

#define CODE_KEYS "host,symbol,binary"

enum process_key {
	KEY_PROCESS = 1,
	KEY_PID,
	KEY_CGROUP,
};

enum code_key {
	KEY_SYMBOL = 1,
	KEY_BINARY,
};

int sheet_add_load(struct sheet *sheet, const struct sheet_input *input)
{
	if (!input->timed)
		return sheet_add_heading(sheet, "EVENTS", FIGURE_RATE);
	return sheet_add_heading(
		sheet, strcmp(input->event_name, OFF_CPU_EVENT) ? "CPU" : "BLOCKED", FIGURE_LOAD);
}

double sheet_load(const struct sheet *sheet, const struct sheet_input *input, uint64_t period)
{
	if (sheet->coverage.recorded_ns == 0)
		return NO_FIGURE;
	return (double)period * (input->timed ? 1 : SECOND) / (double)sheet->coverage.recorded_ns;
}

/* Where a process was, seen from the cgroup that was entered. */
static const char *relative_path(const char *path, const char *subtree)
{
	if (!path)
		return "";
	if (!subtree || strcmp(subtree, "/") == 0)
		return path;
	path += strlen(subtree);
	return path + (*path == '/');
}

static int fill_processes(struct sheet *sheet, const struct sheet_input *input,
			  struct hc_error *error UNUSED)
{
	int load = sheet_add_load(sheet, input);
	int share = sheet_add_heading(sheet, "SHARE", FIGURE_LOAD);
	int pid_figure = sheet_add_heading(sheet, "PID", FIGURE_ID);
	struct sheet_row *row;

	sheet->subject = "PROCESS";
	sheet->beside = "CGROUP";
	array_for_each(found, &input->profile->rows) {
		int32_t pid = (int32_t)profile_value(input->profile, found, KEY_PID);
		const char *cgroup = input_text(input, found, KEY_CGROUP);

		if (!input_has_row(input, found) ||
		    !(row = sheet_row(sheet, input_text(input, found, KEY_PROCESS), cgroup, pid,
				      0)))
			continue;
		row->note = sheet_add_text(sheet, relative_path(cgroup, input->selection->subtree));
		row->figures[pid_figure] = pid < 0 ? NO_FIGURE : (double)pid;
		sheet_row_add(row, load, sheet_load(sheet, input, found->self.period));
		sheet_row_add(row, share, input_share(input, found->self.period));
	}
	if (sheet->rows.count && (row = sheet_row(sheet, "[all processes]", NULL, 0, ROW_TOTAL))) {
		row->figures[load] = sheet_load(
			sheet, input, input->profile->events.items[input->event].total.period);
		row->figures[share] = 1;
	}
	return 0;
}

static const char *place_text(const struct sheet_input *input, uint32_t place, enum code_key key)
{
	return profile_text(input->profile, profile_place_value(input->profile, place, key));
}

static struct sheet_row *function_row(struct sheet *sheet, const struct sheet_input *input,
				      uint32_t place)
{
	const char *binary = place_text(input, place, KEY_BINARY);
	struct sheet_row *row =
		sheet_row(sheet, place_text(input, place, KEY_SYMBOL), binary, 0,
			  binary && strcmp(binary, "[kernel]") == 0 ? ROW_KERNEL : 0);

	if (row && binary)
		row->note = sheet_add_text(sheet, basename(binary));
	return row;
}

static int fill_functions(struct sheet *sheet, const struct sheet_input *input,
			  struct hc_error *error UNUSED)
{
	int self = sheet_add_heading(sheet, "SELF", FIGURE_LOAD);
	int total = sheet_add_heading(sheet, "TOTAL", FIGURE_LOAD);
	int samples = sheet_add_heading(sheet, "SAMPLES", FIGURE_COUNT);
	struct sheet_row *row;

	sheet->subject = "FUNCTION";
	sheet->beside = "BINARY";
	array_for_each(found, &input->profile->rows) {
		if (!input_has_row(input, found) ||
		    !(row = function_row(sheet, input, found->site)))
			continue;
		sheet_row_add(row, self, input_share(input, found->self.period));
		sheet_row_add(row, total, input_share(input, found->children.period));
		sheet_row_add(row, samples, (double)found->self.samples);
	}
	return 0;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_function(const struct sheet_input *input, uint64_t place, const struct level *level)
{
	return same_text(place_text(input, (uint32_t)place, KEY_SYMBOL), level->name) &&
	       same_text(place_text(input, (uint32_t)place, KEY_BINARY), level->place);
}

/*
 * Reads a stack past the function and the callers that were entered, or returns false if it lacks
 * them. Only the innermost call of the function counts, so that recursion adds nothing twice.
 */
static bool pass_chain(const struct sheet_input *input, struct reader *stack)
{
	const struct level *last = trail_top(input->trail);
	const struct level *level = last;

	while (level[-1].kind == LEVEL_CALLERS)
		level--;
	do
		if (stack->left == 0)
			return false;
	while (!is_function(input, reader_varint(stack), level));
	while (level++ < last)
		if (stack->left == 0 || !is_function(input, reader_varint(stack), level))
			return false;
	return true;
}

static int fill_callers(struct sheet *sheet, const struct sheet_input *input,
			struct hc_error *error UNUSED)
{
	int share = sheet_add_heading(sheet, "SHARE", FIGURE_LOAD);
	int total = sheet_add_heading(sheet, "TOTAL", FIGURE_LOAD);
	int samples = sheet_add_heading(sheet, "SAMPLES", FIGURE_COUNT);
	double sum = 0;

	sheet->subject = "CALLER";
	sheet->beside = "BINARY";
	array_for_each(found, &input->profile->rows) {
		struct reader stack = profile_stack(input->profile, found);

		if (!input_has_row(input, found) || !pass_chain(input, &stack))
			continue;

		struct sheet_row *row =
			stack.left ? function_row(sheet, input, (uint32_t)reader_varint(&stack))
				   : sheet_row(sheet, "[no caller]", NULL, 0, ROW_END);

		if (!row)
			break;
		sum += input_share(input, found->self.period);
		sheet_row_add(row, total, input_share(input, found->self.period));
		sheet_row_add(row, samples, (double)found->self.samples);
	}
	array_for_each(row, &sheet->rows)
		row->figures[share] = row->figures[total] / sum;
	return 0;
}

const struct sheet_kind processes_sheet = { "host,process,pid,cgroup", PROFILE_LEAVES,
					    fill_processes };
const struct sheet_kind functions_sheet = { CODE_KEYS, PROFILE_CHILDREN, fill_functions };
const struct sheet_kind callers_sheet = { CODE_KEYS, PROFILE_STACKS, fill_callers };
