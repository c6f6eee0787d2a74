/* The parameters of an HTTP request, as NAME=VALUE&... once decoded. */
#include <argz.h>

#include "fuzz.h"
#include "http/question.h"

bool fuzz_one(struct reader input)
{
	AUTO_HTTP_QUESTION struct http_question question = { 0 };
	struct http_request request = { .path = "/", .socket = -1 };
	struct http_reply reply = { 0 };
	enum http_outlook outlook = reader_u8(&input) % 2;

	for (char *rest = fuzz_text(&input); rest;) {
		char *value = strsep(&rest, "&");
		const char *name = strsep(&value, "=");

		require(array_append(&request.parameters,
				     (struct http_parameter){ name, value ?: "" }));
	}

	bool read = http_question_read(&question, &request, outlook, FUZZ_NOW, &reply) == 0;

	/* Each word is an option with its value, so that no value can pass for another option. */
	for (const char *word = NULL;
	     read && (word = argz_next(question.options.data, question.options.size, word));)
		require(strncmp(word, "--", 2) == 0 && strchr(word, '='));
	require(read ? question.since < question.until : reply.status == HTTP_BAD_REQUEST);
	require(argz_count(question.options.data, question.options.size) <=
		HTTP_MOST_SELECTORS + 2);
	buffer_free(&reply.body);
	array_free(&request.parameters);
	return read;
}

void fuzz_seeds(void)
{
	static const char *const seeds[] = {
		"0since=10m&until=@1798168320.5&cgroup=/a/*&pid=1,2",
		"1seconds=30&container=web&only-event=off-cpu",
	};

	fuzz_seed_texts(seeds, LENGTH(seeds));
}
