/* Where the threads' time went, as `hindcast why` tells it. */
#include "render/why/why.h"
#include "top/listings.h"

enum {
	ROWS_A_TABLE = 8
};

static int fill_why(struct sheet *sheet, const struct sheet_input *input, struct hc_error *error)
{
	AUTO_EXPLANATION struct explanation explanation = { 0 };
	struct selection threads = *input->selection;
	AUTO_FREE char *text = NULL;
	size_t size;

	threads.events.count = 0;
	if (explanation_build(&explanation, input->source, &threads, error) < 0)
		return -1;

	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return error_memory(error);

	int result = why_print(&explanation, ROWS_A_TABLE, input->width, stream, error);

	if (fclose(stream) != 0)
		return error_memory(error);
	/* Its first line is the range, which the title has. */
	sheet_add_lines(sheet,
			text + strcspn(text, "\n") + strspn(text + strcspn(text, "\n"), "\n"));
	return result;
}

const struct sheet_kind why_sheet = { .fill = fill_why };
