/*
 * The keys of a section of the config, as a table that ends with a row of zeros. The same table
 * turns the settings into KEY=VALUE words for another process, and reads them there.
 */
#pragma once

#include "base/suggest.h"
#include "config/values.h"

struct config_key {
	const char *name;
	size_t offset; /* of its field in the settings; 0 gives `read` all of them */
	value_reader *read;
	value_writer *write; /* NULL in a table that is never written */
};

/* The key that was typed, or NULL after each has been offered. */
const struct config_key *keys_find(const struct config_key *keys, struct suggestion *name);

/* An empty value is an error. */
int key_set(const struct config_key *key, void *settings, const char *value,
	    struct hc_error *error);

/*
 * Appends KEY=VALUE and a NUL for each key whose value is not empty. Equal settings give equal
 * words, however they were spelt.
 */
void keys_put_words(const struct config_key *keys, const void *settings, struct buffer *words);

/* Reads one such word. The message names the key. */
int keys_read_word(const struct config_key *keys, void *settings, const char *word,
		   struct hc_error *error);
