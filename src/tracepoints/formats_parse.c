/* Runs in the sandbox, which frees all that libtraceevent allocates by ending. */
#include <ctype.h>
#include <stdio.h>
#include <traceevent/event-parse.h>

#include "tracepoints/formats.h"

enum {
	MOST_ELEMENTS = 16, /* a longer array is shown as bytes */
	MAGIC_SIZE = 10,
};

/* What an event's "print fmt" does with one field. */
struct printing {
	const char *field;
	const char *conversion; /* from the letter on, if the field is printed as it is; or "" */
	enum field_wording wording;
	const struct tep_print_flag_sym *labels;
	uint64_t mask;
};

/* The fields that mean more than their formats say. */
static const struct known_field {
	const char *system;
	const char *name;
	enum field_wording wording;
	bool is_task;
} known_fields[] = {
	{ "sched", "pid", .is_task = true },
	{ "sched", "next_pid", .is_task = true },
	{ "sched", "prev_state", .wording = WORDING_TASK_STATE },
};

static bool is_field(const struct tep_print_arg *arg, const char *name)
{
	while (arg && arg->type == TEP_PRINT_TYPE)
		arg = arg->typecast.item;
	if (arg && arg->type == TEP_PRINT_STRING)
		return strcmp(arg->string.string, name) == 0;
	return arg && arg->type == TEP_PRINT_FIELD && strcmp(arg->field.name, name) == 0;
}

/* Labels count if they are of the field itself, or of some of its bits. */
static void take_labels(struct printing *printing, const struct tep_print_arg *operand,
			enum field_wording wording, const struct tep_print_flag_sym *labels)
{
	uint64_t mask = UINT64_MAX;

	if (operand && operand->type == TEP_PRINT_OP && strcmp(operand->op.op, "&") == 0) {
		const struct tep_print_arg *bits = operand->op.right;

		if (bits->type == TEP_PRINT_ATOM)
			mask = strtoull(bits->atom.atom, NULL, 0);
		else if (wording != WORDING_FLAGS)
			return;
		operand = operand->op.left;
	}
	if (!printing->labels && is_field(operand, printing->field)) {
		printing->wording = wording;
		printing->labels = labels;
		printing->mask = mask;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than libtraceevent's own, in the sandbox */
static void find_labels(struct printing *printing, const struct tep_print_arg *arg)
{
	if (!arg)
		return;
	if (arg->type == TEP_PRINT_SYMBOL) {
		take_labels(printing, arg->symbol.field, WORDING_SYMBOL, arg->symbol.symbols);
	} else if (arg->type == TEP_PRINT_FLAGS) {
		take_labels(printing, arg->flags.field, WORDING_FLAGS, arg->flags.flags);
	} else if (arg->type == TEP_PRINT_OP) {
		find_labels(printing, arg->op.left);
		find_labels(printing, arg->op.right);
	}
}

static bool is_element(const struct tep_print_arg *arg, const char *name)
{
	return arg->type == TEP_PRINT_OP && strcmp(arg->op.op, "[") == 0 &&
	       is_field(arg->op.left, name);
}

/* Walks the conversions of the format and its arguments in step. */
static struct printing printing_of(const struct tep_event *event, const char *field)
{
	struct printing printing = { .field = field, .conversion = "" };
	const struct tep_print_arg *arg = event->print_fmt.args;
	const char *next = event->flags & TEP_EVENT_FL_FAILED ? NULL : event->print_fmt.format;

	while (next && arg && (next = strchr(next, '%'))) {
		for (next++; *next && strchr("#-+ 0123456789.*hlLzt", *next); next++)
			if (*next == '*' && arg->next)
				arg = arg->next;
		if (*next == '%') {
			next++;
			continue;
		}
		if (!*printing.conversion && (is_field(arg, field) || is_element(arg, field)))
			printing.conversion = next;
		find_labels(&printing, arg);
		arg = arg->next;
	}
	return printing;
}

static bool begins(const char *text, const char *start)
{
	return has_prefix(text, start);
}

static enum field_shape number_shape(const struct tep_format_field *field, const char *conversion,
				     bool is_signed)
{
	if ((field->flags & TEP_FIELD_IS_POINTER) || (*conversion && strchr("xXp", *conversion)))
		return SHAPE_HEXADECIMAL;
	return is_signed ? SHAPE_SIGNED : SHAPE_UNSIGNED;
}

static enum field_shape bytes_shape(const struct tep_format_field *field, const char *conversion)
{
	if (begins(conversion, "pIS"))
		return SHAPE_SOCKET_ADDRESS;
	if (begins(conversion, "pI"))
		return SHAPE_IP_ADDRESS;
	return *conversion == 's' || (strstr(field->type, "char") && !strstr(field->type, "unsig"))
		       ? SHAPE_TEXT
		       : SHAPE_BYTES;
}

/* A label whose number is an enum that the kernel left unexpanded is of no use. */
static bool read_label(const struct tep_print_flag_sym *symbol, struct field_label *label)
{
	if (!symbol->value || !symbol->str || !isdigit((unsigned char)*symbol->value))
		return false;
	*label = (struct field_label){ .number = strtoull(symbol->value, NULL, 0) };
	snprintf(label->text, sizeof(label->text), "%s", symbol->str);
	return true;
}

static void put_format(struct buffer *output, struct field_format *format,
		       const struct tep_print_flag_sym *labels)
{
	struct field_label label;

	format->label_count = 0;
	for (const struct tep_print_flag_sym *symbol = labels; symbol; symbol = symbol->next)
		format->label_count += read_label(symbol, &label);
	buffer_put(output, format, sizeof(*format));
	for (const struct tep_print_flag_sym *symbol = labels; symbol; symbol = symbol->next)
		if (read_label(symbol, &label))
			buffer_put(output, &label, sizeof(label));
}

static bool is_number_size(unsigned size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static void put_number(struct buffer *output, struct field_format *format,
		       const struct tep_format_field *field, const struct printing *printing)
{
	const char *system = field->event->system;

	format->shape =
		number_shape(field, printing->conversion, field->flags & TEP_FIELD_IS_SIGNED);
	format->wording = strcmp(field->type, "dev_t") == 0 ? WORDING_DEVICE : printing->wording;
	format->label_mask = printing->mask;
	for (const struct known_field *known = known_fields;
	     known < known_fields + LENGTH(known_fields); known++)
		if (strcmp(known->system, system) == 0 && strcmp(known->name, field->name) == 0) {
			format->wording = known->wording;
			format->is_task = known->is_task;
		}
	put_format(output, format, printing->labels);
	if (strcmp(system, "raw_syscalls") == 0 && strcmp(field->name, "id") == 0) {
		snprintf(format->name, sizeof(format->name), "syscall");
		format->shape = SHAPE_SYSCALL;
		put_format(output, format, NULL);
	}
}

static void put_elements(struct buffer *output, struct field_format *format,
			 const struct tep_format_field *field, const struct printing *printing)
{
	format->shape =
		number_shape(field, printing->conversion, field->flags & TEP_FIELD_IS_SIGNED);
	format->size = field->elementsize;
	for (unsigned i = 0; i < field->arraylen; i++, format->offset += format->size) {
		snprintf(format->name, sizeof(format->name), "%s[%u]", field->name, i);
		put_format(output, format, NULL);
	}
}

static void put_field(struct buffer *output, const struct tep_format_field *field, bool is_common)
{
	struct printing printing = printing_of(field->event, field->name);
	struct field_format format = { .event_id = (uint64_t)field->event->id,
				       .offset = (uint32_t)field->offset,
				       .size = (uint32_t)field->size,
				       .is_common = is_common };

	snprintf(format.name, sizeof(format.name), "%s", field->name);
	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		format.place =
			field->flags & TEP_FIELD_IS_RELATIVE ? PLACE_RELATIVE : PLACE_DYNAMIC;
	} else if (!(field->flags & TEP_FIELD_IS_ARRAY) && is_number_size(format.size)) {
		put_number(output, &format, field, &printing);
		return;
	} else if (field->elementsize > 1 && is_number_size(field->elementsize) &&
		   field->arraylen > 0 && field->arraylen <= MOST_ELEMENTS) {
		put_elements(output, &format, field, &printing);
		return;
	}
	format.shape = bytes_shape(field, printing.conversion);
	put_format(output, &format, NULL);
}

/* One format that cannot be understood costs only its own event's fields. */
static void put_events(struct buffer *output, struct tep_handle *tep, struct reader *input,
		       const char *system)
{
	for (uint32_t count = reader_u32(input); count > 0 && !input->failed; count--) {
		struct reader text = reader_part(input, reader_u64(input));
		struct tep_event *event = NULL;

		if (text.left)
			tep_parse_format(tep, &event, (const char *)text.next, text.left, system);
		if (!event)
			continue;
		for (struct tep_format_field *field = event->format.common_fields; field;
		     field = field->next)
			put_field(output, field, true);
		for (struct tep_format_field *field = event->format.fields; field;
		     field = field->next)
			put_field(output, field, false);
	}
}

static void skip_header(struct reader *input)
{
	reader_string(input);
	reader_bytes(input, reader_u64(input));
}

bool formats_parse(UNUSED const void *argument, const struct reader *files,
		   UNUSED size_t file_count, struct buffer *output)
{
	struct reader input = files[0];
	struct tep_handle *tep = tep_alloc();

	if (!tep)
		return false;
	tep_set_loglevel(TEP_LOG_NONE);
	reader_bytes(&input, MAGIC_SIZE);
	reader_string(&input); /* the version */
	reader_u8(&input);     /* the byte order, which is that of the whole file */
	tep_set_long_size(tep, reader_u8(&input));
	reader_u32(&input); /* the size of a page */
	skip_header(&input);
	skip_header(&input);
	put_events(output, tep, &input, "ftrace");
	for (uint32_t count = reader_u32(&input); count > 0 && !input.failed; count--)
		put_events(output, tep, &input, reader_string(&input));
	return !input.failed;
}
