package io.ullage.cli.replay;

import static java.util.Objects.requireNonNull;

import io.ullage.cli.output.EventView;
import io.ullage.core.advisor.AdvisorCycle;
import io.ullage.core.advisor.CycleResult;
import io.ullage.core.advisor.Headroom;
import io.ullage.core.eviction.EvictionDecision;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Runs samples through the policies, and keeps what a person would want to see of that. */
public final class Replay {

    private static final int MAX_DECISIONS = 10_000;
    private static final double HOUR_MS = 3_600_000;

    /**
     * @param hours without the gaps in the recording
     * @param lendableCoreHours the headroom, summed over time
     * @param decisions the first ten thousand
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
            List<EventView> decisions) {
        public List<String> inWords() {
            List<String> lines = new ArrayList<>(List.of(
                    String.format(
                            Locale.ROOT,
                            "In %.3f hours, %.3f of %.3f core-hours could have been lent. Batch used %.3f.",
                            hours,
                            lendableCoreHours,
                            capacityCoreHours,
                            batchCoreHours),
                    Amounts.count(evictions, "workload") + " would have been evicted.",
                    "A replay cannot show how workloads would have reacted: every reading is as it was recorded."));
            if (diskCappedHours > 0) {
                lines.add(String.format(Locale.ROOT, "Batch was capped on a disk for %.3f hours.", diskCappedHours));
            }
            if (damagedLines > 0) {
                lines.add("Left out as damaged: " + Amounts.count(damagedLines, "line") + ".");
            }
            return lines;
        }
    }

    private final Settings settings;
    private final AdvisorCycle cycle = new AdvisorCycle(List.of());
    private final Timeline timeline = new Timeline();
    private final List<EventView> decisions = new ArrayList<>();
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
        timeline.add(sample, headroom);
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
                evictions,
                List.copyOf(decisions));
    }

    public Timeline timeline() {
        return timeline;
    }
}
