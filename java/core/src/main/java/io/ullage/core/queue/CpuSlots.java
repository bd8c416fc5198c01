package io.ullage.core.queue;

/** How many jobs with no CPU request may run: one to a CPU, and more while what is lent stays idle. */
public final class CpuSlots {
    /** Jobs that wait for one disk leave the CPUs idle however many of them run. */
    private static final int MAX_PER_CPU = 8;

    private CpuSlots() {}

    /**
     * Returns the slots beyond one to a CPU, after a second in which jobs waited for one.
     *
     * @param maxPods a quarter of these is left for the jobs that jobs start
     */
    public static int nextExtra(int extra, int cpus, long lendableMillicores, long usedMillicores, int maxPods) {
        long idle = lendableMillicores - usedMillicores;
        long enough = Math.min(600, cpus * 400L);
        if (idle < enough / 2) {
            return extra / 2;
        }
        int most = Math.max(0, Math.min(MAX_PER_CPU * cpus, maxPods * 3 / 4) - cpus);
        return idle < enough ? extra : (int) Math.min(most, extra + Math.max(1, idle / 1000));
    }
}
