/* The letters after an event or a group. */
#include <string.h>

#include "capture/syntax.h"

/* The first level named excludes the others, and each later one is let in again. */
static void count_level(struct hc_event *event, char letter)
{
	struct perf_event_attr *attr = &event->attr;

	if (!(event->fixed & FIXED_LEVELS))
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
	event->fixed |= FIXED_LEVELS;
	attr->exclude_user &= letter != 'u';
	attr->exclude_kernel &= letter != 'k';
	attr->exclude_hv &= letter != 'h';
}

static void count_side(struct hc_event *event, char letter)
{
	struct perf_event_attr *attr = &event->attr;

	if (!(event->fixed & FIXED_GUEST))
		attr->exclude_guest = attr->exclude_host = 1;
	event->fixed |= FIXED_GUEST;
	attr->exclude_guest &= letter != 'G';
	attr->exclude_host &= letter != 'H';
}

/* Many PMUs are precise only outside guests. */
static void set_precision(struct hc_event *event, unsigned precision)
{
	event->attr.precise_ip = MIN(precision, HIGHEST_PRECISION);
	if (!(event->fixed & FIXED_GUEST))
		event->attr.exclude_guest = 1;
}

/* Before 6.12 the kernel refuses to read an inherited counter in a sample. */
static void read_in_samples(struct hc_event *event)
{
	event->attr.sample_type |= PERF_SAMPLE_READ;
	event->attr.read_format |= PERF_FORMAT_ID;
	event->fixed |= FIXED_INHERIT;
}

static void apply_letter(struct hc_event *event, char letter)
{
	/* The kernel schedules a group as its leader says, and refuses a member that has a say. */
	bool leads = event->leader == event;

	switch (letter) {
	case 'u':
	case 'k':
	case 'h':
		count_level(event, letter);
		break;
	case 'G':
	case 'H':
		count_side(event, letter);
		break;
	case 'I':
		event->attr.exclude_idle = 1;
		break;
	case 'p':
		set_precision(event, event->attr.precise_ip + 1);
		break;
	case 'P':
		set_precision(event, HIGHEST_PRECISION);
		event->any_precision = true;
		break;
	case 'S':
		read_in_samples(event);
		break;
	case 'D':
		event->attr.pinned = leads;
		break;
	case 'e':
		event->attr.exclusive = leads;
		break;
	default:
		event->leader->weak_group = true;
	}
}

int syntax_apply_modifiers(struct hc_event *event, const char *letters, struct hc_error *error)
{
	unsigned precision = 0;

	for (const char *letter = letters; *letter; letter++) {
		if (!strchr(MODIFIER_LETTERS, *letter))
			return error_set(
				error, EINVAL,
				"unknown modifier '%c' in '%s'; choose from " MODIFIER_LETTERS,
				*letter, letters);
		if (*letter == 'p' && ++precision > HIGHEST_PRECISION)
			return error_set(error, EINVAL, "the highest precision is ppp");
		if (*letter != 'p' && strchr(letter + 1, *letter))
			return error_set(error, EINVAL, "the modifier '%c' is given twice",
					 *letter);
		apply_letter(event, *letter);
	}
	return 0;
}
