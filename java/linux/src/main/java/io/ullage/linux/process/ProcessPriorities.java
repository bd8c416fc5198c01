package io.ullage.linux.process;

import com.sun.jna.LastErrorException;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.journal.Priorities;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.ProcessId;
import io.ullage.ffi.LibC;
import io.ullage.ffi.LibUllage;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.IntConsumer;

/** Per-process controls. The kernel keeps most of them by thread, and new threads and children inherit them. */
public final class ProcessPriorities {
    private static final int SCHED_OTHER = 0;
    private static final int SCHED_FIFO = 1;
    private static final int SCHED_RR = 2;
    private static final int SCHED_IDLE = 5;
    private static final int SCHED_RESET_ON_FORK = 0x4000_0000;
    private static final int PRIO_PROCESS = 0;
    private static final int LOWEST_NICE = 19;
    private static final int IO_CLASS_IDLE = 3 << 13;
    public static final int KILL_FIRST = 1000;
    private static final int MASK_WORDS = 8192 / Long.SIZE;

    private ProcessPriorities() {}

    /** Returns what {@link #restore} needs. Fails if the process has gone. */
    public static JournalEntry.ProcessAdopted recordOf(String uid, ProcessId process, List<String> cgroups) {
        Priorities first = of(process.pid());
        Map<Integer, Priorities> threads = new HashMap<>();
        for (int tid : Procfs.threadsOf(process.pid())) {
            KernelError.unlessGone(() -> threads.put(tid, ofThread(tid, first.oomScoreAdj())));
        }
        threads.values().removeIf(first::equals);
        return new JournalEntry.ProcessAdopted(uid, process, cgroups, first, Map.copyOf(threads));
    }

    public static Priorities of(int pid) {
        return ofThread(pid, KernelFiles.readNumber(oomScoreAdj(pid)).orElse(0L).intValue());
    }

    private static Priorities ofThread(int pid, int oomScoreAdj) {
        try {
            return new Priorities(
                    LibC.schedGetscheduler(pid),
                    LibC.getpriority(PRIO_PROCESS, pid),
                    Math.max(0, LibUllage.ioPriority(pid)),
                    oomScoreAdj,
                    affinity(pid));
        } catch (LastErrorException e) {
            throw new KernelError("read the priorities of process " + pid, e.getErrorCode());
        }
    }

    /**
     * Puts a process last in line for disk and memory. The nice value also makes the kernel count its CPU time apart.
     *
     * @param idleClass whether to do so for CPU too, because no cgroup does
     */
    public static void demote(int pid, boolean idleClass) {
        eachThread(pid, "lower the priority", tid -> {
            LibC.setpriority(PRIO_PROCESS, tid, LOWEST_NICE);
            if (idleClass) {
                setPolicy(tid, SCHED_IDLE);
            }
            LibUllage.setIoPriority(tid, IO_CLASS_IDLE); // Sandboxes may lack it; doctor says so.
        });
        KernelFiles.write(oomScoreAdj(pid), KILL_FIRST);
    }

    public static void enterIdleClass(int pid) {
        eachThread(pid, "lower the priority", tid -> setPolicy(tid, SCHED_IDLE));
    }

    public static boolean isDemoted(int pid) {
        return KernelFiles.readNumber(oomScoreAdj(pid)).orElse(0L) == KILL_FIRST
                && ProcessStat.of(pid)
                        .filter(stat -> stat.nice() == LOWEST_NICE)
                        .isPresent();
    }

    /** A service's command keeps a score that is lower already. The processes of a pod get the kubelet's. */
    public static void rankForOomKiller(ProcessId process, int score, Allocation allocation) {
        boolean isServicesCommand = allocation.process() != null && !allocation.isBatch();
        if (!isServicesCommand
                || score < KernelFiles.readNumber(oomScoreAdj(process.pid())).orElse(0L)) {
            setOomScoreAdj(process.pid(), score);
        }
    }

    /** Lowering a score needs CAP_SYS_RESOURCE. Without it the score stays, and doctor says so. */
    public static void setOomScoreAdj(int pid, int score) {
        unlessDeniedOrGone(() -> KernelFiles.write(oomScoreAdj(pid), score));
    }

    /** Lets a process that has been told to end compete for CPU, so that it can exit. Only root may. */
    public static void hastenIfAllowed(int pid) {
        unlessDeniedOrGone(() -> setScheduling(pid, SCHED_OTHER, 0));
    }

    /**
     * Has each thread weigh about as much as a service that requests this, or with 0 puts it back in the idle class.
     * Only root may raise it. It stays nice, so that its time is still counted apart.
     */
    public static void weighIfAllowed(int pid, long millicores) {
        int nice = millicores == 0
                ? LOWEST_NICE
                : (int) Math.max(1, Math.round(Math.log(1000.0 / millicores) / Math.log(1.25)));
        unlessDeniedOrGone(() -> setScheduling(pid, millicores == 0 ? SCHED_IDLE : SCHED_OTHER, nice));
    }

    /**
     * Puts back each value of each thread that is still the one that Ullage gave it. Returns false if a CPU priority
     * stays low, because only root may raise one.
     */
    public static boolean restore(int pid, JournalEntry.ProcessAdopted earlier, Imposed imposed) {
        if (KernelFiles.readNumber(oomScoreAdj(pid))
                .filter(score -> imposed.oomScoreAdj().test(score.intValue()))
                .isPresent()) {
            setOomScoreAdj(pid, earlier.priorities().oomScoreAdj());
        }
        replaceAffinities(
                pid,
                (tid, own) ->
                        imposed.affinity().test(own) ? earlier.ofThread(tid).affinity() : own);
        if (!imposed.demoted()) {
            return true;
        }
        unlessDeniedOrGone(() -> eachThread(pid, "restore the disk priority", tid -> {
            if (LibUllage.ioPriority(tid) == IO_CLASS_IDLE) {
                LibUllage.setIoPriority(tid, earlier.ofThread(tid).ioPriority());
            }
        }));
        return unlessDeniedOrGone(() -> eachThread(pid, "raise the priority", tid -> {
            if (LibC.getpriority(PRIO_PROCESS, tid) == LOWEST_NICE) {
                LibC.setpriority(PRIO_PROCESS, tid, earlier.ofThread(tid).nice());
            }
            if (imposed.idleClass() && (LibC.schedGetscheduler(tid) & ~SCHED_RESET_ON_FORK) == SCHED_IDLE) {
                setPolicy(tid, earlier.ofThread(tid).schedulerPolicy());
            }
        }));
    }

    /** Gives each thread the CPUs that follow from its id and its present ones. One that cannot have them is left. */
    public static void replaceAffinities(int pid, BiFunction<Integer, IdSet, IdSet> replacement) {
        unlessDeniedOrGone(() -> eachThread(pid, "set the CPUs", tid -> {
            IdSet own = affinity(tid);
            IdSet wanted = replacement.apply(tid, own);
            try {
                if (!wanted.equals(own)) {
                    setThreadAffinity(tid, wanted);
                }
            } catch (LastErrorException e) {
                if (e.getErrorCode() != LibC.EINVAL) {
                    throw e;
                }
            }
        }));
    }

    /** Raises the calling thread within the normal class, where that is allowed. Returns whether it was. */
    public static boolean favourThisThread() {
        try {
            LibC.setpriority(PRIO_PROCESS, ProcessStat.ownThreadId(), -10);
            return true;
        } catch (LastErrorException denied) {
            return false;
        }
    }

    /** @param tid 0 for the calling thread */
    public static IdSet affinity(int tid) {
        long[] mask = new long[MASK_WORDS];
        LibC.schedGetaffinity(tid, (long) mask.length * Long.BYTES, mask);
        return IdSet.ofWords(mask);
    }

    public static void setAffinity(int pid, IdSet cpus) {
        eachThread(pid, "set the CPUs", tid -> setThreadAffinity(tid, cpus));
    }

    private static void setThreadAffinity(int tid, IdSet cpus) {
        long[] mask = cpus.words();
        LibC.schedSetaffinity(tid, (long) mask.length * Long.BYTES, mask);
    }

    private static void setScheduling(int pid, int policy, int nice) {
        eachThread(pid, "raise the priority", tid -> {
            LibC.setpriority(PRIO_PROCESS, tid, nice);
            setPolicy(tid, policy);
        });
    }

    static void setNormalPolicy(int tid) {
        setPolicy(tid, SCHED_OTHER);
    }

    /** The journal has no real-time priority, so such a policy comes back with the lowest. */
    private static void setPolicy(int tid, int policy) {
        int plain = policy & ~SCHED_RESET_ON_FORK;
        LibC.schedSetscheduler(tid, policy, new int[] {plain == SCHED_FIFO || plain == SCHED_RR ? 1 : 0});
    }

    private static void eachThread(int pid, String action, IntConsumer call) {
        UntilStable.overAll(() -> Procfs.threadsOf(pid), tid -> {
            try {
                call.accept(tid);
            } catch (LastErrorException e) {
                if (e.getErrorCode() != LibC.ESRCH) {
                    throw new KernelError(action + " of process " + pid, e.getErrorCode());
                }
            }
        });
    }

    /** Runs an action on a process that may have gone, or be out of this user's reach. Returns false for the latter. */
    public static boolean unlessDeniedOrGone(Runnable action) {
        try {
            KernelError.unlessGone(action);
            return true;
        } catch (KernelError e) {
            if (e.errno() != LibC.EPERM && e.errno() != LibC.EACCES) {
                throw e;
            }
            return false;
        }
    }

    /** Does nothing to a process whose cpuset, which may have changed since, has none of these CPUs. */
    public static void setAffinityIfPossible(int pid, IdSet cpus) {
        unlessImpossible(() -> setAffinity(pid, cpus));
    }

    /**
     * Takes each thread off the CPUs that are not allowed, and leaves it the rest of its own. Returns how many there
     * are.
     */
    public static int keepWithin(int pid, IdSet allowed) {
        var threads = new AtomicInteger();
        replaceAffinities(pid, (tid, own) -> {
            threads.incrementAndGet();
            return own.intersects(allowed) ? own.intersect(allowed) : allowed;
        });
        return threads.get();
    }

    private static void unlessImpossible(Runnable setAffinity) {
        try {
            unlessDeniedOrGone(setAffinity);
        } catch (KernelError e) {
            if (e.errno() != LibC.EINVAL) {
                throw e;
            }
        }
    }

    private static Path oomScoreAdj(int pid) {
        return Procfs.of(pid).resolve("oom_score_adj");
    }

    public static IdSet possibleCpus() {
        return KernelFiles.read(Path.of("/sys/devices/system/cpu/possible"))
                .map(IdSet::parse)
                .orElseGet(() -> affinity(0));
    }
}
