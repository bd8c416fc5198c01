package io.ullage.core.cgroup;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Pods;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CgroupValuesTest {
    private static final Trees TREES = new Trees("ullage");

    @ParameterizedTest
    @CsvSource({"2, 1", "3, 2", "1024, 100", "2048, 174", "262144, 10000"})
    void weightsKeepBothEndsAndTheDefault(long shares, long weight) {
        assertThat(new CgroupValues(shares, null, null).cpuWeight()).isEqualTo(weight);
    }

    @Test
    void limitsAloneMakeAGuaranteedPod() {
        Pod pod = Pods.pod("a", Level.SHARED, 0, Map.of(), Map.of("cpu", "1500m", "memory", "1Gi"));
        assertThat(CgroupValues.of(pod)).isEqualTo(new CgroupValues(1536, 150_000L, 1L << 30));
        assertThat(TREES.of(pod).path()).isEqualTo("ullage/poduid-a");
    }

    @Test
    void requestsAloneCapNothing() {
        Pod pod = Pods.pod("a", Level.SHARED, 0, Map.of("cpu", "1m"), Map.of());
        assertThat(CgroupValues.of(pod)).isEqualTo(new CgroupValues(2, null, null));
        assertThat(TREES.of(pod).unitStem()).isEqualTo("ullage-burstable-poduid_a");
    }

    @Test
    void batchStandsBesideTheServicesUnderSystemdToo() {
        assertThat(TREES.batch().unitStem()).isEqualTo("ullage_reclaimed");
    }
}
