/* What the files named by the HTTP settings hold. */
#pragma once

#include "settings/http_settings.h"

/* Each is text, and empty if its key is not set. */
struct http_secrets {
	struct buffer token;
	struct buffer certificate;
	struct buffer key;
};

#define AUTO_SECRETS CLEANUP(http_secrets_free)

/* Fills in a zeroed struct. Free it even after a failure. */
int http_secrets_read(struct http_secrets *secrets, const struct service_settings *settings,
		      struct hc_error *error);

/* Whether the files now hold something else, or cannot be read. */
bool http_secrets_are_stale(const struct http_secrets *secrets,
			    const struct service_settings *settings);

/* Takes as long wherever `offered` first differs. */
bool http_secrets_accept(const struct http_secrets *secrets, const char *offered);

void http_secrets_free(struct http_secrets *secrets);
