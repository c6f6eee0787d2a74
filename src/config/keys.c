#include "config/keys.h"

#include <stdio.h>

const struct config_key *keys_find(const struct config_key *keys, struct suggestion *name)
{
	for (; keys->name; keys++) {
		if (strcmp(keys->name, name->typed) == 0)
			return keys;
		suggestion_offer(name, keys->name);
	}
	return NULL;
}

int key_set(const struct config_key *key, void *settings, const char *value, struct hc_error *error)
{
	if (!value[0])
		return error_set(error, EINVAL,
				 "the value is missing; give one or remove the line");
	return key->read(value, (char *)settings + key->offset, error);
}

void keys_put_words(const struct config_key *keys, const void *settings, struct buffer *words)
{
	for (; keys->name; keys++) {
		AUTO_BUFFER struct buffer value = { 0 };

		keys->write((const char *)settings + keys->offset, &value);
		if (value.size)
			buffer_printf(words, "%s=%s%c", keys->name, buffer_text(&value), '\0');
		words->failed |= value.failed;
	}
}

int keys_read_word(const struct config_key *keys, void *settings, const char *word,
		   struct hc_error *error)
{
	const char *equals = strchrnul(word, '=');
	char name[INI_NAME_SIZE];

	snprintf(name, sizeof(name), "%.*s", (int)(equals - word), word);

	const struct config_key *key = keys_find(keys, &(struct suggestion){ .typed = name });

	if (!key)
		return error_set(error, EINVAL, "there is no setting '%s'", name);
	if (key_set(key, settings, *equals ? equals + 1 : "", error) < 0)
		return error_prefix(error, "%s", name);
	return 0;
}
