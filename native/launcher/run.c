#include "run.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent.h"

/* The agent ends a wait itself, with the reason. This is for one that has hung. */
#define PATIENCE_NS (120 * NS_PER_S)

/* Returns only if the agent goes away. */
static void follow(const struct invocation *invocation, int agent) {
    struct report report;
    agent_begin_report(&report, invocation, "waiting");
    if (!report_send(&report, agent)) {
        return;
    }
    for (struct order order;; order_free(&order)) {
        struct pollfd answer = {.fd = agent, .events = POLLIN};
        if (poll(&answer, 1, timeout_ms(invocation->give_up_ns + PATIENCE_NS)) == 0) {
            say("the agent does not answer; see its log, and restart it");
            exit(EXIT_REFUSED);
        }
        if (!agent_receive(&order, agent)) {
            return;
        }
        if (order_is(&order, "exec") && invocation->command[0]) {
            agent_exec(&order, invocation->command);
        } else if (order_is(&order, "exit")) {
            exit((int)order_number(&order, "status", EXIT_REFUSED));
        }
    }
}

_Noreturn void run(const struct invocation *invocation) {
    int64_t lost_ns = now_ns();
    for (bool said = false;; said = true) {
        int agent = agent_connect(invocation);
        if (agent >= 0) {
            int64_t connected_ns = now_ns();
            follow(invocation, agent);
            close(agent);
            /* An agent that hangs up at once counts as still away. */
            lost_ns = now_ns() - connected_ns > NS_PER_S ? now_ns() : lost_ns;
        }
        int64_t now = now_ns();
        if (now >= invocation->give_up_ns) {
            agent_say_why_absent("");
            exit(EXIT_REFUSED);
        }
        if (!said) {
            agent_say_why_absent("waiting: ");
        }
        int64_t next_ns = now + agent_retry_ns(now - lost_ns);
        poll(NULL, 0, timeout_ms(next_ns < invocation->give_up_ns ? next_ns : invocation->give_up_ns));
    }
}
