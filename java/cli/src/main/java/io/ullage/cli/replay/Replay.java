package io.ullage.cli.replay;

import static java.util.Objects.requireNonNull;

import io.ullage.cli.output.EventView;
import io.ullage.core.advisor.AdvisorCycle;
import io.ullage.core.advisor.CycleResult;
import io.ullage.core.advisor.Headroom;
import io.ullage.core.eviction.EvictionDecision;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import io.ullage.formats.state.RecordingFormat;
import io.ullage.formats.state.Recordings;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Runs samples through the policies, and keeps what a person would want to see of that. */
public final class Replay implements Recordings.Listener {

    private static final int MAX_DECISIONS = 10_000;
    private static final double HOUR_MS = 3_600_000;

    /**
     * @param hours without the gaps in the recording
     * @param lendableCoreHours the headroom, summed over time
     * @param evictions those of the replay's strategies, and the recorded kills for memory
     * @param memoryKills null for a recording of a release that did not save them
     * @param decisions the first ten thousand
     * @param recordedEvents as many of the evictions and the episodes of harm that the agent logged
     */
    public record Summary(
            long scenes,
            long damagedLines,
            double hours,
            double capacityCoreHours,
            double lendableCoreHours,
            double batchCoreHours,
            double diskCappedHours,
            long evictions,
            @Nullable Long memoryKills,
            List<EventView> decisions,
            List<EventView> recordedEvents,
            List<ServiceTimeline.Totals> services,
            int omittedServices) {
        public List<String> inWords() {
            List<String> lines = new ArrayList<>(List.of(
                    String.format(
                            Locale.ROOT,
                            "In %.3f hours, %.3f of %.3f core-hours could have been lent. Batch used %.3f.",
                            hours,
                            lendableCoreHours,
                            capacityCoreHours,
                            batchCoreHours),
                    Amounts.count(evictions, "workload") + " would have been evicted" + killsInWords(),
                    "A replay cannot show how workloads would have reacted: every reading is as it was recorded."));
            if (diskCappedHours > 0) {
                lines.add(String.format(Locale.ROOT, "Batch was capped on a disk for %.3f hours.", diskCappedHours));
            }
            if (omittedServices > 0) {
                lines.add("Left out as too many: " + Amounts.count(omittedServices, "service") + ".");
            }
            if (damagedLines > 0) {
                lines.add("Left out as damaged: " + Amounts.count(damagedLines, "line") + ".");
            }
            return lines;
        }

        private String killsInWords() {
            if (memoryKills == null) {
                return ", apart from any kills for memory, which this recording is too old to hold.";
            }
            return memoryKills == 0 ? "." : ", " + memoryKills + " of them for memory, as recorded.";
        }
    }

    private final Settings settings;
    private final AdvisorCycle cycle = new AdvisorCycle(List.of());
    private final Timeline timeline = new Timeline();
    private final List<EventView> decisions = new ArrayList<>();
    private final ServiceTimeline services = new ServiceTimeline();
    private final List<EventView> recordedEvents = new ArrayList<>();
    private final List<Double> killTimes = new ArrayList<>();
    /** An agent that only observes names the same victim again and again. */
    private final Set<String> spared = new HashSet<>();

    private @Nullable ServiceSample latestServices;
    private long memoryKills;
    private @Nullable CycleResult round;
    private long lastMs;
    private long scenes;
    private long evictions;
    private double hours;
    private double capacityCoreHours;
    private double lendableCoreHours;
    private double batchCoreHours;
    private double diskCappedHours;

    public Replay(Settings settings) {
        this.settings = settings;
    }

    @Override
    public void take(ServiceSample sample) {
        latestServices = sample;
        services.add(sample);
    }

    @Override
    public void take(RecordingFormat.RecordedEvent recorded) {
        Event event = recorded.event();
        boolean isKill = recorded.forMemory()
                && (event.kind() == Event.Kind.EVICTED || spared.add(String.valueOf(event.workload())));
        memoryKills += isKill ? 1 : 0;
        if (recordedEvents.size() < MAX_DECISIONS) {
            recordedEvents.add(EventView.of(event));
            if (isKill) {
                killTimes.add(event.time().toEpochMilli() / 1e3);
            }
        }
    }

    @Override
    public void take(NodeSample sample) {
        long elapsedMs = sample.atMs() - lastMs;
        boolean follows = round != null && elapsedMs > 0 && elapsedMs <= AdvisorCycle.maxAgeMs(settings);
        lastMs = sample.atMs();
        scenes++;
        cycle.next(sample, settings).ifPresent(this::note);
        Headroom headroom = requireNonNull(round).advice().headroom();
        double span = follows ? elapsedMs / HOUR_MS : 0;
        hours += span;
        capacityCoreHours += span * sample.resources().millicores() / 1000;
        lendableCoreHours += span * headroom.millicores() / 1000;
        batchCoreHours += span * sample.total(true, WorkloadUsage::millicores) / 1000;
        diskCappedHours += sample.lent().capsDisk() ? span : 0;
        timeline.add(sample, Objects.requireNonNullElse(latestServices, ServiceSample.NONE), headroom);
    }

    private void note(CycleResult next) {
        round = next;
        List<PendingEvent> events = new ArrayList<>(next.events());
        EvictionDecision.Victim victim = next.decision().victim();
        if (victim != null) {
            evictions++;
            events.add(new PendingEvent(Event.Kind.EVICTED, victim.workload().name(), victim.reason())
                    .with(victim.ranking()));
        }
        events.stream()
                .limit(MAX_DECISIONS - decisions.size())
                .forEach(each -> decisions.add(
                        EventView.of(each.at(Instant.ofEpochMilli(next.sample().unixMs())))));
    }

    public Summary summary(long damagedLines) {
        return new Summary(
                scenes,
                damagedLines,
                hours,
                capacityCoreHours,
                lendableCoreHours,
                batchCoreHours,
                diskCappedHours,
                evictions + memoryKills,
                latestServices == null ? null : memoryKills,
                List.copyOf(decisions),
                List.copyOf(recordedEvents),
                services.totals(),
                services.omitted());
    }

    Timeline timeline() {
        return timeline;
    }

    ServiceTimeline services() {
        return services;
    }

    /** In seconds. */
    List<Double> killTimes() {
        return killTimes;
    }
}
