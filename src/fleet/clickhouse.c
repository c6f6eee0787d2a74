#include "fleet/clickhouse.h"

#define CURL_DISABLE_TYPECHECK /* its macros would replace the names of the members below */
#include <curl/curl.h>
#include <stdarg.h>
#include <string.h>

#include "base/file.h"
#include "base/lazy_library.h"
#include "base/units.h"

/* clang-format off */
#define FUNCTIONS(F) \
	F(curl_easy_init) F(curl_easy_reset) F(curl_easy_setopt) F(curl_easy_perform) \
	F(curl_easy_getinfo) F(curl_easy_cleanup) F(curl_easy_strerror) F(curl_easy_escape) \
	F(curl_free) F(curl_slist_append) F(curl_slist_free_all)
/* clang-format on */

LIBRARY(libcurl, "libcurl.so.4", "libcurl4", FUNCTIONS)

#define REPLY_LIMIT GIB
#define PASSWORD_LIMIT (4 * KIB)
#define CONNECT_TIMEOUT_S 10L
#define INSERT_TIMEOUT_S 120L
#define QUERY_TIMEOUT_S 600L

/* Those of ClickHouse's error codes for which we know the way out. */
enum {
	UNKNOWN_TABLE = 60,
	UNKNOWN_DATABASE = 81,
	UNKNOWN_USER = 192,
	WRONG_PASSWORD = 193,
	REQUIRED_PASSWORD = 194,
	MEMORY_LIMIT_EXCEEDED = 241,
	AUTHENTICATION_FAILED = 516,
};

struct clickhouse {
	struct libcurl curl;
	struct clickhouse_options options;
	struct fleet_address address;
	CURL *handle;
	struct curl_slist *compressed; /* the header that says so */
	struct buffer reply;           /* to a short statement or an insert */
	char failure[CURL_ERROR_SIZE];
};

struct request {
	const char *parameters;
	const void *body;
	size_t size;
	bool is_insert;
};

#define SET(client, option, value) (client)->curl.curl_easy_setopt((client)->handle, option, value)

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
	struct buffer *reply = context;

	if (reply->size + size * count > REPLY_LIMIT)
		return 0;
	buffer_put(reply, bytes, size * count);
	return reply->failed ? 0 : size * count;
}

static int progress(void *context, curl_off_t a UNUSED, curl_off_t b UNUSED, curl_off_t c UNUSED,
		    curl_off_t d UNUSED)
{
	const struct clickhouse_options *options = context;

	return !options->goes_on(options->context);
}

static int set_credentials(struct clickhouse *client, struct hc_error *error)
{
	const char *path = client->options.password_file;
	AUTO_BUFFER struct buffer password = { 0 };

	if (path && file_read(AT_FDCWD, path, PASSWORD_LIMIT, &password, error) < 0)
		return error_prefix(error, "password-file");
	if (path)
		password.size = strcspn(password.data, "\r\n");
	if (path || client->address.user[0]) {
		SET(client, CURLOPT_USERNAME,
		    client->address.user[0] ? client->address.user : "default");
		SET(client, CURLOPT_PASSWORD, buffer_text(&password));
	}
	return 0;
}

static const char *way_out(long code, const struct fleet_address *address, struct buffer *room)
{
	switch (code) {
	case UNKNOWN_TABLE:
	case UNKNOWN_DATABASE:
		buffer_printf(room,
			      "; run `hindcast fleet init %s/%s` with a user who may make tables, "
			      "and for a cluster with --cluster and every server",
			      address->server, address->database);
		return buffer_text(room);
	case UNKNOWN_USER:
	case WRONG_PASSWORD:
	case REQUIRED_PASSWORD:
	case AUTHENTICATION_FAILED:
		return "; check the URL's user and password-file";
	case MEMORY_LIMIT_EXCEEDED:
		return "; ask for a shorter range or fewer keys";
	default:
		return "";
	}
}

/* The reply is like "Code: 60, e.displayText() = DB::Exception: CAUSE, e.what() = ...". */
static int explain_refusal(const struct clickhouse *client, long status, const char *reply,
			   struct hc_error *error)
{
	static const char code_mark[] = "Code: ";
	static const char cause_mark[] = "Exception: ";
	const char *cause = strstr(reply, cause_mark);
	AUTO_BUFFER struct buffer room = { 0 };

	/* Whatever else answers might repeat our request, and so the password. */
	if (!has_prefix(reply, code_mark) || !cause)
		return error_set(error, EPROTO,
				 "%s answered with HTTP status %ld; check that it is ClickHouse's "
				 "HTTP port",
				 client->address.server, status);
	cause += strlen(cause_mark);

	const char *end = strstr(cause, ", e.what()") ?: strchrnul(cause, '\n');

	end -= end > cause && end[-1] == '.';
	return error_set(
		error, EIO, "%s: %.*s%s", client->address.server, (int)MIN(end - cause, 300), cause,
		way_out(strtol(reply + strlen(code_mark), NULL, 10), &client->address, &room));
}

static int perform(struct clickhouse *client, const struct request *request, struct buffer *reply,
		   struct hc_error *error)
{
	AUTO_BUFFER struct buffer url = { 0 };
	long status = 0;

	/* Unless it waits, the server may send "200 OK" and then fail among the rows. */
	buffer_printf(&url, "%s/?wait_end_of_query=1%s", client->address.server,
		      request->parameters);
	if (url.failed)
		return error_memory(error);
	buffer_clear(reply);
	client->curl.curl_easy_reset(client->handle);
	if (set_credentials(client, error) < 0)
		return -1;
	SET(client, CURLOPT_URL, buffer_text(&url));
	SET(client, CURLOPT_USERAGENT, "hindcast/" HINDCAST_VERSION);
	SET(client, CURLOPT_HTTPHEADER, request->is_insert ? client->compressed : NULL);
	SET(client, CURLOPT_POSTFIELDS, request->body);
	SET(client, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->size);
	SET(client, CURLOPT_WRITEFUNCTION, receive);
	SET(client, CURLOPT_WRITEDATA, reply);
	SET(client, CURLOPT_ERRORBUFFER, client->failure);
	SET(client, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
	SET(client, CURLOPT_TIMEOUT, request->is_insert ? INSERT_TIMEOUT_S : QUERY_TIMEOUT_S);
	SET(client, CURLOPT_XFERINFOFUNCTION, progress);
	SET(client, CURLOPT_XFERINFODATA, &client->options);
	SET(client, CURLOPT_NOPROGRESS, (long)!client->options.goes_on);

	CURLcode result = client->curl.curl_easy_perform(client->handle);

	if (result == CURLE_WRITE_ERROR)
		return error_set(
			error, EFBIG,
			"the answer is too large to hold; ask for a shorter range or fewer keys");
	if (result == CURLE_PEER_FAILED_VERIFICATION)
		return error_set(error, EACCES,
				 "cannot trust %s: %s; use a name in its certificate, and add its "
				 "issuer to the system's authorities",
				 client->address.server, client->failure);
	if (result != CURLE_OK)
		return error_set(error, EIO, "no answer from %s: %s", client->address.server,
				 client->failure[0] ? client->failure
						    : client->curl.curl_easy_strerror(result));
	client->curl.curl_easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &status);
	return status == 200 ? 0 : explain_refusal(client, status, buffer_text(reply), error);
}

int clickhouse_ask(struct clickhouse *client, struct buffer *statement, struct buffer *reply,
		   struct hc_error *error)
{
	char parameters[sizeof("&database=") + sizeof(client->address.database)];
	struct request request = { parameters, buffer_text(statement), statement->size, false };

	snprintf(parameters, sizeof(parameters), "&database=%s", client->address.database);
	return statement->failed ? error_memory(error) : perform(client, &request, reply, error);
}

int clickhouse_run(struct clickhouse *client, struct hc_error *error, const char *format, ...)
{
	char text[2048];
	va_list values;

	va_start(values, format);
	vsnprintf(text, sizeof(text), format, values);
	va_end(values);
	return perform(client, &(struct request){ "", text, strlen(text), false }, &client->reply,
		       error);
}

const char *clickhouse_reply(struct clickhouse *client)
{
	return buffer_text(&client->reply);
}

int clickhouse_insert(struct clickhouse *client, const char *statement, const void *rows,
		      size_t size, struct hc_error *error)
{
	AUTO_BUFFER struct buffer parameters = { 0 };
	char *escaped = client->curl.curl_easy_escape(client->handle, statement, 0);

	if (!escaped)
		return error_memory(error);
	buffer_printf(&parameters, "&database=%s&insert_distributed_sync=1&query=%s",
		      client->address.database, escaped);
	client->curl.curl_free(escaped);

	struct request request = { buffer_text(&parameters), rows, size, true };

	if (parameters.failed)
		return error_memory(error);
	if (perform(client, &request, &client->reply, error) < 0)
		return -1;
	/* Any web server says "200 OK", and the rows would be gone for good. */
	if (client->reply.size)
		return error_set(error, EPROTO,
				 "%s does not answer as ClickHouse does; check the URL",
				 client->address.server);
	return 0;
}

struct clickhouse *clickhouse_open(const struct clickhouse_options *options, struct hc_error *error)
{
	AUTO_CLICKHOUSE struct clickhouse *client = allocate(sizeof(*client), error);

	if (!client)
		return NULL;
	client->options = *options;
	if (fleet_address_parse(options->url, &client->address, error) < 0 ||
	    libcurl_load(&client->curl, error) < 0)
		return NULL;
	if (!(client->handle = client->curl.curl_easy_init()) ||
	    !(client->compressed =
		      client->curl.curl_slist_append(NULL, "Content-Encoding: deflate"))) {
		error_memory(error);
		return NULL;
	}
	return set_credentials(client, error) < 0 ? NULL : TAKE(client);
}

void clickhouse_close(struct clickhouse **client)
{
	if (*client && (*client)->handle) {
		(*client)->curl.curl_easy_cleanup((*client)->handle);
		(*client)->curl.curl_slist_free_all((*client)->compressed);
		buffer_free(&(*client)->reply);
	}
	free(TAKE(*client));
}

const struct fleet_address *clickhouse_address(const struct clickhouse *client)
{
	return &client->address;
}
