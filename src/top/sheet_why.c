/* Where the threads' time went, as `hindcast why` tells it. */
#include "top/sheets.h"

static int fill_why(struct sheet *sheet UNUSED, const struct sheet_input *input UNUSED,
		    struct hc_error *error)
{
	return error_set(error, ENODATA, "This recording holds no waits");
}

const struct sheet_kind why_sheet = { .fill = fill_why };
