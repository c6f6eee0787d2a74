#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void compose(struct hc_error *error, const char *cause, const char *format, va_list values)
{
	vsnprintf(error->message, sizeof(error->message), format, values);
	if (cause) {
		size_t used = strlen(error->message);

		snprintf(error->message + used, sizeof(error->message) - used, ": %s", cause);
	}
}

int error_set(struct hc_error *error, int code, const char *format, ...)
{
	va_list values;

	if (!error)
		return -1;
	error->code = code;
	va_start(values, format);
	compose(error, NULL, format, values);
	va_end(values);
	return -1;
}

int error_system(struct hc_error *error, const char *format, ...)
{
	char cause[128];
	va_list values;

	if (!error)
		return -1;
	error->code = errno;
	va_start(values, format);
	compose(error,
		error->code == EMFILE ? "Too many open files; raise `ulimit -n`"
				      : strerror_r(error->code, cause, sizeof(cause)),
		format, values);
	va_end(values);
	return -1;
}

int error_memory(struct hc_error *error)
{
	return error_set(error, ENOMEM, "out of memory");
}

void *allocate(size_t size, struct hc_error *error)
{
	void *memory = calloc(1, size);

	if (memory == NULL)
		error_memory(error);
	return memory;
}

int error_prefix(struct hc_error *error, const char *format, ...)
{
	va_list values;

	if (!error)
		return -1;

	struct hc_error cause = *error;

	va_start(values, format);
	compose(error, cause.message, format, values);
	va_end(values);
	return -1;
}
