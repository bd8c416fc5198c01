package io.ullage.core.admission;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.network.EgressRates;
import io.ullage.core.network.Nic;
import io.ullage.core.network.NicAccount;
import io.ullage.core.node.Nodes;
import io.ullage.core.node.ShapingStatus;
import io.ullage.core.settings.NetworkSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Booking;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.NetworkOptions;
import io.ullage.core.workload.NetworkOptions.Namespace;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Pods;
import io.ullage.core.workload.Resources;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** On four nodes of four CPUs in two sockets. A NIC of 1,000 Mbps has 940 out and 900 in. */
class BandwidthTest {
    private static final List<Nic> NICS = List.of(
            nic("a", null, 1, 1000),
            nic("b", null, 2, 1000),
            nic("a", "/run/netns/other", 3, 2000),
            nic("c", null, 0, null));

    private static Nic nic(String name, String namespaceFile, int node, Integer speed) {
        return new Nic(name, namespaceFile, IdSet.of(node), speed, true, List.of(), List.of("192.0.2.1"));
    }

    private static AdmissionFixture fixture(String settings) {
        return new AdmissionFixture(Nodes.machine(4, 4).withNics(NICS), settings);
    }

    private static Pod pod(String name, Namespace namespace, String containers) {
        return new Pod(
                name,
                "default",
                name,
                null,
                0,
                Duration.ZERO,
                Pods.demand(containers.replace("mbps", Resources.BANDWIDTH)),
                new NetworkOptions(namespace, false, null, List.of()),
                ColocationOptions.NONE);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        the fullest that has room      |                  | ANY                    | mbps=500; mbps=500; mbps=400; mbps=1800 | >a; >b; >a; >other/a
        both ways must fit             |                  | HOST_NS                | mbps=901; mbps=900 | OutOfullage.io/bandwidth; >a
        more than 32 bits              |                  | ANY                    | mbps=4294967297 | OutOfullage.io/bandwidth
        each container for itself      |                  | HOST_NS                | init mbps=900 + sidecar mbps=900 + mbps=900 | pool + >a + >b
        all or nothing                 |                  | HOST_NS                | mbps=900 + mbps=900 + mbps=1; mbps=900 + mbps=900 | OutOfullage.io/bandwidth; >a + >b
        only another namespace         |                  | ANTI_HOST_NS           | mbps=1800; mbps=1 | >other/a; OutOfullage.io/bandwidth
        or that one first              |                  | ANTI_HOST_NS_PREFERRED | mbps=1800; mbps=1 | >other/a; >a
        the NIC leads the CPUs         | single-numa-node | ANY                    | cpu=1 memory=1Gi mbps=1000 | 8>other/a
        a node of its socket will do   | single-numa-node | HOST_NS                | cpu=1 memory=1Gi mbps=900; cpu=1 memory=1Gi mbps=900 | 0>a; 8>b
        so will the whole socket       | restricted       | ANTI_HOST_NS           | cpu=6 memory=1Gi mbps=1 | 0-3,8-9>other/a
        no NIC beside the free CPUs    | single-numa-node reserve=8-15 | ANTI_HOST_NS | cpu=1 memory=1Gi mbps=1 | TopologyAffinityError
        """)
    void booksPodsInTurn(String behaviour, String settings, Namespace namespace, String pods, String expected) {
        AdmissionFixture fixture = fixture(settings);

        assertThat(Arrays.stream(pods.split(";"))
                        .map(containers -> fixture.admit(pod("p" + fixture.admitted.size(), namespace, containers)))
                        .collect(Collectors.joining("; ")))
                .isEqualTo(expected);
    }

    @Test
    void aRefusalSaysWhatEachNicHas() {
        AdmissionFixture fixture = fixture("single-numa-node");

        fixture.admit(pod("p", Namespace.ANY, "mbps=2000"));

        assertThat(fixture.refusal.message())
                .isEqualTo(
                        "container c0 asks for 2000 Mbps on one NIC, and at most 1800 would fit (a has 900 of 900 Mbps free; b has 900 of 900 Mbps free; c offers nothing, as its speed is unknown; set speedMbps for it under network.nics; other/a has 1800 of 1800 Mbps free)");
    }

    @Test
    void aBookingGrowsIntoItsOwnRoomShrinksAndOutlastsItsNic() {
        AdmissionFixture fixture = fixture("");

        assertThat(Stream.of(600, 900, 100)
                        .map(mbps -> fixture.admit(pod("p", Namespace.ANY, "cpu=1 memory=1Gi mbps=" + mbps))))
                .containsOnly("0>a");
        assertThat(fixture.node.accounts(fixture.totals.bookings()).get(0).free())
                .isEqualTo(800);
        assertThat(fixture.change(Nodes.machine(4, 4), "reserve=0")).isEqualTo(Map.of("p", "1>a"));
        assertThat(ShapingStatus.AS_CONFIGURED.whyNot("a", fixture.node))
                .hasValueSatisfying(why -> assertThat(why).contains("has gone"));
    }

    @Test
    void keepsKatalystsArithmeticWithoutItsFlaw() {
        var settings = new NetworkSettings(0.94f, 0.9f, 4000, null, Map.of(), Map.of());

        List<NicAccount> accounts = NicAccount.of(
                List.of(nic("eth2", null, 0, 1000), nic("eth10", null, 0, 25_000), nic("eth1", null, 0, null)),
                settings,
                List.of(new Booking("eth2", 920, 10, null)));

        assertThat(accounts)
                .map(NicAccount::egress)
                .containsExactly(
                        new NicAccount.Direction(0, 0, 0),
                        new NicAccount.Direction(23_500, 4000, 0),
                        new NicAccount.Direction(940, 0, 920));
        assertThat(List.of(
                        accounts.get(2).egress().allocatable(),
                        accounts.get(2).egress().free(),
                        accounts.get(2).ingress().free()))
                .containsExactly(940L, 20L, 890L);
    }

    @ParameterizedTest
    @ValueSource(ints = {1000, 100})
    void unmanagedTrafficKeepsAFloorOnAFullLinkAndOnOneThatHasSlowed(int speed) {
        AdmissionFixture fixture = fixture("");
        fixture.admit(pod("p", Namespace.ANY, "mbps=900"));

        EgressRates shares = EgressRates.of(
                NicAccount.of(List.of(nic("a", null, 0, speed)), NetworkSettings.DEFAULTS, fixture.totals.bookings())
                        .get(0),
                fixture.totals.placed());

        assertThat(shares.unmanaged()).isGreaterThanOrEqualTo(speed * 20L);
        assertThat(shares.booked().get(0).rate()).isGreaterThanOrEqualTo(speed * 945L);
        assertThat(shares.unmanaged() + shares.batch() + shares.booked().get(0).rate())
                .isEqualTo(shares.ceiling());
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "example.com", "1.2.3", "1.2.3.256", "1.2.3.4 accept", "::1::", "1:2", "10.0.0.0/8"})
    void anAddressCanBeNothingElse(String text) {
        assertThatThrownBy(() -> new NetworkOptions(Namespace.ANY, false, null, List.of("10.0.0.7", "fd00::7", text)))
                .hasMessageStartingWith("'" + text + "' is not an IP address");
    }
}
