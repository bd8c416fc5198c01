package io.ullage.agent.threads;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.Queue;
import org.junit.jupiter.api.Test;

class PulseTest {
    @Test
    void silenceCountsFromTheOneQuestionUntilItsAnswer() {
        Queue<Runnable> tasks = new ArrayDeque<>();
        var pulse = new Pulse(tasks::add);

        assertThat(pulse.silenceNs(100)).isZero();
        assertThat(pulse.silenceNs(130)).isEqualTo(30);
        assertThat(pulse.silenceNs(190)).isEqualTo(90);
        assertThat(tasks).hasSize(1);

        tasks.remove().run();
        assertThat(pulse.silenceNs(500)).isZero();
        assertThat(pulse.silenceNs(510)).isEqualTo(10);
    }

    @Test
    void aThreadThatHasEndedIsSilent() {
        var worker = new Worker("ended");
        worker.close();
        var pulse = new Pulse(worker);

        pulse.silenceNs(100);
        assertThat(pulse.silenceNs(170)).isEqualTo(70);
    }
}
