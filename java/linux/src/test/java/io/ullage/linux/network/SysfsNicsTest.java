package io.ullage.linux.network;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.network.Nic;
import io.ullage.core.settings.NetworkSettings;
import io.ullage.core.topology.IdSet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SysfsNicsTest {
    @TempDir
    Path sys;

    /** Each line is an interface and its files. */
    private List<Nic> read(NetworkSettings settings, String interfaces) throws IOException {
        for (String line : interfaces.lines().toList()) {
            String[] words = line.split(" +");
            for (int i = 1; i < words.length; i++) {
                Path file = sys.resolve("class/net").resolve(words[0]).resolve(words[i].replaceFirst("=.*", ""));
                Files.createDirectories(file.getParent());
                Files.writeString(file, words[i].replaceFirst("[^=]*=?", "").replace('+', ' ') + "\n");
            }
        }
        return new SysfsNics(sys, settings, null).read(name -> name.endsWith(".7") ? List.of("192.0.2.1") : List.of());
    }

    @Test
    void aBondCountsOnceFromItsWorkingMembersAndItsVlansAddressIsItsOwn() throws IOException {
        List<Nic> nics = read(NetworkSettings.DEFAULTS, """
                bond0   operstate=up bonding/slaves=eth0+eth1+eth2+eth3 upper_bond0.7
                bond0.7 operstate=up speed=20000
                eth0    operstate=up speed=10000 device/numa_node=0 bonding_slave/state=active
                eth1    operstate=up speed=10000 device/numa_node=0 bonding_slave/state=active
                eth2    operstate=down speed=10000 device/numa_node=1 bonding_slave/state=active
                eth3    operstate=up speed=10000 device/numa_node=1 bonding_slave/state=backup
                veth0   operstate=up speed=10000
                """);

        assertThat(nics)
                .containsExactly(
                        new Nic("bond0", null, IdSet.of(0), 20_000, true, List.of("bond0.7"), List.of("192.0.2.1")));
    }

    @Test
    void anUnknownSpeedOffersNothingUntilItIsConfigured() throws IOException {
        var settings =
                new NetworkSettings(1, 1, 0, null, Map.of(), Map.of("c.7", new NetworkSettings.PerNic(500, false)));

        List<Nic> nics = read(settings, """
                a.7 speed=-1 device/numa_node=-1
                b.7 speed device/numa_node=0
                c.7 speed=10000
                d   speed=1000 device/numa_node=0
                e.7 speed=1000 device/numa_node=0 operstate=down
                f.7 speed/unreadable device/numa_node=0
                """);

        assertThat(nics)
                .map(nic -> nic.defect().orElse("" + nic.speedMbps()).replaceFirst(";.*", ""))
                .containsExactly(
                        "its speed is unknown",
                        "its speed is unknown",
                        "500",
                        "it has no address",
                        "it is down",
                        "its speed is unknown");
    }
}
