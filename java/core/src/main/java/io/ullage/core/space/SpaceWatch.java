package io.ullage.core.space;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Follows one gauge. Near its floor it has the jobs looked at, and at the floor it ends those that are taking the rest.
 * A job is ended and not held, since only that gives its temporary files back, and a full disk does not pass by itself.
 */
public final class SpaceWatch {
    public static final long SHORTEST_SLEEP_NS = TimeUnit.MILLISECONDS.toNanos(20);

    /** For a filesystem so small or so full that no period would be short enough for the fastest writer. */
    static final long QUIET_SLEEP_NS = TimeUnit.SECONDS.toNanos(1);

    /** A filesystem may be mounted, or the floors be changed, meanwhile. */
    static final long LONGEST_SLEEP_NS = TimeUnit.SECONDS.toNanos(5);

    /** How long before the floor the jobs are first looked at, and how long they may take to stop. */
    private static final double LOOKING_SECONDS = 2;

    private static final double STOPPING_SECONDS = 0.1;

    /** A job may take this share of the floor, or of what is left below it, so that a line in a log ends nobody. */
    private static final int ALLOWANCE = 16;

    /** @param kill whether the job has no more time to end by itself */
    public record Verdict(String uid, boolean kill, String reason) {}

    private final Gauge gauge;

    /** By uid, what was free when the job was told to end. */
    private final Map<String, Long> told = new HashMap<>();

    private long free = -1;
    private boolean isFirst;
    private long floor;
    private long readNs;
    private double fallPerSecond;
    private @Nullable Takings takings;
    private long freeAtLook;

    public SpaceWatch(Gauge gauge) {
        this.gauge = gauge;
    }

    /**
     * Takes a reading, and returns the jobs that are to end.
     *
     * @param jobs by uid; asked for only near the floor, and only while space is being taken
     */
    public List<Verdict> next(long nowFree, long nowFloor, long nowNs, Supplier<Map<String, Writes>> jobs) {
        double seconds = Math.max(1, nowNs - readNs) / 1e9;
        // Writers come in bursts, so a fall is believed at once and forgotten over a second.
        isFirst = free < 0;
        fallPerSecond = isFirst ? 0 : Math.max((free - nowFree) / seconds, fallPerSecond * Math.exp(-seconds));
        free = nowFree;
        floor = nowFloor;
        readNs = nowNs;
        long allowance = Math.max(1, Math.min(floor, free) / ALLOWANCE);
        boolean near = floor > 0 && freeIn(LOOKING_SECONDS) < 1.5 * floor;
        if (!near || free > freeAtLook + allowance) {
            takings = null;
        }
        if (!near
                || (takings == null && fallPerSecond < 1)
                || (takings != null && free > freeAtLook - Math.max(1, allowance / 4))) {
            return List.of();
        }
        return look(jobs.get(), allowance);
    }

    private List<Verdict> look(Map<String, Writes> jobs, long allowance) {
        if (takings == null) {
            takings = new Takings(gauge);
        }
        Map<String, Long> taken = takings.add(jobs, Math.max(0, freeAtLook - free));
        freeAtLook = free;
        told.keySet().retainAll(jobs.keySet());
        List<Verdict> verdicts = new ArrayList<>();
        taken.forEach((uid, amount) -> {
            if (amount >= allowance && freeIn(STOPPING_SECONDS) < floor) {
                Long freeWhenTold = told.putIfAbsent(uid, Math.min(free, floor));
                boolean kill =
                        freeIn(STOPPING_SECONDS) < (freeWhenTold == null ? Math.min(free, floor) : freeWhenTold) / 2.0;
                if (kill || freeWhenTold == null) {
                    verdicts.add(new Verdict(uid, kill, reason(amount)));
                }
            }
        });
        return verdicts;
    }

    private String reason(long taken) {
        return "it was filling %s, where %s is free and %s is kept from batch; it had just taken %s"
                .formatted(gauge.mountPoint(), gauge.print(free), gauge.print(floor), gauge.print(taken));
    }

    private double freeIn(double seconds) {
        return free - fallPerSecond * seconds;
    }

    /**
     * Returns how soon the next reading is due: before the fastest writer could reach the floor, or this one comes
     * near.
     */
    public long sleepNs() {
        double slack = free - floor;
        double safeNs = 1e9 * slack / gauge.unit().fastestPerSecond;
        // Below the floor, what is left is the slack.
        double likelyNs =
                fallPerSecond < 1 ? Double.MAX_VALUE : 1e9 * Math.max(slack, free / 4.0) / (8 * fallPerSecond);
        // One reading gives no rate, so the second comes soon.
        long quietNs = Math.min(isFirst ? QUIET_SLEEP_NS / 5 : QUIET_SLEEP_NS, (long) likelyNs);
        long sleepNs = floor == 0 ? LONGEST_SLEEP_NS : Math.max((long) safeNs, quietNs);
        return Math.max(SHORTEST_SLEEP_NS, Math.min(LONGEST_SLEEP_NS, sleepNs));
    }
}
