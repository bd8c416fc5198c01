package io.ullage.core.harm;

import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.core.sampling.Field;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Turns samples of the services into episodes of harm, each with an event at its start and one at its end. A wait
 * behind batch is batch's doing. Other stall only coincides with batch, and counts as far as it is above the service's
 * usual.
 */
public final class HarmTracker {
    /** An episode ends after this long without harm, so that harm which comes and goes is one episode. */
    static final long QUIET_MS = 30_000;

    /**
     * So many episodes may begin at once, and then one in each quiet period, or they would crowd all else out of the
     * log.
     */
    static final int MAX_BURST = 64;

    /** A wait behind batch is harm from 1% of the time, if it also adds a tenth to the time that the service runs. */
    private static final long LEAST_WAIT_PERMILLE = 10;

    private static final long RUN_TIME_PER_WAIT = 10;

    private static final long LEAST_STALL_PERMILLE = 100;
    /** About how many samples make up the usual stall. */
    private static final int USUAL_SAMPLES = 12;

    private enum Stall {
        CPU("a CPU"),
        MEMORY("memory"),
        IO("I/O");

        private final String words;

        Stall(String words) {
            this.words = words;
        }

        long of(ServiceTimes times) {
            return Math.max(
                    0,
                    switch (this) {
                        // Where the wait behind batch is known, the rest of this stall is known not to be batch's
                        // doing.
                        case CPU ->
                            times.behindBatchMs() == Field.UNKNOWN
                                    ? times.cpuStallMs() - Math.max(0, times.throttledMs())
                                    : 0;
                        case MEMORY -> times.memoryStallMs();
                        case IO -> times.ioStallMs();
                    });
        }
    }

    /** @param stall null for a wait behind batch */
    private record Episode(@Nullable Stall stall, long startMs, long lastMs, long waitedMs, long worstPermille) {
        long waitIn(ServiceTimes times) {
            return stall == null ? times.behindBatchMs() : stall.of(times);
        }

        Episode plus(ServiceTimes times, long spanMs, long nowMs) {
            return new Episode(
                    stall,
                    startMs,
                    nowMs,
                    waitedMs + waitIn(times),
                    Math.max(worstPermille, waitIn(times.perSecondOf(spanMs))));
        }

        String cause() {
            return stall == null ? "behind batch" : "for " + stall.words;
        }
    }

    private final Map<String, Episode> episodes = new HashMap<>();
    private final Map<String, Map<Stall, Double>> usualPermille = new HashMap<>();
    private double allowance = MAX_BURST;
    private long nowMs;

    /** Returns whether batch made the service wait for long enough to matter. */
    public static boolean isHurt(ServiceTimes perSecond) {
        return perSecond.behindBatchMs() >= Math.max(LEAST_WAIT_PERMILLE, perSecond.cpuMs() / RUN_TIME_PER_WAIT);
    }

    /** @param batchRan whether there was batch work in the sample's span */
    public List<PendingEvent> next(ServiceSample sample, boolean batchRan) {
        nowMs += sample.spanMs();
        allowance = Math.min(MAX_BURST, allowance + (double) sample.spanMs() / QUIET_MS);
        List<PendingEvent> events = new ArrayList<>();
        for (ServiceUsage service : sample.services()) {
            ServiceTimes perSecond = service.times().perSecondOf(sample.spanMs());
            if (isHurt(perSecond)) {
                note(service, sample.spanMs(), null, events);
            } else if (batchRan) {
                worstStall(service.name(), perSecond).ifPresent(stall -> note(service, sample.spanMs(), stall, events));
            } else if (perSecond.cpuStallMs() != Field.UNKNOWN) {
                learnUsual(service.name(), perSecond);
            }
        }
        if (usualPermille.size() > sample.services().size()) {
            usualPermille
                    .keySet()
                    .retainAll(
                            sample.services().stream().map(ServiceUsage::name).collect(Collectors.toSet()));
        }
        events.addAll(end(episode -> nowMs - episode.lastMs() >= QUIET_MS, ""));
        return events;
    }

    /** Ends the episodes that are under way. */
    public List<PendingEvent> finish() {
        return end(episode -> true, ", until the agent stopped");
    }

    private void learnUsual(String name, ServiceTimes perSecond) {
        Map<Stall, Double> usual = usualPermille.computeIfAbsent(name, unused -> new EnumMap<>(Stall.class));
        for (Stall stall : Stall.values()) {
            usual.merge(stall, (double) stall.of(perSecond), (mean, latest) -> mean + (latest - mean) / USUAL_SAMPLES);
        }
    }

    private Optional<Stall> worstStall(String name, ServiceTimes perSecond) {
        Map<Stall, Double> usual = usualPermille.getOrDefault(name, Map.of());
        Stall worst = null;
        double most = LEAST_STALL_PERMILLE;
        for (Stall stall : Stall.values()) {
            double excess = stall.of(perSecond) - usual.getOrDefault(stall, 0.0);
            if (excess >= most) {
                worst = stall;
                most = excess;
            }
        }
        return Optional.ofNullable(worst);
    }

    private void note(ServiceUsage service, long spanMs, @Nullable Stall stall, List<PendingEvent> events) {
        Episode episode = episodes.get(service.name());
        // Certain harm takes the place of possible harm.
        if ((episode == null || (stall == null && episode.stall() != null)) && allowance >= 1) {
            allowance--;
            episode = new Episode(stall, nowMs - spanMs, nowMs, 0, 0);
            events.add(start(service, spanMs, episode));
        }
        if (episode != null && episode.stall() == stall) {
            episodes.put(service.name(), episode.plus(service.times(), spanMs, nowMs));
        }
    }

    private PendingEvent start(ServiceUsage service, long spanMs, Episode episode) {
        ServiceTimes times = service.times();
        String waited = "it waited %s %s in the last %s"
                .formatted(seconds(episode.waitIn(times)), episode.cause(), seconds(spanMs));
        if (episode.stall() == null) {
            return new PendingEvent(
                    Event.Kind.HURT,
                    service.name(),
                    waited + (times.cpuMs() == Field.UNKNOWN ? "" : ", and ran for " + seconds(times.cpuMs())));
        }
        Double usual = usualPermille.getOrDefault(service.name(), Map.of()).get(episode.stall());
        return new PendingEvent(
                Event.Kind.STALLED,
                service.name(),
                waited + " while batch ran; "
                        + (usual == null
                                ? "it has not been seen without batch"
                                : "without batch it waits " + seconds(Math.round(usual * spanMs / 1000))));
    }

    private List<PendingEvent> end(Predicate<Episode> isOver, String how) {
        List<PendingEvent> events = new ArrayList<>();
        new TreeMap<>(episodes).forEach((name, episode) -> {
            if (isOver.test(episode)) {
                episodes.remove(name);
                events.add(new PendingEvent(
                        Event.Kind.RELIEVED,
                        name,
                        "in all it waited %s %s over %s, at worst %d ms a second%s"
                                .formatted(
                                        seconds(episode.waitedMs()),
                                        episode.cause(),
                                        seconds(episode.lastMs() - episode.startMs()),
                                        episode.worstPermille(),
                                        episode.lastMs() == nowMs ? how : "")));
            }
        });
        return events;
    }

    private static String seconds(long ms) {
        return ms < 1000 ? ms + " ms" : String.format(Locale.ROOT, "%.1f s", ms / 1e3);
    }
}
