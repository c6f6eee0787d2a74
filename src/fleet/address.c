#include "fleet/address.h"

#include <stdio.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

static int refuse(const char *fault, struct hc_error *error)
{
	return error_set(error, EINVAL, "%s; write it like https://USER@HOST:8443/DATABASE", fault);
}

static bool copy(char *field, size_t size, const char *text, size_t length)
{
	snprintf(field, size, "%.*s", (int)length, text);
	return length < size;
}

static bool is_port(const char *text)
{
	long port = strtol(text, NULL, 10);

	return !text[strspn(text, "0123456789")] && port > 0 && port <= 65535;
}

/* `text` is HOST or [IPV6], and then perhaps :PORT. */
static bool is_host_and_port(const char *text)
{
	size_t length = strspn(text, NAME_CHARACTERS ".");

	if (text[0] == '[') {
		length = 1 + strspn(text + 1, "0123456789abcdefABCDEF:.");
		if (text[length++] != ']')
			return false;
	}
	return length > 0 && (!text[length] || (text[length] == ':' && is_port(text + length + 1)));
}

bool fleet_is_plain_name(const char *name)
{
	return *name && !name[strspn(name, NAME_CHARACTERS)];
}

int fleet_address_parse(const char *text, struct fleet_address *address, struct hc_error *error)
{
	if (!has_prefix(text, "http://") && !has_prefix(text, "https://"))
		return refuse("the URL does not begin with http:// or https://", error);

	const char *user = strchr(text, '/') + 2;
	const char *at = strrchr(user, '@');
	size_t user_length = at ? (size_t)(at - user) : 0;

	if (memchr(user, ':', user_length) || strcasestr(text, "password="))
		return error_set(error, EINVAL,
				 "the URL holds a password, which others could see; put it in a "
				 "file, and name that with password-file");
	if (strpbrk(text, "?#"))
		return refuse("the URL has parameters", error);

	const char *host = at ? at + 1 : user;
	const char *path = strchrnul(host, '/');
	const char *database = path + (*path == '/');
	size_t length = strcspn(database, "/");
	int scheme_length = (int)(user - text);

	if (!copy(address->user, sizeof(address->user), user, user_length) ||
	    !copy(address->database, sizeof(address->database), database, length) ||
	    snprintf(address->server, sizeof(address->server), "%.*s%.*s", scheme_length, text,
		     (int)(path - host), host) >= (int)sizeof(address->server))
		return refuse("a part of the URL is too long", error);
	if (!is_host_and_port(address->server + scheme_length))
		return refuse("the URL's host or port is malformed", error);
	if (length == 0)
		strcpy(address->database, DEFAULT_DATABASE);
	if (!fleet_is_plain_name(address->database) || (database[length] && database[length + 1]))
		return refuse("the URL's path is not one name of letters, digits, - and _", error);
	return 0;
}
