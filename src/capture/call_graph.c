#include "capture/call_graph.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "capture/registers.h"

enum {
	DEFAULT_STACK_COPY = 8192
};

static void use_frame_pointers(struct perf_event_attr *attr, unsigned long depth)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (!attr->sample_max_stack)
		attr->sample_max_stack = (uint16_t)depth;
}

static void use_stack_copies(struct perf_event_attr *attr, unsigned long size)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user |= unwinding_registers;
	attr->exclude_callchain_user = 1;
	if (!attr->sample_stack_user)
		attr->sample_stack_user = size ? roundup(size, 8) : DEFAULT_STACK_COPY;
}

static void use_branch_records(struct perf_event_attr *attr, UNUSED unsigned long none)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
				   PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS |
				   PERF_SAMPLE_BRANCH_HW_INDEX;
}

static void use_nothing(struct perf_event_attr *attr, UNUSED unsigned long none)
{
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
}

static const struct mode {
	const char *name;
	void (*use)(struct perf_event_attr *attr, unsigned long number);
	const char *number; /* what may follow a comma, or NULL */
	unsigned long limit;
} modes[] = {
	{ "fp", use_frame_pointers, "depth", UINT16_MAX },
	{ "dwarf", use_stack_copies, "size", LARGEST_STACK_COPY },
	{ "lbr", use_branch_records, NULL, 0 },
	{ "no", use_nothing, NULL, 0 },
};

static int read_number(const struct mode *mode, const char *text, unsigned long *number,
		       struct hc_error *error)
{
	char *end;

	if (!mode->number)
		return error_set(error, EINVAL, "the call-graph mode %s takes no value",
				 mode->name);
	*number = strtoul(text, &end, 0);
	if (!isdigit((unsigned char)*text) || *end || *number == 0 || *number > mode->limit)
		return error_set(error, EINVAL, "'%s' is no stack %s for %s; give 1 to %lu", text,
				 mode->number, mode->name, mode->limit);
	return 0;
}

int call_graph_apply(struct perf_event_attr *attr, const char *mode, struct hc_error *error)
{
	size_t length = strcspn(mode, ",");
	unsigned long number = 0;

	for (const struct mode *known = modes; known < modes + LENGTH(modes); known++) {
		if (strlen(known->name) != length || strncmp(known->name, mode, length) != 0)
			continue;
		if (mode[length] && read_number(known, mode + length + 1, &number, error) < 0)
			return -1;
		known->use(attr, number);
		return 0;
	}
	return error_set(error, EINVAL,
			 "unknown call-graph mode '%s'; use fp[,DEPTH], dwarf[,BYTES] or lbr",
			 mode);
}
