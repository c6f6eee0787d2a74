#include "capture/options.h"

#include <string.h>

int options_copy(void *ours, size_t our_size, const void *given, struct hc_error *error)
{
	size_t given_size;

	memset(ours, 0, our_size);
	if (!given)
		return 0;
	memcpy(&given_size, given, sizeof(given_size));
	if (given_size < sizeof(given_size))
		return error_set(error, EINVAL, "an option struct has no size; set it with sizeof");
	for (size_t index = our_size; index < given_size; index++)
		if (((const char *)given)[index])
			return error_set(error, ENOTSUP,
					 "an option is set that libhindcast " HINDCAST_VERSION
					 " does not know; upgrade the library");
	memcpy(ours, given, MIN(our_size, given_size));
	return 0;
}
