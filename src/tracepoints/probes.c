#include "tracepoints/probes.h"

#include <ctype.h>

#include "capture/registers.h"
#include "elf/function_offset.h"
#include "host/pmu.h"

static const struct probe_kind {
	const char *prefix;
	const char *pmu;
	bool in_kernel;
	bool at_return;
} kinds[] = {
	{ "uprobe:", "uprobe", false, false },
	{ "uretprobe:", "uprobe", false, true },
	{ "kprobe:", "kprobe", true, false },
	{ "kretprobe:", "kprobe", true, true },
};

static const struct probe_kind *kind_named(const char *text)
{
	for (size_t i = 0; i < LENGTH(kinds); i++)
		if (has_prefix(text, kinds[i].prefix))
			return &kinds[i];
	return NULL;
}

static const struct probe_kind *kind_of(const struct hc_event *event)
{
	return event->probed ? kind_named(event->name) : NULL;
}

bool probe_is_named(const char *text)
{
	return kind_named(text);
}

bool event_is_probe(const struct hc_event *event)
{
	return kind_of(event);
}

bool event_is_user_probe(const struct hc_event *event)
{
	return kind_of(event) && !kind_of(event)->in_kernel;
}

static int choose_pmu(const struct probe_kind *kind, struct perf_event_attr *attr,
		      struct hc_error *error)
{
	struct pmu pmu = { PMU_ROOT, kind->pmu };
	struct pmu_field at_return;
	int found = pmu_type(&pmu, &attr->type, error);

	if (found > 0)
		found = pmu_field(&pmu, "retprobe", &at_return, error);
	if (found == 0)
		return error_set(error, ENOTSUP,
				 "this kernel has no %ss; use a tracepoint, or a kernel with "
				 "CONFIG_%cPROBE_EVENTS",
				 kind->pmu, toupper(*kind->pmu));
	if (found > 0 && kind->at_return)
		attr->config = at_return.mask;
	return MIN(found, 0);
}

/*
 * Cuts "PATH:FUNCTION" or "PATH:0xOFFSET" down to the path. An offset is taken on trust. Nothing
 * else leads into the middle of a function, where a breakpoint could split an instruction.
 */
static int place_in_file(char *target, __u64 *offset, struct hc_error *error)
{
	char *place = strrchr(target, ':');
	uint64_t found;
	char *end;

	if (!place || place == target || !place[1])
		return error_set(error, EINVAL, "write it like uprobe:/usr/bin/bash:readline");
	*place++ = '\0';
	*offset = strtoull(place, &end, 16);
	if (has_prefix(place, "0x") && !*end)
		return 0;
	if (function_offset_find(target, place, &found, error) < 0)
		return -1;
	*offset = found;
	return 0;
}

static int add(struct hc_events *events, const char *text, struct hc_error *error)
{
	const struct probe_kind *kind = kind_named(text);
	AUTO_FREE char *target = strdup(text + strlen(kind->prefix));
	struct perf_event_attr attr = { .size = sizeof(attr), .sample_period = 1 };

	if (!target)
		return error_memory(error);
	if (!*target)
		return error_set(error, EINVAL, "expected a function at the end");
	if (choose_pmu(kind, &attr, error) < 0 ||
	    (!kind->in_kernel && place_in_file(target, &attr.probe_offset, error) < 0))
		return -1;
	attr.config1 = (uintptr_t)target;

	struct hc_event *event = hc_events_add(events, &attr, text, error);

	if (!event)
		return -1;
	event->probed = TAKE(target);
	return 0;
}

int probe_add(struct hc_events *events, const char *text, struct hc_error *error)
{
	return add(events, text, error) < 0 ? error_prefix(error, "event '%.100s'", text) : 0;
}

#define REGISTER_FIELD(label, index)                                                            \
	&(const struct field_format)                                                            \
	{                                                                                       \
		.name = label, .shape = SHAPE_SIGNED, .place = PLACE_REGISTERS, .offset = index \
	}

/* In the order of `calling_registers`. Types are unknown, so each is a whole register. */
static const struct field_format *const register_fields[CALLING_REGISTER_COUNT] = {
	REGISTER_FIELD("retval", 0), REGISTER_FIELD("arg1", 1), REGISTER_FIELD("arg2", 2),
	REGISTER_FIELD("arg3", 3),   REGISTER_FIELD("arg4", 4), REGISTER_FIELD("arg5", 5),
	REGISTER_FIELD("arg6", 6),
};

const struct field_format *probe_field(const struct hc_event *event, size_t index)
{
	if (!event_is_user_probe(event))
		return NULL;
	if (kind_of(event)->at_return)
		return index == 0 ? register_fields[0] : NULL;
	return index + 1 < LENGTH(register_fields) ? register_fields[index + 1] : NULL;
}

void probe_sample_registers(struct hc_event *event)
{
	if (!event_is_user_probe(event))
		return;
	event->attr.sample_type |= PERF_SAMPLE_REGS_USER;
	for (size_t i = 0; i < CALLING_REGISTER_COUNT; i++)
		event->attr.sample_regs_user |= UINT64_C(1) << calling_registers[i];
}

struct reader probe_register(const struct hc_sample *sample, uint32_t number)
{
	uint64_t bit =
		number < CALLING_REGISTER_COUNT ? UINT64_C(1) << calling_registers[number] : 0;

	/* A 32-bit program passes its arguments on the stack. */
	if (sample->register_abi != PERF_SAMPLE_REGS_ABI_64 || !(sample->register_mask & bit))
		return (struct reader){ .failed = true };
	return reader_make(sample->registers +
				   __builtin_popcountll(sample->register_mask & (bit - 1)),
			   sizeof(uint64_t));
}
