#include "tracepoints/formats.h"

#include <sys/mman.h>

#include "base/file.h"

enum {
	PARSE_TIMEOUT_S = 20
};

/* Returns a file of the output, or -1. */
static int parse_confined(struct reader tracing_data, struct hc_error *error)
{
	AUTO_CLOSE int input = memfd_create("hindcast-formats", MFD_CLOEXEC);

	if (input < 0 || file_write(input, tracing_data.next, tracing_data.left) < 0)
		return error_system(error, "cannot hold the formats of the tracepoints");

	struct sandbox *sandbox = sandbox_new(error);

	if (!sandbox)
		return -1;

	int output = sandbox_run(sandbox, &(struct sandbox_call){ .task = formats_parse,
								  .files = &input,
								  .file_count = 1,
								  .timeout_s = PARSE_TIMEOUT_S });

	sandbox_free(sandbox);
	if (output < 0)
		return error_set(error, EBADMSG, "the formats of the tracepoints are malformed");
	return output;
}

static bool is_sound(const struct field_format *field)
{
	size_t length = strnlen(field->name, sizeof(field->name));

	for (uint32_t i = 0; i < field->label_count; i++)
		if (!memchr(field->labels[i].text, '\0', sizeof(field->labels[i].text)))
			return false;
	return length > 0 && length < sizeof(field->name);
}

int formats_read(struct formats *formats, struct reader tracing_data, struct hc_error *error)
{
	if (!tracing_data.left)
		return 0;

	AUTO_CLOSE int output = parse_confined(tracing_data, error);

	if (output < 0)
		return -1;
	lseek(output, 0, SEEK_SET);
	if (file_read_rest(output, "the formats", SANDBOX_MAX_OUTPUT, &formats->bytes, error) < 0)
		return -1;
	for (struct reader rest = reader_make(formats->bytes.data, formats->bytes.size);
	     rest.left;) {
		const struct field_format *field = reader_bytes(&rest, sizeof(*field));

		if (field && reader_items(&rest, field->label_count, sizeof(*field->labels)) &&
		    is_sound(field) && !array_append(&formats->fields, field))
			return error_memory(error);
	}
	return 0;
}

void formats_free(struct formats *formats)
{
	array_free(&formats->fields);
	buffer_free(&formats->bytes);
}
