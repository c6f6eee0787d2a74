/* The listings that come from samples alone: processes, functions and callers. */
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

int listing_add_load(struct listing *listing, const struct listing_input *input)
{
	if (!input->timed)
		return listing_add_heading(listing, "EVENTS", FIGURE_RATE);
	return listing_add_heading(
		listing, strcmp(input->event_name, OFF_CPU_EVENT) ? "CPU" : "BLOCKED", FIGURE_LOAD);
}

double listing_load(const struct listing *listing, const struct listing_input *input,
		    uint64_t period)
{
	if (listing->coverage.recorded_ns == 0)
		return NO_FIGURE;
	return (double)period * (input->timed ? 1 : SECOND) / (double)listing->coverage.recorded_ns;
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

static int fill_processes(struct listing *listing, const struct listing_input *input,
			  struct hc_error *error UNUSED)
{
	int load = listing_add_load(listing, input);
	int share = listing_add_heading(listing, "SHARE", FIGURE_LOAD);
	int pid_figure = listing_add_heading(listing, "PID", FIGURE_ID);
	struct listing_row *row;

	listing->subject = "PROCESS";
	listing->beside = "CGROUP";
	array_for_each(found, &input->profile->rows) {
		int32_t pid = (int32_t)profile_value(input->profile, found, KEY_PID);
		const char *cgroup = input_text(input, found, KEY_CGROUP);

		if (!input_has_row(input, found) ||
		    !(row = listing_row(listing, input_text(input, found, KEY_PROCESS), cgroup, pid,
					0)))
			continue;
		row->note =
			listing_add_text(listing, relative_path(cgroup, input->selection->subtree));
		row->figures[pid_figure] = pid < 0 ? NO_FIGURE : (double)pid;
		listing_row_add(row, load, listing_load(listing, input, found->self.period));
		listing_row_add(row, share, input_share(input, found->self.period));
	}
	if (listing->rows.count &&
	    (row = listing_row(listing, "[all processes]", NULL, 0, ROW_TOTAL))) {
		row->figures[load] = listing_load(
			listing, input, input->profile->events.items[input->event].total.period);
		row->figures[share] = 1;
	}
	return 0;
}

static const char *place_text(const struct listing_input *input, uint32_t place, enum code_key key)
{
	return profile_text(input->profile, profile_place_value(input->profile, place, key));
}

static struct listing_row *function_row(struct listing *listing, const struct listing_input *input,
					uint32_t place)
{
	const char *binary = place_text(input, place, KEY_BINARY);
	struct listing_row *row =
		listing_row(listing, place_text(input, place, KEY_SYMBOL), binary, 0,
			    binary && strcmp(binary, "[kernel]") == 0 ? ROW_KERNEL : 0);

	if (row && binary)
		row->note = listing_add_text(listing, basename(binary));
	return row;
}

static int fill_functions(struct listing *listing, const struct listing_input *input,
			  struct hc_error *error UNUSED)
{
	int self = listing_add_heading(listing, "SELF", FIGURE_LOAD);
	int total = listing_add_heading(listing, "TOTAL", FIGURE_LOAD);
	int samples = listing_add_heading(listing, "SAMPLES", FIGURE_COUNT);
	struct listing_row *row;

	listing->subject = "FUNCTION";
	listing->beside = "BINARY";
	array_for_each(found, &input->profile->rows) {
		if (!input_has_row(input, found) ||
		    !(row = function_row(listing, input, found->site)))
			continue;
		listing_row_add(row, self, input_share(input, found->self.period));
		listing_row_add(row, total, input_share(input, found->children.period));
		listing_row_add(row, samples, (double)found->self.samples);
	}
	return 0;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_function(const struct listing_input *input, uint64_t place,
			const struct level *level)
{
	return same_text(place_text(input, (uint32_t)place, KEY_SYMBOL), level->name) &&
	       same_text(place_text(input, (uint32_t)place, KEY_BINARY), level->place);
}

/*
 * Reads a stack past the function and the callers that were entered, or returns false if it lacks
 * them. Only the innermost call of the function counts, so that recursion adds nothing twice.
 */
static bool pass_chain(const struct listing_input *input, struct reader *stack)
{
	const struct level *last = screen_stack_top(input->screens);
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

static int fill_callers(struct listing *listing, const struct listing_input *input,
			struct hc_error *error UNUSED)
{
	int share = listing_add_heading(listing, "SHARE", FIGURE_LOAD);
	int total = listing_add_heading(listing, "TOTAL", FIGURE_LOAD);
	int samples = listing_add_heading(listing, "SAMPLES", FIGURE_COUNT);
	double sum = 0;

	listing->subject = "CALLER";
	listing->beside = "BINARY";
	array_for_each(found, &input->profile->rows) {
		struct reader stack = profile_stack(input->profile, found);

		if (!input_has_row(input, found) || !pass_chain(input, &stack))
			continue;

		struct listing_row *row =
			stack.left ? function_row(listing, input, (uint32_t)reader_varint(&stack))
				   : listing_row(listing, "[no caller]", NULL, 0, ROW_END);

		if (!row)
			break;
		sum += input_share(input, found->self.period);
		listing_row_add(row, total, input_share(input, found->self.period));
		listing_row_add(row, samples, (double)found->self.samples);
	}
	array_for_each(row, &listing->rows)
		row->figures[share] = row->figures[total] / sum;
	return 0;
}

const struct listing_kind processes_listing = { "host,process,pid,cgroup", PROFILE_LEAVES,
						.fill = fill_processes };
const struct listing_kind functions_listing = { CODE_KEYS, PROFILE_CHILDREN,
						.fill = fill_functions };
const struct listing_kind callers_listing = { CODE_KEYS, PROFILE_STACKS, .fill = fill_callers };
