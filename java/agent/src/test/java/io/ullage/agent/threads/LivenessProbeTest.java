package io.ullage.agent.threads;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.Queue;
import org.junit.jupiter.api.Test;

class LivenessProbeTest {
    @Test
    void silenceCountsFromTheOneQuestionUntilItsAnswer() {
        Queue<Runnable> tasks = new ArrayDeque<>();
        var probe = new LivenessProbe(tasks::add);

        assertThat(probe.silenceNs(100)).isZero();
        assertThat(probe.silenceNs(130)).isEqualTo(30);
        assertThat(probe.silenceNs(190)).isEqualTo(90);
        assertThat(tasks).hasSize(1);

        tasks.remove().run();
        assertThat(probe.silenceNs(500)).isZero();
        assertThat(probe.silenceNs(510)).isEqualTo(10);
    }

    @Test
    void aThreadThatHasEndedIsSilent() {
        var worker = ThreadedRuntime.INSTANCE.worker("ended");
        worker.close();
        var probe = new LivenessProbe(worker);

        probe.silenceNs(100);
        assertThat(probe.silenceNs(170)).isEqualTo(70);
    }
}
