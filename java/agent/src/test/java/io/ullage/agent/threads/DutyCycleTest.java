package io.ullage.agent.threads;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

import io.ullage.ffi.LibC;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessStat;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class DutyCycleTest {
    private static final int SCHED_OTHER = 0;
    private static final int SCHED_BATCH = 3;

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
    void onlyALongSleepIsInTheBatchPolicy() throws InterruptedException {
        BlockingQueue<Integer> policies = new LinkedBlockingQueue<>();
        var tid = new AtomicInteger();
        DutyCycle.Step hourly = nowNs -> {
            tid.set(ProcessStat.ownThreadId());
            policies.add(LibC.schedGetscheduler(0));
            return nowNs + TimeUnit.HOURS.toNanos(1);
        };
        try (var cycle = ThreadedRuntime.INSTANCE.dutyCycle("hourly", hourly, error -> {})) {
            cycle.start();
            assumeThat(policies.take()).as("the policy of the tests").isEqualTo(SCHED_OTHER);

            assertThat(Polling.until(Duration.ofSeconds(10), () -> LibC.schedGetscheduler(tid.get()) == SCHED_BATCH))
                    .isTrue();
            cycle.wake();
            assertThat(policies.poll(10, TimeUnit.SECONDS)).isEqualTo(SCHED_OTHER);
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
