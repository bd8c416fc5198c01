/* The connection to the agent, and what both `run` and `batch` say and do on it. */
#ifndef ULLAGE_AGENT_H
#define ULLAGE_AGENT_H

#include <limits.h>

#include "frame.h"
#include "invocation.h"

/* The launcher's own failure, as with env and docker run. */
#define EXIT_REFUSED 125

/* Writes one line to stderr. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* Gives the path of a file in the lib directory of this installation. */
void installed_path(const char *name, char path[PATH_MAX]);

/* Gives the user's directory for Ullage's state, or returns false if the user has no home. */
bool state_directory(char path[PATH_MAX]);

/* Lifts the soft limit on descriptors, which is meant for the job. agent_exec puts it back. */
void lift_descriptor_limit(void);

/* Moves a descriptor of the launcher's off a standard stream that the caller had closed. Passes -1 through. */
int above_standard_streams(int descriptor);

/* Returns a socket, or -1. */
int agent_connect(const struct invocation *invocation);

/* Says why the last agent_connect failed, and the fix. */
void agent_say_why_absent(const char *lead);

/* How long to wait before the next agent_connect, for an agent that has been away for this long. */
int64_t agent_retry_ns(int64_t away_ns);

/* Every report is whole, so that an agent which has just started needs no earlier one. */
void agent_begin_report(struct report *report, const struct invocation *invocation, const char *state);

/* Receives an order, and prints what it has to say. */
bool agent_receive(struct order *order, int socket);

/* Becomes the command, with the variables and limits of the order. */
_Noreturn void agent_exec(const struct order *order, char **command);

/* For poll: the milliseconds until then, or -1 for NEVER. */
int timeout_ms(int64_t until_ns);

#endif
