/* One run of a batch job's command, as a child of the launcher. It stays in the launcher's process group, so the
 * terminal treats both as one job. */
#ifndef ULLAGE_ATTEMPT_H
#define ULLAGE_ATTEMPT_H

#include <signal.h>
#include <sys/resource.h>

#include "invocation.h"
#include "streams.h"

/* It starts as all zeros. */
struct attempt {
    pid_t child; /* 0 once it has ended. */
    int signals; /* Readable when attempt_take_signals has work. Valid while there is a child. */
    int status;  /* As wait gives it. */
    struct rusage usage;
    bool was_admitted; /* If not, the command never ran. */
    bool was_interrupted;
    struct streams streams;
    char *tmpdir;
    pid_t cleanup; /* Valid while there is a child. */
    int refusals;
    sigset_t callers_mask;
    struct sigaction callers_sigchld;
};

/* The child has the agent admit it, and then becomes the command. Returns false and sets errno if there is no child. */
bool attempt_start(struct attempt *attempt, const struct invocation *invocation, int launchers_socket);

/* Passes signals on to the child, stops when the terminal stops it, and notices its end. */
void attempt_take_signals(struct attempt *attempt);

/* Removes its TMPDIR. It can be called again, for what the command's other processes have put there since. */
void attempt_tidy(const struct attempt *attempt);

/* Ends the launcher as the command ended. */
_Noreturn void attempt_pass_status(const struct attempt *attempt);

#endif
