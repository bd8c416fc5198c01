#include "attempt.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent.h"
#include "cleanup.h"
#include "tmpdir.h"

static void restore_signals(const struct attempt *attempt) {
    sigaction(SIGCHLD, &attempt->callers_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &attempt->callers_mask, NULL);
}

/* The child has a connection of its own, so that the kernel names it to the agent. */
static _Noreturn void enter(const struct attempt *attempt, const struct invocation *invocation, int refusals) {
    struct report report;
    restore_signals(attempt);
    agent_begin_report(&report, invocation, "entering");
    int agent = agent_connect(invocation);
    bool connected = agent >= 0 && report_send(&report, agent);
    for (struct order order; connected && agent_receive(&order, agent); order_free(&order)) {
        if (order_is(&order, "exec")) {
            if (attempt->tmpdir) {
                setenv("TMPDIR", attempt->tmpdir, 1);
            }
            streams_install(&attempt->streams);
            agent_exec(&order, invocation->command);
        } else if (order_is(&order, "exit")) {
            _exit((int)order_number(&order, "status", EXIT_REFUSED));
        }
        connected = !order_is(&order, "wait");
    }
    _exit(write(refusals, "", 1) == 1 ? EXIT_REFUSED : EXIT_FAILURE);
}

static void make_tmpdir(struct attempt *attempt) {
    free(attempt->tmpdir);
    attempt->tmpdir = tmpdir_make();
    attempt->cleanup = attempt->tmpdir ? cleanup_start(attempt->tmpdir) : -1;
    if (!attempt->tmpdir) {
        say("the job has no TMPDIR of its own (%s); point TMPDIR at a directory that you can write", strerror(errno));
    }
}

bool attempt_start(struct attempt *attempt, const struct invocation *invocation, int launchers_socket) {
    sigset_t all;
    int refusals[2];
    pid_t launcher = getpid();
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &attempt->callers_mask);
    /* If it were ignored, the kernel would throw the child's status away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &attempt->callers_sigchld);
    attempt->signals = above_standard_streams(signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC));
    if (attempt->signals < 0 || pipe2(refusals, O_NONBLOCK | O_CLOEXEC) != 0) {
        return false;
    }
    attempt->refusals = above_standard_streams(refusals[0]);
    refusals[1] = above_standard_streams(refusals[1]);
    make_tmpdir(attempt);
    attempt->was_interrupted = false;
    attempt->child = fork();
    if (attempt->child == 0) {
        close(launchers_socket);
        /* This and the agent, which ends the rest of the job, cover a launcher that is killed. */
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != launcher) {
            _exit(EXIT_REFUSED);
        }
        enter(attempt, invocation, refusals[1]);
    }
    if (attempt->child < 0) {
        return false;
    }
    close(refusals[1]);
    streams_hand_over(&attempt->streams);
    return true;
}

/* Takes the signal's default action, whatever the caller has chosen for it. */
static void take_default_action(int number) {
    sigset_t only, mask;
    struct sigaction callers;
    sigemptyset(&only);
    sigaddset(&only, number);
    bool changed = sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &callers) == 0;
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, &mask);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (changed) {
        sigaction(number, &callers, NULL);
    }
}

static bool asks_to_end(int number) {
    struct sigaction action;
    return (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT) &&
           sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
}

/* What the terminal sends reaches the whole group by itself, but for the hang-up that goes to a session's leader. */
static bool is_for_child(const struct signalfd_siginfo *signal) {
    if (signal->ssi_code == SI_KERNEL) {
        return signal->ssi_signo == SIGALRM || (signal->ssi_signo == SIGHUP && getsid(0) == getpid());
    }
    return signal->ssi_code <= SI_USER && signal->ssi_pid != (uint32_t)getpid();
}

static void pass_signals_on(struct attempt *attempt) {
    for (struct signalfd_siginfo signal; read(attempt->signals, &signal, sizeof signal) == sizeof signal;) {
        attempt->was_interrupted |= asks_to_end((int)signal.ssi_signo);
        if (attempt->child > 0 && is_for_child(&signal) && signal.ssi_pid != (uint32_t)attempt->child) {
            kill(attempt->child, (int)signal.ssi_signo);
        }
    }
}

static void finish(struct attempt *attempt) {
    char refused;
    attempt->child = 0;
    attempt->was_admitted = read(attempt->refusals, &refused, 1) != 1;
    attempt_tidy(attempt);
    cleanup_cancel(attempt->cleanup);
    pass_signals_on(attempt);
    close(attempt->refusals);
    close(attempt->signals);
    /* From here on a signal ends the launcher, but a reader that has gone must not change the job's status. */
    sigset_t mask = attempt->callers_mask;
    sigaddset(&mask, SIGPIPE);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    int error = streams_settle(&attempt->streams);
    if (error != 0) {
        say("some of the job's output could not be written: %s", strerror(error));
        attempt->status = attempt->status == 0 ? W_EXITCODE(EXIT_REFUSED, 0) : attempt->status;
    }
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    restore_signals(attempt);
}

void attempt_take_signals(struct attempt *attempt) {
    pass_signals_on(attempt);
    while (attempt->child > 0 && wait4(attempt->child, &attempt->status, WNOHANG | WUNTRACED, &attempt->usage) > 0) {
        if (!WIFSTOPPED(attempt->status)) {
            finish(attempt);
        } else if (WSTOPSIG(attempt->status) != SIGSTOP) {
            /* SIGSTOP is how an agent without cgroups holds a job, which must not give the terminal back to the shell.
             */
            take_default_action(WSTOPSIG(attempt->status));
        }
    }
}

void attempt_tidy(const struct attempt *attempt) {
    if (attempt->tmpdir) {
        tmpdir_remove(attempt->tmpdir);
    }
}

_Noreturn void attempt_pass_status(const struct attempt *attempt) {
    if (WIFSIGNALED(attempt->status)) {
        prctl(PR_SET_DUMPABLE, 0); /* The launcher's core must not replace the command's. */
        take_default_action(WTERMSIG(attempt->status));
        exit(128 + WTERMSIG(attempt->status));
    }
    exit(WEXITSTATUS(attempt->status));
}
