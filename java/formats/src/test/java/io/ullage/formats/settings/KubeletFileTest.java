package io.ullage.formats.settings;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.settings.Settings;
import java.io.ByteArrayInputStream;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** On a machine of four CPUs. */
class KubeletFileTest {
    /** A semicolon ends a line, and KC is the line that gives the kind. */
    private static KubeletFile parse(String text) {
        String file = text.replace(';', '\n').replace("KC", "kind: KubeletConfiguration");
        return KubeletFile.parse("k.yaml", new ByteArrayInputStream(file.getBytes(UTF_8)), 4);
    }

    @Test
    void aKubeletsFileHasTheKubeletsDefaultsAndKeysOfItsOwn() {
        String file = """
        apiVersion: kubelet.config.k8s.io/v1beta1
        kind: KubeletConfiguration
        authentication: {anonymous: {enabled: false}}
        cpuManagerReconcilePeriod: 0s
        memorySwap: {}
        featureGates: {SomethingElse: true}
        qosReserved: {memory: 50%}
        evictionHard: {memory.available: 5%, imagefs.available: 15%}
        """;

        Settings settings = parse(file).settings();

        assertThat(List.of(
                        settings.maxPods(),
                        settings.placement().staticCpus(),
                        settings.cgroups().reconcilePeriod()))
                .containsExactly(110, false, Duration.ofSeconds(10));
        assertThat(settings.cgroups().qosReservedPercent())
                .as("its gate is off")
                .isNull();
        assertThat(List.of(
                        settings.reservations().withheld("memory", 1000),
                        settings.reservations().withheld("ephemeral-storage", 1000)))
                .containsExactly(50L, 0L);
        assertThatThrownBy(() -> parse("cpuManagerPolcy: static"))
                .hasMessageContaining("the nearest is 'cpuManagerPolicy'");
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        an empty file         | ;                                                                | 110
        as /configz gives it  | kubeletconfig: {maxPods: 2}                                      | 2
        among kubeadm's       | kind: ClusterConfiguration;---;KC;maxPods: 2;---;kind: KubeProxyConfiguration;maxPods: 3 | 2
        for each CPU          | podsPerCore: 2                                                   | 8
        the lesser of the two | podsPerCore: 2147483647;maxPods: 5                               | 5
        zero is no cap        | podsPerCore: 0                                                   | 110
        """)
    void findsTheMostPods(String behaviour, String file, int expected) {
        assertThat(parse(file).settings().maxPods()).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        kind: InitConfiguration;---;kind: ClusterConfiguration | k.yaml:1: kind: expected KubeletConfiguration
        KC;---;KC                                              | k.yaml:3: a second KubeletConfiguration
        kind: InitConfiguration;---;KC;podsPerCore: -1         | k.yaml:4: podsPerCore: '-1' will not do
        """)
    void errorsNameThePlace(String file, String message) {
        assertThatThrownBy(() -> parse(file)).hasMessageStartingWith(message);
    }

    @Test
    void aNoBreakSpaceInADocumentOfOneLineIsNamed() {
        assertThatThrownBy(() -> parse("kind:\u00a0ClusterConfiguration;---;KC"))
                .hasMessageContaining("no-break space");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        staticPodPath: /etc/kubernetes/manifests;staticPodURL: ""           | k.yaml:1: staticPodPath
        registerWithTaints: [{key: a}];allowedUnsafeSysctls: []             | k.yaml:1: registerWithTaints
        localStorageCapacityIsolation: false;cgroupsPerQOS: true            | k.yaml:1: localStorageCapacityIsolation
        cgroupsPerQOS: false;cpuManagerReconcilePeriod: 24h                 | k.yaml:1: cgroupsPerQOS
        featureGates: {PodLevelResources: false, NodeSwap: true, Other: true} | k.yaml:1: featureGates.PodLevelResources
        KC;---;kind: JoinConfiguration;nodeRegistration: {kubeletExtraArgs: [{name: max-pods}]} | k.yaml:4: nodeRegistration.kubeletExtraArgs
        """)
    void namesWhatItIgnores(String file, String place) {
        assertThat(parse(file).notes()).singleElement().asString().startsWith(place + ": it is ignored: ");
    }
}
