package io.ullage.agent.threads;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class DutyCycleTest {
    @Test
    void anErrorCostsOneStepAndNotTheThread() throws InterruptedException {
        BlockingQueue<Throwable> received = new LinkedBlockingQueue<>();
        DutyCycle.Step failing = nowNs -> {
            throw new UnsatisfiedLinkError("Too many open files");
        };
        try (var cycle = ThreadedRuntime.INSTANCE.dutyCycle("failing", failing, received::add)) {
            cycle.start();

            for (int step = 0; step < 2; step++) {
                assertThat(received.poll(10, TimeUnit.SECONDS)).isInstanceOf(UnsatisfiedLinkError.class);
            }
        }
    }

    @Test
    void closingEndsALongSleepWithoutAComplaint() throws InterruptedException {
        var stepped = new CountDownLatch(1);
        DutyCycle.Step hourly = nowNs -> {
            stepped.countDown();
            return nowNs + TimeUnit.HOURS.toNanos(1);
        };
        var complaints = new ByteArrayOutputStream();
        PrintStream stderr = System.err;
        System.setErr(new PrintStream(complaints, true, UTF_8));
        try (var cycle = ThreadedRuntime.INSTANCE.dutyCycle("hourly", hourly, error -> {})) {
            cycle.start();
            stepped.await();
        } finally {
            System.setErr(stderr);
        }

        assertThat(complaints.toString(UTF_8)).isEmpty();
    }
}
