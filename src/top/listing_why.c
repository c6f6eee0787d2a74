/* Where the threads' time went, as `hindcast why` tells it. */
#include "analysis/waits/breakdown_scan.h"
#include "render/why/why.h"
#include "top/listings.h"

enum {
	ROWS_A_TABLE = 8
};

static int fill_why(struct listing *listing, const struct listing_input *input,
		    struct hc_error *error)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	struct hc_error refusal;

	if (breakdown_check(input->selection, &refusal) < 0) {
		listing_add_lines(listing, refusal.message);
		return 0;
	}

	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return error_memory(error);

	int result = why_print(&input->breakdown, ROWS_A_TABLE, input->width, stream, error);

	if (fclose(stream) != 0)
		return error_memory(error);
	/* Its first line is the range, which the title has. */
	listing_add_lines(listing,
			  text + strcspn(text, "\n") + strspn(text + strcspn(text, "\n"), "\n"));
	return result;
}

static void scan_why(struct scan *scan, struct listing_input *input)
{
	if (breakdown_check(input->selection, NULL) == 0)
		breakdown_scan(scan, &input->breakdown, input->selection);
}

const struct listing_kind why_listing = { .fill = fill_why, .scan = scan_why };
