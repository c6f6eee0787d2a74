#include "daemon/daemon_marker.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <xxhash.h>

#include "base/file.h"

/* By the names in the path, so that spare slashes and dots make no difference. */
static struct sockaddr_un address_of(const char *base)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	uint64_t hash = 0;

	for (size_t length; *(base += strspn(base, "/")); base += length) {
		length = strcspn(base, "/");
		if (length > 1 || *base != '.')
			hash = XXH3_64bits_withSeed(base, length, hash);
	}
	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "hindcast-%016" PRIx64, hash);
	return address;
}

int daemon_marker_announce(const char *base)
{
	struct sockaddr_un address = address_of(base);
	AUTO_CLOSE int marker = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (marker < 0 || shutdown(marker, SHUT_RD) < 0 ||
	    bind(marker, (struct sockaddr *)&address, sizeof(address)) < 0)
		return -1;
	return take_descriptor(&marker);
}

bool daemon_marker_is_announced(const char *base)
{
	struct sockaddr_un address = address_of(base);
	AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return probe >= 0 && connect(probe, (struct sockaddr *)&address, sizeof(address)) == 0;
}
