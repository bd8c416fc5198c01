/* bin/ullage. It carries out `run` and `batch` on the agent's orders, and hands every other command to Java. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"
#include "batch.h"
#include "run.h"

int main(int count, char **arguments) {
    if (count < 1) {
        return EXIT_REFUSED;
    }
    struct invocation invocation = invocation_read(count, arguments, now_ns());
    if (invocation.verb != VERB_OTHER && !invocation.help && (invocation.command[0] || invocation.names_pid)) {
        lift_descriptor_limit();
        if (invocation.verb == VERB_RUN || invocation.names_pid) {
            run(&invocation);
        }
        batch(&invocation);
    }
    char script[PATH_MAX];
    installed_path("start-java", script);
    arguments[0] = script;
    execv(script, arguments);
    say("cannot run %s: %s; it needs bash, and /proc must be mounted", script, strerror(errno));
    return 3;
}
