package io.ullage.core.workload;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PodResourcesTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        nothing asked                     | app                                                       | BEST_EFFORT | 0    | 0
        limits alone                      | cpu=/2 memory=/1Gi                                        | GUARANTEED  | 2000 | 2000
        one container lacks a limit       | cpu=1 memory=1Gi + cpu=1/ memory=1Gi                      | BURSTABLE   | 2000 | 0
        an init container counts for class | init + cpu=1 memory=1Gi                                  | BURSTABLE   | 1000 | 0
        the largest init container        | init cpu=3 + init cpu=2 + cpu=1 + cpu=1                   | BURSTABLE   | 3000 | 3000
        a sidecar adds to what follows    | init cpu=3 + sidecar cpu=1 + init cpu=3 + cpu=1           | BURSTABLE   | 4000 | 4000
        a sidecar vouches for a later one | sidecar cpu=1 + init cpu=1/ + cpu=1                       | BURSTABLE   | 2000 | 2000
        overhead adds to a limit          | overhead cpu=250m + cpu=1 memory=1Gi                      | GUARANTEED  | 1250 | 1250
        but makes none                    | overhead cpu=250m + cpu=1/                                | BURSTABLE   | 1250 | 0
        pod level replaces the total      | pod cpu=3 memory=1Gi + cpu=1/ + app                       | GUARANTEED  | 3000 | 3000
        its request defaults to the total | pod cpu=/3 memory=/1Gi + cpu=1/                           | BURSTABLE   | 1000 | 3000
        other resources make no class     | example.com/gpu=1 ephemeral-storage=1Gi                   | BEST_EFFORT | 0    | 0
        """)
    void addsUpAsKubernetesDoes(String behaviour, String containers, QosClass qosClass, long request, long limit) {
        PodResources demand = Pods.demand(containers);

        assertThat(List.of(demand.qosClass(), demand.request("cpu"), demand.limit("cpu")))
                .containsExactly(qosClass, request, limit);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        cpu=2/1                    | cpu request of 2 is above its limit of 1
        example.com/gpu=1/2        | cannot be overcommitted
        example.com/gpu=500m       | not a whole number
        hugepages-2Mi=3            | give bytes, not a count of pages
        gpu=1                      | there is no resource 'gpu'
        memory=512                 | add a unit
        init cpu=1                 | not only init containers
        pod cpu=1 + cpu=2          | more cpu than the whole pod
        pod example.com/gpu=1 + app | move it to a container
        """)
    void refusesWhatTheApiServerWould(String containers, String message) {
        assertThatThrownBy(() -> Pods.demand(containers)).hasMessageContaining(message);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "../x", "a/b", "A", "a b", "a\n", "-a", "a_b"})
    void namesCannotChooseAPath(String name) {
        assertThatThrownBy(() -> Pods.pod(name, "app")).hasMessageContaining("is not valid");
    }

    @Test
    void reclaimedResourcesMakeBatchUnderEitherName() {
        Pod pod =
                Pods.pod("a", "resource.katalyst.kubewharf.io/reclaimed_millicpu=1500 ullage.io/reclaimed-memory=1Gi");

        assertThat(pod.isBatch()).isTrue();
        assertThat(pod.resources().asBorrowed()).isEqualTo(Pods.demand("cpu=1500m memory=1Gi"));
        assertThatThrownBy(() -> Pods.pod("a", Level.SHARED, "ullage.io/reclaimed-millicpu=1"))
                .hasMessageContaining("cannot have reclaimed resources");
    }
}
