package io.ullage.agent.threads;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class DutyCycleTest {
    @Test
    void anErrorCostsOneStepAndNotTheThread() throws InterruptedException {
        BlockingQueue<Throwable> heard = new LinkedBlockingQueue<>();
        DutyCycle.Step failing = nowNs -> {
            throw new UnsatisfiedLinkError("Too many open files");
        };
        try (var cycle = new DutyCycle("failing", failing, heard::add)) {
            cycle.start();

            for (int step = 0; step < 2; step++) {
                assertThat(heard.poll(10, TimeUnit.SECONDS)).isInstanceOf(UnsatisfiedLinkError.class);
            }
        }
    }
}
