#include "batch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent.h"
#include "attempt.h"
#include "detach.h"

/* EX_TEMPFAIL, for a job that Ullage has ended. */
#define EXIT_ENDED 75
/* A job that has ended by itself is not held up for longer by an agent that has hung. */
#define VERDICT_WAIT_NS (10 * NS_PER_S)

enum state { WAITING, RUNNING, EXITED };

struct job {
    const struct invocation *invocation;
    enum state state;
    int64_t attempts;
    struct attempt attempt;
    int unrewindable;
    bool has_retries;
    int64_t oom_kills_at_start;
    int64_t verdict_ns;
    /* What the agent has said of this attempt, for the case that it goes away. */
    char ending[64];
    bool may_retry;
    int64_t grace_ns;
    int64_t kill_ns;
    /* -1 while the agent is away. */
    int agent;
    int64_t lost_ns, connect_ns;
    bool said_absent;
    /* -1 unless the caller waits for --detach. */
    int caller;
    bool stdout_is_log;
};

static _Noreturn void end(struct job *job, int status) {
    if (job->attempt.child > 0) {
        kill(job->attempt.child, SIGKILL);
    }
    if (job->agent >= 0) {
        close(job->agent);
    }
    attempt_tidy(&job->attempt);
    streams_close(&job->attempt.streams);
    if (status < 0) {
        attempt_pass_status(&job->attempt);
    }
    exit(status);
}

static void lose_agent(struct job *job) {
    close(job->agent);
    job->agent = -1;
    /* An agent that hangs up at once counts as still away. */
    job->lost_ns = now_ns() - job->connect_ns > NS_PER_S ? now_ns() : job->lost_ns;
    job->connect_ns = now_ns() + agent_retry_ns(now_ns() - job->lost_ns);
}

static int status_of(const struct attempt *attempt) {
    return WIFSIGNALED(attempt->status) ? 128 + WTERMSIG(attempt->status) : WEXITSTATUS(attempt->status);
}

static void add_exit(struct report *report, const struct job *job) {
    const struct attempt *attempt = &job->attempt;
    const struct timeval *user = &attempt->usage.ru_utime, *system = &attempt->usage.ru_stime;
    report_add_number(report, "status", status_of(attempt));
    report_add_number(report, "cpuUsec", (user->tv_sec + system->tv_sec) * 1000000 + user->tv_usec + system->tv_usec);
    report_add_number(report, "residentBytes", attempt->usage.ru_maxrss * 1024);
    report_add_number(report, "interrupted", attempt->was_interrupted);
    report_add_number(report, "unrewindable", job->unrewindable);
}

static void report(struct job *job, enum state state) {
    static const char *const names[] = {"waiting", "running", "exited"};
    struct report report;
    job->state = state;
    if (job->agent < 0) {
        return;
    }
    agent_begin_report(&report, job->invocation, names[state]);
    report_add_number(&report, "attempts", job->attempts);
    report_add_number(&report, "repeatable", streams_always_rewind(job->stdout_is_log));
    if (state != WAITING && job->ending[0]) {
        report_add(&report, "ending", job->ending);
    }
    if (state == EXITED) {
        add_exit(&report, job);
    }
    if (!report_send(&report, job->agent)) {
        lose_agent(job);
    }
}

static void let_caller_go(struct job *job) {
    if (job->caller >= 0) {
        job->stdout_is_log = detach_finish(job->caller, job->invocation->command[0]);
        job->caller = -1;
    }
}

static void reconnect(struct job *job) {
    job->agent = agent_connect(job->invocation);
    report(job, job->state);
    if (job->agent >= 0) {
        return;
    }
    if (job->state == EXITED && !(job->may_retry && now_ns() < job->invocation->give_up_ns)) {
        end(job, job->ending[0] ? EXIT_ENDED : -1);
    }
    /* A restart of the agent is not worth a line from each job of a backlog. */
    if (job->state != RUNNING && !job->said_absent && now_ns() - job->lost_ns > 10 * NS_PER_S) {
        job->said_absent = true;
        agent_say_why_absent("waiting: ");
    }
    job->connect_ns = now_ns() + agent_retry_ns(now_ns() - job->lost_ns);
}

/* Those of the whole machine, since the launcher cannot read its job's cgroup. */
static int64_t count_oom_kills(void) {
    char name[64];
    long long count = 0;
    FILE *vmstat = fopen("/proc/vmstat", "re");
    if (!vmstat) {
        return 0;
    }
    while (fscanf(vmstat, "%63s %lld", name, &count) == 2 && strcmp(name, "oom_kill") != 0) {
        count = 0;
    }
    fclose(vmstat);
    return count;
}

static void start(struct job *job, const struct order *order) {
    job->grace_ns = order_number(order, "graceMs", 0) * NS_PER_MS;
    job->ending[0] = '\0';
    job->may_retry = false;
    job->unrewindable = -1;
    job->has_retries = order_number(order, "retries", 0) > 0;
    if (job->has_retries) {
        job->oom_kills_at_start = count_oom_kills();
        streams_open(&job->attempt.streams, job->stdout_is_log);
    }
    if (!attempt_start(&job->attempt, job->invocation, job->agent)) {
        say("cannot start the job: %s", strerror(errno));
        end(job, EXIT_REFUSED);
    }
    job->attempts++;
    job->state = RUNNING;
}

static void retry(struct job *job, const struct order *order) {
    const char *notice = order_next(order, "notice", NULL);
    attempt_tidy(&job->attempt);
    job->unrewindable = streams_rewind(&job->attempt.streams);
    if (job->unrewindable < 0 && notice) {
        say("%s", notice);
    }
    report(job, job->unrewindable < 0 ? WAITING : EXITED);
}

static void obey(struct job *job, const struct order *order) {
    if (order_is(order, "exit")) {
        end(job, (int)(order_number(order, "status", EXIT_REFUSED) & 0xff));
    }
    let_caller_go(job);
    if (order_is(order, "start") && job->state == WAITING) {
        start(job, order);
    } else if (order_is(order, "ending") && order_next(order, "cause", NULL)) {
        snprintf(job->ending, sizeof job->ending, "%s", order_next(order, "cause", NULL));
        job->may_retry = order_number(order, "retries", 0) > 0;
    } else if (order_is(order, "retry") && job->state == EXITED) {
        retry(job, order);
    } else if (order_is(order, "pass") && job->state == EXITED) {
        end(job, -1);
    }
}

static void on_child_exit(struct job *job) {
    /* Only the agent can tell whether the kernel killed it for memory, which earns a retry. */
    bool may_be_eviction = job->has_retries && status_of(&job->attempt) == 128 + SIGKILL;
    job->verdict_ns = may_be_eviction ? job->invocation->give_up_ns : now_ns() + VERDICT_WAIT_NS;
    /* An agent that has gone is waited for only if the kernel has killed something meanwhile. */
    job->may_retry |= may_be_eviction && !job->ending[0] && count_oom_kills() > job->oom_kills_at_start;
    job->connect_ns = job->agent < 0 ? now_ns() : job->connect_ns;
    job->kill_ns = NEVER;
    if (job->attempt.was_admitted || job->attempt.was_interrupted) {
        report(job, EXITED);
    } else {
        job->attempts--;
        streams_close(&job->attempt.streams);
        report(job, WAITING);
    }
}

/* The agent keeps the deadline. The launcher does so only while there is none. */
static void keep_deadline(struct job *job) {
    if (job->state != RUNNING) {
        say("the deadline passed while the agent was away");
        end(job, EXIT_ENDED);
    }
    say("the deadline has passed, so the job is ended");
    strcpy(job->ending, "deadline");
    job->may_retry = false;
    job->kill_ns = now_ns() + job->grace_ns;
    kill(job->attempt.child, SIGTERM);
    kill(job->attempt.child, SIGCONT);
}

static int64_t earlier(int64_t one, int64_t other) {
    return one < other ? one : other;
}

/* Does what is due, and returns when the next thing is. */
static int64_t keep_times(struct job *job) {
    if (job->agent < 0 && now_ns() >= job->connect_ns) {
        reconnect(job);
    }
    bool keeps_deadline = job->agent < 0 && strcmp(job->ending, "deadline") != 0;
    int64_t deadline_ns = keeps_deadline ? job->invocation->give_up_ns : NEVER;
    int64_t verdict_ns = job->state == EXITED && !job->ending[0] ? job->verdict_ns : NEVER;
    if (now_ns() >= deadline_ns) {
        keep_deadline(job);
    }
    if (now_ns() >= job->kill_ns) {
        kill(job->attempt.child, SIGKILL);
        job->kill_ns = NEVER;
    }
    if (now_ns() >= verdict_ns) {
        end(job, -1);
    }
    return earlier(earlier(deadline_ns, verdict_ns), earlier(job->kill_ns, job->agent < 0 ? job->connect_ns : NEVER));
}

static void await_event(struct job *job, int64_t until_ns) {
    struct streams *streams = &job->attempt.streams;
    struct pollfd awaited[2 + MAX_STREAMS] = {
        {.fd = job->agent, .events = POLLIN},
        {.fd = job->state == RUNNING ? job->attempt.signals : -1, .events = POLLIN}};
    streams_awaited(streams, awaited + 2);
    if (poll(awaited, 2 + streams->count, timeout_ms(until_ns)) <= 0) {
        return;
    }
    streams_step(streams, awaited + 2);
    struct order order;
    /* Orders come first, so that the word of an eviction is there when its victim is seen to have ended. */
    if (awaited[0].revents && agent_receive(&order, job->agent)) {
        obey(job, &order);
        order_free(&order);
    } else if (awaited[0].revents) {
        lose_agent(job);
    } else if (awaited[1].revents) {
        attempt_take_signals(&job->attempt);
        if (job->attempt.child == 0) {
            on_child_exit(job);
        }
    }
}

_Noreturn void batch(const struct invocation *invocation) {
    static struct job job;
    job.invocation = invocation;
    job.kill_ns = NEVER;
    job.caller = invocation->detach ? detach_begin() : -1;
    job.lost_ns = job.connect_ns = now_ns();
    job.agent = agent_connect(invocation);
    report(&job, WAITING);
    if (job.agent < 0) {
        job.said_absent = true;
        agent_say_why_absent("waiting: ");
        let_caller_go(&job);
    }
    for (;;) {
        await_event(&job, keep_times(&job));
    }
}
