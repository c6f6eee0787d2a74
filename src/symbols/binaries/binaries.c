#include "symbols/binaries/binaries.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/map.h"
#include "symbols/binaries/loader.h"

#define MAX_VERSIONS 4
#define RETRY_INTERVAL (5 * SECOND)
#define MAX_IDLE (10 * MINUTE)

/* Nearly every process waits for something, and most have gone by this age. */
#define YOUNG_PROCESS (3 * SECOND)

/* What a file held for the mappings made from `since` to `until`. */
struct version {
	uint64_t since;
	uint64_t until;
	struct shared_table *shared;
};

struct attempt {
	uint64_t mapping_time;
	uint64_t time;
	pid_t pid;
};

struct binary {
	struct binaries *binaries;
	uint64_t key;
	uint64_t service;                      /* that first mapped it */
	uint64_t used;                         /* by a sample; 0 if never */
	struct version versions[MAX_VERSIONS]; /* the newest first */
	size_t version_count;
	struct file_stamp stamp; /* of the newest */
	struct attempt last;
	struct load *load;  /* or NULL */
	uint64_t postponed; /* for name_account_postpone() */
	bool is_unasked;    /* no sample began the load, so its failure says little of theirs */
	bool owes_attempt;  /* for that reason */
	bool is_replacing;  /* a table that has failed has had its first attempt */
	bool has_timed_out;
	bool counted; /* as a failure */
};

struct binaries {
	struct loader *loader;
	struct name_account *account;
	struct binaries_limits limits;
	struct map files;
	struct shares file_counts;
	uint64_t now;
	uint64_t swept;
	uint64_t refused; /* for name_account_postpone() */
};

static bool is_our_vdso(const struct mapping *mapping)
{
	/* A 32-bit process has another. */
	return mapping->start > UINT32_MAX && strcmp(mapping->file->path, "[vdso]") == 0;
}

static const struct version *find_version(const struct binary *binary, uint64_t mapping_time)
{
	for (size_t i = 0; i < binary->version_count; i++)
		if (binary->versions[i].since <= mapping_time &&
		    mapping_time <= binary->versions[i].until)
			return &binary->versions[i];
	return NULL;
}

static void add_version(struct binary *binary, const struct load_result *result)
{
	struct version *newest = binary->versions;
	int64_t changed = result->stamp.changed - clock_offset(CLOCK_REALTIME);
	uint64_t since = (uint64_t)MAX(changed, 0);

	/* A rename or a chmod changes the stamp and leaves the contents. */
	if (binary->version_count && newest->shared == result->shared) {
		newest->since = MIN(newest->since, since);
	} else {
		if (binary->version_count == MAX_VERSIONS)
			shared_table_release(binary->versions[--binary->version_count].shared);
		memmove(newest + 1, newest, binary->version_count++ * sizeof(*newest));
		*newest = (struct version){ since, .shared = shared_table_hold(result->shared) };
	}
	binary->stamp = result->stamp;
}

static void drop_versions(struct binary *binary)
{
	while (binary->version_count)
		shared_table_release(binary->versions[--binary->version_count].shared);
	binary->stamp = (struct file_stamp){ .size = -1 };
}

static void forget(struct binary *binary)
{
	drop_versions(binary);
	shares_remove(&binary->binaries->file_counts, binary->service, 1);
	map_remove(&binary->binaries->files, binary->key);
	free(binary);
}

/* The same bytes give the same table, so one whose names were lost with the disk is replaced. */
static void replace_failed_tables(struct binary *binary, struct shared_table *fresh)
{
	for (struct version *version = binary->versions;
	     fresh && version < binary->versions + binary->version_count; version++) {
		if (shared_table_has_failed(version->shared) &&
		    version->shared->content == fresh->content) {
			shared_table_release(version->shared);
			version->shared = shared_table_hold(fresh);
			binary->is_replacing = false;
		}
	}
}

static void receive(void *context, const struct load_result *result)
{
	struct binary *binary = context;
	struct version *newest = binary->versions;

	binary->load = NULL;
	binary->last.time = binary->owes_attempt ? 0 : result->time;
	binary->owes_attempt = false;
	if (result->outcome == LOAD_ABANDONED) {
		binary->last.time = 0;
		if (!binary->used && !binary->version_count)
			forget(binary);
		return;
	}
	if (result->outcome == LOAD_UNREACHABLE)
		return;
	/* If its filesystem hangs, the second attempt waits for that before it begins to parse. */
	if (result->outcome == LOAD_TIMED_OUT && !binary->has_timed_out) {
		binary->has_timed_out = true;
		binary->last.time = 0;
		return;
	}
	replace_failed_tables(binary, result->shared);
	if (result->outcome != LOAD_UNCHANGED)
		add_version(binary, result);
	newest->since = MIN(newest->since, result->since);
	/* Only the vDSO has no size in its stamp, and it never changes. */
	newest->until =
		result->stamp.size ? MAX(result->time, binary->last.mapping_time) : UINT64_MAX;
}

/* Only news is worth another attempt, so asking again about the same samples soon ends. */
static bool worth_trying(const struct attempt *last, const struct mapping *mapping, pid_t pid,
			 uint64_t time)
{
	return !last->time || mapping->time > last->mapping_time ||
	       time > last->time + (pid == last->pid ? RETRY_INTERVAL : 0);
}

/* False if it is put off, because the service is over a share. */
static bool ask_for_load(struct binary *binary, const struct load_cause *cause)
{
	struct attempt attempt = { .mapping_time = cause->mapping->time, .pid = cause->owner->pid };

	if (binary->load) {
		binary->owes_attempt |= cause->is_sampled && binary->is_unasked &&
					(attempt.mapping_time != binary->last.mapping_time ||
					 attempt.pid != binary->last.pid);
		return loader_resume(binary->load, cause);
	}

	/*
	 * Whoever closes a deleted file last pays for freeing it, so even opening one is work. A
	 * known one takes only a stat(), without which it could be given the names of another
	 * build.
	 */
	if (!(binary->version_count && cause->is_sampled) &&
	    !name_account_allows(binary->binaries->account, cause->service,
				 binary->version_count || cause->is_sampled ? PRIORITY_HEADER
									    : PRIORITY_CAPTURE))
		return false;

	/* Even if the file has not changed, its table may have to be made again. */
	bool has_failed =
		binary->version_count && shared_table_has_failed(binary->versions->shared);

	binary->load = loader_start(binary->binaries->loader, cause,
				    has_failed ? (struct file_stamp){ .size = -1 } : binary->stamp,
				    receive, binary);
	binary->is_unasked = !cause->is_sampled;
	if (binary->load)
		binary->last = attempt;
	return true;
}

/* NULL if the service has its share of them. */
static struct binary *add_binary(struct binaries *binaries, uint64_t key, uint64_t service)
{
	AUTO_FREE struct binary *binary =
		shares_allow(&binaries->file_counts, service, 1) ? malloc(sizeof(*binary)) : NULL;

	if (!binary || !map_put(&binaries->files, key, binary))
		return NULL;
	*binary = (struct binary){
		.binaries = binaries, .key = key, .service = service, .stamp.size = -1
	};
	shares_add(&binaries->file_counts, service, 1);
	return TAKE(binary);
}

void binaries_notice(struct binaries *binaries, const struct mapping *mapping,
		     const struct mapping_owner *owner)
{
	if (!mapping->file->inode)
		return;

	struct binary *binary = map_get(&binaries->files, mapping->file->key);
	struct load_cause cause = { mapping, owner,
				    name_account_service(binaries->account, owner, mapping->time),
				    .is_sampled = binaries->account->parses_at_once };

	if (!binary && !(binary = add_binary(binaries, mapping->file->key, cause.service)))
		return;
	if (binaries->account->parses_at_once)
		binary->used = binaries->now;
	if (!find_version(binary, mapping->time) &&
	    worth_trying(&binary->last, mapping, owner->pid, mapping->time))
		ask_for_load(binary, &cause);
	if (!binary->load && !binary->used && !binary->version_count && !binary->last.time)
		forget(binary);
}

static void count_failure(struct binary *binary, const struct mapping_owner *owner, uint64_t time)
{
	struct name_account *account = binary->binaries->account;

	if (!binary->counted)
		shares_add(&account->unreadable, name_account_service(account, owner, time), 1);
	binary->counted = true;
}

/* Samples do not wait for a load that is put off, since they would only take others' room. */
static bool await_load(struct binary *binary, const struct mapping *mapping,
		       const struct mapping_owner *owner, uint64_t time,
		       struct binary_answer *answer)
{
	struct name_account *account = binary->binaries->account;
	struct load_cause cause = { mapping, owner, name_account_service(account, owner, time),
				    true,
				    account->is_for_wait && time < owner->since + YOUNG_PROCESS };
	bool is_postponed = !ask_for_load(binary, &cause);
	const struct shared_table *preview =
		binary->load ? loader_preview(binary->load, mapping) : NULL;

	if (preview && !answer->table)
		answer->table = preview->table;
	answer->state = CODE_LATE;
	if (is_postponed)
		name_account_postpone(account, cause.service, &binary->postponed);
	else if (!binary->load)
		count_failure(binary, owner, time);
	return is_postponed;
}

bool binaries_find(struct binaries *binaries, const struct mapping *mapping,
		   const struct mapping_owner *owner, uint64_t time, struct binary_answer *answer)
{
	*answer = (struct binary_answer){ .state = CODE_UNREADABLE };
	if (!mapping->file->inode && !is_our_vdso(mapping))
		return true;

	struct binary *binary = map_get(&binaries->files, mapping->file->key);

	if (!binary) {
		uint64_t service = name_account_service(binaries->account, owner, time);

		if (!(binary = add_binary(binaries, mapping->file->key, service))) {
			name_account_postpone(binaries->account, service, &binaries->refused);
			answer->state = CODE_LATE;
			return true;
		}
	}
	binary->used = binaries->now;

	const struct version *version = find_version(binary, mapping->time);
	bool needs_load = !version ||
			  (version == binary->versions && shared_table_has_failed(version->shared));

	if (version && version->shared)
		answer->table = version->shared->table;
	if (needs_load && (binary->load || worth_trying(&binary->last, mapping, owner->pid, time) ||
			   (version && !binary->is_replacing))) {
		binary->is_replacing = version != NULL;
		return await_load(binary, mapping, owner, time, answer);
	}
	/* A file that has passed out of reach is taken to be as it was last seen. */
	if (!version && binary->version_count && mapping->time > binary->versions->until)
		version = binary->versions;

	const struct shared_table *shared = version ? version->shared : NULL;

	answer->table = shared ? shared->table : NULL;
	if (shared && !shared->is_header && !shared_table_has_failed(shared))
		answer->state = CODE_READ;
	else
		count_failure(binary, owner, time);
	return true;
}

static int compare_use(const void *left, const void *right)
{
	return COMPARE((*(struct binary *const *)left)->used,
		       (*(struct binary *const *)right)->used);
}

/* Leaves some room, so that sweeps are seldom needed. */
static bool must_go(const struct binaries *binaries, const struct binary *binary)
{
	const struct binaries_limits *limits = &binaries->limits;
	const struct shares *bytes = &loader_tables(binaries->loader)->bytes;
	const struct shared_table *shared = binary->version_count ? binary->versions->shared : NULL;
	bool is_in_use = binary->used && binary->used + BINARIES_IN_USE > binaries->now;

	if (is_in_use)
		return shared && shared->table->size > limits->max_bytes / 512 &&
		       shares_exceed(bytes, shared->service, limits->max_bytes);
	if (binary->used + MAX_IDLE <= binaries->now && (binary->used || !binary->load))
		return true;
	return shares_exceed(&binaries->file_counts, binary->service, limits->max_files * 7 / 8) ||
	       (shared && shares_exceed(bytes, shared->service, limits->idle_bytes * 7 / 8));
}

static void sweep(struct binaries *binaries)
{
	AUTO_ARRAY ARRAY(struct binary *) all = { 0 };

	map_for_each(entry, &binaries->files)
		if (!array_append(&all, entry->value))
			break;
	array_sort(&all, compare_use);
	array_for_each(binary, &all)
		if (must_go(binaries, *binary) &&
		    (!(*binary)->load || loader_drop((*binary)->load)))
			forget(*binary);
	binaries->swept = binaries->now;
}

void binaries_update(struct binaries *binaries, uint64_t now)
{
	binaries->now = now;
	loader_collect(binaries->loader, now);

	bool is_full = loader_tables(binaries->loader)->bytes.total > binaries->limits.idle_bytes ||
		       binaries->files.count >= binaries->limits.max_files;

	if (now >= binaries->swept + (is_full ? SECOND : MINUTE))
		sweep(binaries);
}

struct loader *binaries_loader(const struct binaries *binaries)
{
	return binaries->loader;
}

struct binaries *binaries_new(const struct table_cache_options *cache,
			      struct binaries_limits limits, struct name_account *account,
			      struct hc_error *error)
{
	AUTO_FREE struct binaries *binaries = allocate(sizeof(*binaries), error);

	if (!binaries)
		return NULL;
	*binaries =
		(struct binaries){ .loader = loader_new(cache, limits.max_bytes, account, error),
				   .account = account,
				   .limits = limits,
				   .file_counts.bound = limits.max_files,
				   .now = clock_monotonic() };
	return binaries->loader ? TAKE(binaries) : NULL;
}

/* One whose load is with a stuck thread is never heard of again. */
static bool free_binary(void *value, UNUSED void *context)
{
	struct binary *binary = value;

	if (binary->load)
		loader_drop(binary->load);
	drop_versions(binary);
	free(binary);
	return true;
}

void binaries_free(struct binaries *binaries)
{
	if (!binaries)
		return;
	loader_stop(binaries->loader);
	map_remove_if(&binaries->files, free_binary, NULL);
	loader_free(binaries->loader);
	map_free(&binaries->files);
	shares_free(&binaries->file_counts);
	free(binaries);
}
