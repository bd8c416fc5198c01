package io.ullage.formats.state;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.journal.Priorities;
import io.ullage.core.settings.PoolSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Booking;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Device;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.NetworkOptions;
import io.ullage.core.workload.NumaAssignment;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Ranking;
import io.ullage.core.workload.Resources;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The files under {@code version-N} hold that version of each format. They never change. */
class LogFormatTest {
    private static final ProcessId PROCESS = new ProcessId(4242, 987_654);
    private static final Pod POD = new Pod(
            "u-1",
            "default",
            "encode",
            Level.RECLAIMED,
            -5,
            Duration.ofSeconds(30),
            PodResources.of(Container.of(
                    "main",
                    Container.Role.APP,
                    Resources.parse(Map.of("cpu", "500m")),
                    Resources.parse(Map.of("memory", "1Gi")))));
    static final List<AllocationFormat.Entry> ALLOCATIONS = List.of(
            new AllocationFormat.Entry("u-1", new Allocation(POD, Grant.NONE, PROCESS)),
            new AllocationFormat.Entry("u-1", null));
    static final List<JournalEntry> CHANGES = List.of(
            new JournalEntry.CgroupLocation(
                    BackendKind.CGROUP_V2, "ullage", "ullage", true, Map.of("cpu", "/sys/fs/cgroup")),
            new JournalEntry.ControllerEnabled("cpuset"),
            new JournalEntry.ProcessAdopted(
                    "u-1",
                    PROCESS,
                    List.of("/sys/fs/cgroup/user.slice"),
                    new Priorities(0, 5, 16_388, 200, IdSet.parse("0-3,72"))));
    static final List<Event> EVENTS = List.of(
            event(Instant.parse("2026-01-01T00:00:00.123Z"), Event.Kind.SQUEEZED, null, "two\nlines, née"),
            event(Instant.parse("2026-01-01T00:00:01Z"), Event.Kind.EVICTED, "default/encode", "memory"));

    private static final Allocation PLACED = new Allocation(
            new Pod(
                    "u-2",
                    "shop",
                    "db",
                    null,
                    0,
                    Duration.ZERO,
                    PodResources.of(
                            List.of(
                                    Container.of("log", Container.Role.SIDECAR, Resources.NONE, Resources.NONE),
                                    Container.of(
                                            "main",
                                            Container.Role.APP,
                                            Resources.NONE,
                                            Resources.parse(Map.of("x.io/gpu", "1")))),
                            Resources.parse(Map.of("cpu", "2")),
                            Resources.parse(Map.of("cpu", "3")),
                            Resources.parse(Map.of("memory", "8Mi")))),
            new Grant(
                    Map.of(
                            "main",
                            new Grant.Share(
                                    IdSet.of(2, 3),
                                    IdSet.of(72),
                                    List.of(new Grant.Lease(
                                            "x.io/gpu", List.of(new Device("g0", IdSet.of(72))), "Cv8=")),
                                    null)),
                    List.of("a reason"),
                    "a caveat"),
            null);

    private static final Allocation BOOKED = new Allocation(
            new Pod(
                    "u-3",
                    "shop",
                    "web",
                    null,
                    0,
                    Duration.ZERO,
                    PodResources.of(Container.of("main", Container.Role.APP, Resources.NONE, Resources.NONE)),
                    new NetworkOptions(NetworkOptions.Namespace.HOST_NS, true, 7L, List.of("10.0.0.7")),
                    ColocationOptions.NONE),
            new Grant(
                    Map.of("main", Grant.Share.NONE.withBooking(new Booking("eth0", 920, 10, "{}"))), List.of(), null),
            null);

    /** Version 3 held these fields only in its sentences and namespaces. */
    private static final List<Event> TYPED_EVENTS = List.of(
            new Event(Instant.EPOCH, Event.Kind.ADMITTED, "default/a", "as reclaimed", Ranking.NONE, true),
            new Event(
                    Instant.EPOCH,
                    Event.Kind.EVICTED,
                    "default/a",
                    "memory",
                    new Ranking(List.of("default/a (priority 0, frees 1Gi)", "default/b (priority 1, frees 2Gi)"), 7),
                    false));

    private static final List<AllocationFormat.Entry> TYPED_ALLOCATIONS = Stream.of(
                    new Allocation(namedByUid("imported", Origin.Source.IMPORT), Grant.NONE, null),
                    new Allocation(namedByUid("recovered", Origin.Source.RECOVERY), Grant.NONE, PROCESS),
                    new Allocation(
                            POD,
                            new Grant(
                                    Map.of(),
                                    List.of(),
                                    "it runs on the shared pool until there is room: no CPU is free",
                                    true),
                            null))
            .map(AllocationFormat.Entry::of)
            .toList();

    private static Pod namedByUid(String namespace, Origin.Source source) {
        return new Pod("u-1", namespace, "u-1", null, 0, Duration.ZERO, POD.resources()).from(Origin.ownFrom(source));
    }

    @Test
    void wordsThatOnlyLookLikeAFieldStayWords() {
        var event = event(Instant.EPOCH, Event.Kind.ADMITTED, "a/b", "as reclaimed. The ranking: mine");
        var entry = AllocationFormat.Entry.of(
                new Allocation(namedByUid("imported", Origin.Source.REQUEST), Grant.NONE, null));

        assertThat(new EventFormat().readIntact(new EventFormat().line(event).strip()))
                .isEqualTo(event);
        assertThat(new AllocationFormat()
                        .readIntact(new AllocationFormat().line(entry).strip()))
                .isEqualTo(entry);
    }

    private static byte[] fixture(String name) throws IOException {
        try (InputStream bytes = LogFormatTest.class.getResourceAsStream("/" + name)) {
            return bytes.readAllBytes();
        }
    }

    static Stream<Arguments> formats() {
        return Stream.of(
                Arguments.of("version-1/allocations.log", new AllocationFormat(), ALLOCATIONS),
                Arguments.of("version-1/journal.log", new JournalFormat(), CHANGES),
                Arguments.of("version-1/events.log", new EventFormat(), EVENTS),
                Arguments.of("version-3/worded-events.log", new EventFormat(), TYPED_EVENTS),
                Arguments.of("version-4/events.log", new EventFormat(), TYPED_EVENTS),
                Arguments.of("version-3/worded-allocations.log", new AllocationFormat(), TYPED_ALLOCATIONS),
                Arguments.of("version-4/allocations.log", new AllocationFormat(), TYPED_ALLOCATIONS),
                Arguments.of(
                        "version-2/allocations.log",
                        new AllocationFormat(),
                        List.of(AllocationFormat.Entry.of(PLACED))),
                Arguments.of(
                        "version-2/journal.log",
                        new JournalFormat(),
                        List.of(new JournalEntry.FileWritten("/sys/fs/cgroup/system.slice/cpu.weight", "100"))),
                Arguments.of(
                        "version-2/booked.log", new AllocationFormat(), List.of(AllocationFormat.Entry.of(BOOKED))),
                Arguments.of(
                        "version-2/shaped.log",
                        new JournalFormat(),
                        List.of(
                                new JournalEntry.NicShaped("eth0", null),
                                new JournalEntry.NicShaped("eth1", "/run/netns/a"))));
    }

    static Stream<Arguments> laterFormats() {
        return Stream.of(
                Arguments.of(
                        "version-1/pool.log",
                        new PoolFormat(),
                        List.of(new PoolSettings("canary", true, "maxPods: 9"))),
                Arguments.of(
                        "version-3/allocations.log",
                        new AllocationFormat(),
                        Stream.of(
                                        Origin.adopted("backup.service"),
                                        new Origin(
                                                Origin.Kind.OWN,
                                                null,
                                                1000,
                                                false,
                                                Map.of(),
                                                NumaAssignment.NONE,
                                                Origin.Source.REQUEST),
                                        Origin.ofKubelet(
                                                Map.of("main", IdSet.of(2, 3)),
                                                new NumaAssignment(Map.of("main", Map.of(1, 2)), true)))
                                .map(origin ->
                                        AllocationFormat.Entry.of(new Allocation(POD.from(origin), Grant.NONE, null)))
                                .toList()),
                Arguments.of(
                        "version-5/allocations.log",
                        new AllocationFormat(),
                        List.of(AllocationFormat.Entry.of(
                                new Allocation(POD.from(Origin.ofUser(1000)), Grant.NONE, null)))),
                Arguments.of(
                        "version-3/journal.log",
                        new JournalFormat(),
                        List.of(
                                new JournalEntry.CgroupLocation(
                                        BackendKind.CGROUP_V2,
                                        "ullage",
                                        "kubepods",
                                        true,
                                        Map.of("cpu", "/sys/fs/cgroup"),
                                        "/var/lib/kubelet"),
                                new JournalEntry.PodChanged("u-1", Map.of("/sys/fs/cgroup/pod/cpu.idle", "0")))),
                Arguments.of(
                        "version-4/journal.log",
                        new JournalFormat(),
                        List.of(
                                new JournalEntry.AffinitiesGiven(List.of(IdSet.of(0, 1), IdSet.of(2))),
                                new JournalEntry.ProcessAdopted(
                                        "u-1",
                                        new ProcessId(7, 9),
                                        List.of(),
                                        new Priorities(0, 0, 0, 0, IdSet.of(0, 1)),
                                        Map.of(8, new Priorities(3, 5, 0, 0, IdSet.of(1)))))));
    }

    static Stream<Arguments> laterEventFormats() {
        return Stream.of(
                Arguments.of(
                        "version-2/events.log",
                        new EventFormat(),
                        List.of(event(Instant.EPOCH, Event.Kind.RESIZED, "shop/db", "as dedicated"))),
                Arguments.of(
                        "version-3/events.log",
                        new EventFormat(),
                        Stream.of(Event.Kind.SWAPPED, Event.Kind.RESUMED, Event.Kind.STRANDED)
                                .map(kind -> event(Instant.EPOCH, kind, "default/encode", "memory"))
                                .toList()));
    }

    @ParameterizedTest
    @MethodSource({"formats", "laterFormats", "laterEventFormats"})
    <T> void opensWhatEachReleaseWroteAndWhatThisOneWrites(String name, LogFormat<T> format, List<T> records)
            throws IOException {
        var expected = new LogFormat.Contents<>("boot", records, false);
        String written =
                format.header("boot") + records.stream().map(format::line).collect(Collectors.joining());
        assertThat(format.parse(name, fixture(name))).isEqualTo(expected);
        assertThat(format.parse(name, written.getBytes(UTF_8))).isEqualTo(expected);
    }

    @Test
    void aWriteCutShortLosesOnlyItself() throws IOException {
        byte[] whole = fixture("version-1/allocations.log");
        var contents = new AllocationFormat().parse("f", Arrays.copyOf(whole, whole.length - 9));
        assertThat(contents.records()).isEqualTo(ALLOCATIONS.subList(0, 1));
        assertThat(contents.damaged()).isFalse();
    }

    @Test
    void noFlippedBitGoesUnnoticedOrInventsARecord() throws IOException {
        byte[] whole = fixture("version-1/journal.log");
        for (int i = 0; i < whole.length - 1; i++) {
            byte[] flipped = whole.clone();
            flipped[i] ^= (byte) (1 << i % 8);
            var contents = new JournalFormat().parse("f", flipped);
            assertThat(contents.damaged()).isTrue();
            assertThat(contents.records()).isNotEmpty().isSubsetOf(CHANGES);
        }
    }

    @Test
    void refusesANewerVersion() {
        var newer = new LogFormat<String>("ullage-events", 99) {
            @Override
            void write(String record, ObjectNode json) {}

            @Override
            String read(JsonNode json) {
                return "";
            }
        };
        assertThatThrownBy(
                        () -> new EventFormat().parse("f", newer.header("boot").getBytes(UTF_8)))
                .hasMessageContaining("format version 99");
    }

    private static Event event(Instant time, Event.Kind kind, String workload, String reason) {
        return new Event(time, kind, workload, reason, Ranking.NONE, false);
    }
}
