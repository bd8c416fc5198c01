package io.ullage.cli.explain;

import io.ullage.cli.output.EventView;
import io.ullage.cli.output.ServiceView;
import io.ullage.cli.output.Terminal;
import io.ullage.core.harm.HarmTracker;
import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.core.sampling.Field;
import io.ullage.core.workload.Event;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Whether batch hurt a service, when, and what Ullage did meanwhile.
 *
 * @param hurt null if batch may have, or if nothing is known
 * @param since the time of the log's first event
 * @param now null unless an agent is watching the service
 */
public record HarmReport(
        @Nullable Boolean hurt,
        @Nullable String since,
        List<Episode> episodes,
        @Nullable ServiceView now) {
    private static final int MAX_ACTIONS = 10;
    private static final int EPISODES_IN_TEXT = 10;
    /** The guard acts at once, and harm is logged only at the next reading. */
    private static final Duration READING_DELAY = Duration.ofSeconds(10);

    private static final Set<String> ACTIONS = Stream.of(Event.Kind.SQUEEZED, Event.Kind.EVICTED, Event.Kind.SWAPPED)
            .map(Event.Kind::label)
            .collect(Collectors.toUnmodifiableSet());

    /**
     * @param certain whether the wait was measured to be behind batch
     * @param start null if the log no longer has it
     * @param end null while it lasts, or if its end was not logged
     * @param actions the first ten things that Ullage did to batch meanwhile
     */
    public record Episode(
            boolean certain,
            @Nullable EventView start,
            @Nullable EventView end,
            List<EventView> actions) {}

    /** Returns whether this is an event that a report tells. */
    public static boolean tells(EventView event) {
        return isStart(event) || is(event, Event.Kind.RELIEVED);
    }

    private static boolean isStart(EventView event) {
        return is(event, Event.Kind.HURT) || is(event, Event.Kind.STALLED);
    }

    private static boolean is(EventView event, Event.Kind kind) {
        return event.kind().equals(kind.label());
    }

    /** @param sample the latest, which may not have the service */
    public static HarmReport of(String name, List<EventView> log, ServiceSample sample) {
        List<EventView> own = log.stream()
                .filter(event -> name.equals(event.workload()) && tells(event))
                .toList();
        List<Episode> episodes = new ArrayList<>();
        for (int i = 0; i < own.size(); i++) {
            EventView event = own.get(i);
            EventView next = i + 1 < own.size() ? own.get(i + 1) : null;
            if (isStart(event)) {
                episodes.add(new Episode(
                        is(event, Event.Kind.HURT),
                        event,
                        next == null || isStart(next) ? null : next,
                        actions(log, event, next)));
            } else if (i == 0) {
                episodes.add(new Episode(false, null, event, List.of()));
            }
        }
        Optional<ServiceUsage> usage = sample.services().stream()
                .filter(service -> service.name().equals(name))
                .findFirst();
        Boolean hurt = null;
        if (episodes.stream().anyMatch(Episode::certain)
                || usage.filter(service -> HarmTracker.isHurt(service.times().perSecondOf(sample.spanMs())))
                        .isPresent()) {
            hurt = true;
        } else if (episodes.isEmpty()
                && usage.filter(service -> isMeasured(service.times())).isPresent()) {
            hurt = false;
        }
        return new HarmReport(
                hurt,
                log.isEmpty() ? null : log.get(0).time(),
                episodes,
                usage.map(service -> ServiceView.of(service, sample.spanMs())).orElse(null));
    }

    private static boolean isMeasured(ServiceTimes times) {
        return times.behindBatchMs() != Field.UNKNOWN || times.cpuStallMs() != Field.UNKNOWN;
    }

    private static List<EventView> actions(List<EventView> log, EventView start, @Nullable EventView until) {
        Instant from = Instant.parse(start.time()).minus(READING_DELAY);
        Instant to = until == null ? Instant.MAX : Instant.parse(until.time());
        return log.stream()
                .filter(event -> ACTIONS.contains(event.kind())
                        && !Instant.parse(event.time()).isBefore(from)
                        && !Instant.parse(event.time()).isAfter(to))
                .limit(MAX_ACTIONS)
                .toList();
    }

    public String text(String name) {
        var text = new StringBuilder(Terminal.harmless(verdict(name)) + "\n");
        if (now != null) {
            text.append("\nNow:\n").append(ServiceView.tableOf(List.of(now)));
        }
        for (Episode episode : episodes.subList(Math.max(0, episodes.size() - EPISODES_IN_TEXT), episodes.size())) {
            text.append('\n');
            Stream.of(Stream.ofNullable(episode.start()), episode.actions().stream(), Stream.ofNullable(episode.end()))
                    .flatMap(events -> events)
                    .sorted(Comparator.comparing(EventView::time))
                    .forEach(event -> text.append(event.line()));
            text.append(
                    episode.start() != null && episode.actions().isEmpty()
                            ? "Ullage logged no squeeze or eviction in that time.\n"
                            : "");
        }
        return text.toString();
    }

    private String verdict(String name) {
        String span = since == null ? "" : " since " + since;
        long certain = episodes.stream().filter(Episode::certain).count();
        if (certain > 0) {
            return "Batch hurt %s %s%s.".formatted(name, times(certain), span);
        } else if (hurt != null) {
            return hurt
                    ? "Batch is hurting " + name + " now."
                    : "There is no sign that batch hurt " + name + span + ".";
        } else if (!episodes.isEmpty()) {
            return "Batch may have hurt %s: it stalled %s while batch ran%s."
                    .formatted(name, times(episodes.size()), span.isEmpty() ? "" : "," + span);
        }
        return "The log has no episode of harm to %s%s, but %s."
                .formatted(
                        name,
                        span,
                        now == null
                                ? "no agent is watching it now"
                                : "its stall is not known yet, or cannot be read here");
    }

    private static String times(long count) {
        return count == 1 ? "once" : count + " times";
    }
}
