/* Supervised processes: started, stopped without waiting, and started again if they crash. */
#pragma once

#include "history/storage_message.h"
#include "process/child.h"
#include "session/session_call.h"
#include "session/supervision.h"

/* The sessions of one base, and what they share. */
struct site {
	char executable[PATH_MAX];
	char base[PATH_MAX];
	char resctrl[PATH_MAX]; /* "" for the usual place */
	int directory;          /* the base */
	gid_t group;            /* that may read history, or NO_GROUP */
	struct log log;
	struct history_settings history;
	monitor_rules monitors; /* history's */
	ARRAY(struct session *) sessions;
};

struct session {
	const struct site *site;
	struct plan plan;
	struct supervision supervision;
	struct hc_error reason; /* why it last went down */

	struct child child; /* while there is none, the descriptors below are closed */
	int directory;
	int control; /* the FIFO, held so that its removal can be seen */
	struct log output;
	uint32_t requests; /* sent so far */
	struct awaited_calls calls;

	/* History's. The state is the latest, or zeros. */
	int storage_fifo;
	struct storage_state storage;
};

/* Begins one with no base yet, no group and no sessions, which logs to standard error. */
int site_open(struct site *site, struct hc_error *error);

/* Any processes that are left are told to end, and are not waited for. */
void site_free(struct site *site);

/* Both give NULL if there is none. */
struct session *site_find(const struct site *site, const char *name);
struct session *site_history(const struct site *site);

/* Starts the plan's session, or restarts it if it has failed or has another plan. */
int site_follow(struct site *site, const struct plan *plan, struct hc_error *error);

/*
 * Takes in replies and exits, takes the steps that are due, and frees the removed sessions that
 * have ended. Never blocks. Returns the time of the next step.
 */
uint64_t site_advance(struct site *site, uint64_t now);

/* Gives the request its id. False if the session is down, or does not read its channel. */
bool session_send(struct session *session, struct message *request);

/* Sends a ping or a dump, and adds the call to `calls`. False if memory runs out. */
bool session_call(struct session *session, enum message_kind kind, uint64_t now,
		  session_calls *calls);

/* Whether it is up, and its directory or the FIFO for its commands has been removed. */
bool session_has_lost_files(const struct session *session);

/* Starts it afresh if it has lost its files, or has failed, perhaps for the lack of them. */
void session_restore(struct session *session);

/* Begins to stop it for good. */
void session_remove(struct session *session, const char *why);

/* Whether it is listed and takes requests. */
static inline bool session_is_up(const struct session *session)
{
	return session->supervision.state == SESSION_STARTING ||
	       session->supervision.state == SESSION_RUNNING;
}
