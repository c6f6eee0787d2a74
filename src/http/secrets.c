#include "http/secrets.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/units.h"

#define LARGEST_FILE MIB

enum {
	SHORTEST_TOKEN = 16,
	LONGEST_TOKEN = 4096,
};

static int read_secret(const struct service_settings *settings, enum http_key key,
		       struct buffer *text, struct hc_error *error)
{
	const char *path = settings->values[key];
	const char *name = http_service.keys[key].name;

	if (!path[0])
		return 0;
	if (file_read(AT_FDCWD, path, LARGEST_FILE, text, error) < 0)
		return error_prefix(error, "%s", name);
	while (text->size && isspace((unsigned char)text->data[text->size - 1]))
		text->data[--text->size] = '\0';
	return text->size ? 0 : error_set(error, EINVAL, "%s: %s is empty", name, path);
}

static bool is_token(const struct buffer *text)
{
	for (size_t i = 0; i < text->size; i++)
		if (text->data[i] <= ' ' || text->data[i] > '~')
			return false;
	return text->size >= SHORTEST_TOKEN && text->size <= LONGEST_TOKEN;
}

int http_secrets_read(struct http_secrets *secrets, const struct service_settings *settings,
		      struct hc_error *error)
{
	if (read_secret(settings, HTTP_TOKEN_FILE, &secrets->token, error) < 0)
		return -1;
	if (secrets->token.size && !is_token(&secrets->token))
		return error_set(
			error, EINVAL,
			"token-file: %s is not one word of %d to %d ASCII characters; make "
			"one with `openssl rand -hex 32`",
			settings->values[HTTP_TOKEN_FILE], SHORTEST_TOKEN, LONGEST_TOKEN);
	if (read_secret(settings, HTTP_TLS_CERTIFICATE, &secrets->certificate, error) < 0)
		return -1;
	return read_secret(settings, HTTP_TLS_KEY, &secrets->key, error);
}

static bool differ(const struct buffer *a, const struct buffer *b)
{
	return a->size != b->size || (a->size && memcmp(a->data, b->data, a->size) != 0);
}

bool http_secrets_are_stale(const struct http_secrets *secrets,
			    const struct service_settings *settings)
{
	AUTO_SECRETS struct http_secrets now = { 0 };
	struct hc_error ignored;

	return http_secrets_read(&now, settings, &ignored) < 0 ||
	       differ(&now.token, &secrets->token) ||
	       differ(&now.certificate, &secrets->certificate) || differ(&now.key, &secrets->key);
}

bool http_secrets_accept(const struct http_secrets *secrets, const char *offered)
{
	volatile unsigned difference = 0;

	if (strlen(offered) != secrets->token.size)
		return false;
	for (size_t i = 0; i < secrets->token.size; i++)
		difference |= (unsigned char)(offered[i] ^ secrets->token.data[i]);
	return difference == 0;
}

void http_secrets_free(struct http_secrets *secrets)
{
	buffer_free(&secrets->token);
	buffer_free(&secrets->certificate);
	buffer_free(&secrets->key);
}
