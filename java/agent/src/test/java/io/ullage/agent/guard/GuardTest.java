package io.ullage.agent.guard;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.agent.guard.cpu.CpuGuard;
import io.ullage.agent.simulation.FakeHost;
import io.ullage.agent.simulation.FakeProcess;
import io.ullage.agent.simulation.Faults;
import io.ullage.agent.simulation.SimulatedAgent;
import io.ullage.core.lending.CpuControls;
import io.ullage.core.lending.CpuFloor;
import io.ullage.core.lending.CpuLending;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.lending.DiskLatencies;
import io.ullage.core.lending.DiskLending;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.DiskRate;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import io.ullage.linux.backend.BatchControls;
import java.time.Duration;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class GuardTest {
    private final FakeHost host = new FakeHost(new SplittableRandom(0), 8);
    private final SimulatedAgent agent = new SimulatedAgent(host);

    @AfterEach
    void nothingFailedButWhatWasMadeTo() {
        assertThat(agent.bugs).isEmpty();
    }

    private void pass(long millis) {
        host.runtime.runFor(Duration.ofMillis(millis));
    }

    private final FakeProcess job = agent.run(FakeHost.pod("job", Level.RECLAIMED, 0));
    private final FakeProcess web = agent.run(FakeHost.pod("web", Level.SHARED, 0));

    @Test
    void aStallSqueezesBatchAtTheNextTickAndCalmGivesItBack() {
        pass(100);
        web.millicores = 20_000;
        pass(25);
        assertThat(host.kernel.batchCpu.cpus().size()).isEqualTo(4);

        web.millicores = 0;
        pass(3000);
        assertThat(host.kernel.batchCpu).isEqualTo(new CpuLimits(IdSet.below(8), null, false));
        assertThat(agent.events).endsWith("squeezed", "relaxed");
    }

    @Test
    void whereTheIdleClassWorksNothingIsSqueezedAndTheGuardSeldomLooks() {
        var idleClass = new BatchControls() {
            @Override
            public CpuControls cpuControls() {
                return new CpuControls(true, true, true, true);
            }
        };
        var guard = new CpuGuard(
                new GuardContext(host.runtime, idleClass, (resource, tookNs) -> {}, event -> {}, agent), tick -> null);
        Budget budget = agent.guard.budget();
        CpuGuard.State open = guard.open(new Tick(budget, 0, 0));

        assertThat(guard.periodNs(open, budget)).isEqualTo(CpuFloor.PERIOD_NS);
        assertThat(guard.decide(open, null, new Tick(budget, 9_000_000_000L, 0)))
                .isEqualTo(open);
    }

    @Test
    void aNewJobSeesAllItsCpusForAMomentButTheNextDoesNot() {
        web.millicores = 20_000;
        pass(100);
        agent.run(FakeHost.pod("second", Level.RECLAIMED, 0));
        pass(20);
        assertThat(host.kernel.batchCpu.cpus()).isEqualTo(IdSet.below(8));

        web.millicores = 0;
        pass(3000);
        web.millicores = 20_000;
        pass(100);
        agent.run(FakeHost.pod("third", Level.RECLAIMED, 0));
        pass(20);
        assertThat(host.kernel.batchCpu.cpus().size()).isOne();
    }

    @Test
    void cpuThatCannotBeReadTakesNothingForASecondAndThenAllButTheFloor() {
        var blind = new CpuGuard(
                new GuardContext(host.runtime, host.kernel, (resource, tookNs) -> {}, event -> {}, agent),
                tick -> null);
        long startNs = host.runtime.nowNs();
        CpuGuard.State open = blind.open(new Tick(agent.guard.budget(), startNs, startNs));

        assertThat(blind.decide(open, null, new Tick(agent.guard.budget(), startNs + 999_000_000, startNs)))
                .isEqualTo(open);
        assertThat(blind.decide(open, null, new Tick(agent.guard.budget(), startNs + 1_000_000_000, startNs))
                        .limits()
                        .quotaMillicores())
                .isEqualTo(CpuLending.FLOOR_MILLICORES);
    }

    @ParameterizedTest
    @EnumSource(names = {"READ_CPU", "LIMIT_CPU", "LIMIT_DISK"})
    void memoryIsGuardedWhileAnotherResourceFailsAndItsBudgetIsPending(Faults.Call call) {
        host.faults.failing.add(call);
        agent.conductor.setPaused(true);
        pass(100);
        job.bytes = FakeHost.MEMORY_BYTES / 2;
        web.bytes = FakeHost.MEMORY_BYTES * 3 / 4;
        pass(100);

        assertThat(job.alive).isFalse();
        assertThat(web.alive).isTrue();
    }

    @Test
    void cpuIsGuardedWhileMemoryFailsAndNobodyIsKilledOnAnOldReading() {
        pass(100);
        host.faults.failing.add(Faults.Call.READ_MEMORY);
        long readNs = agent.guard.loans().atNs();
        web.millicores = 20_000;
        web.bytes = FakeHost.MEMORY_BYTES;
        pass(100);

        assertThat(host.kernel.batchCpu.cpus().size()).isEqualTo(1);
        assertThat(agent.guard.loans().atNs()).isEqualTo(readNs);
        assertThat(job.alive).isTrue();
    }

    @Test
    void batchIsCappedOnADiskWhileAServiceWaitsForIt() {
        job.usesDisk = true;
        web.usesDisk = true;
        pass(500);
        assertThat(agent.guard.loans().diskBytesPerSecond())
                .isEqualTo(host.diskCap.bytes())
                .isLessThanOrEqualTo(64 * Amounts.MIB);

        web.usesDisk = false;
        pass(2000);
        assertThat(host.diskCap).isEqualTo(DiskRate.UNLIMITED);
        assertThat(agent.guard.loans().diskCaps()).isEmpty();
    }

    @Test
    void aDiskCapThatWasFoundOutlastsItsSqueeze() {
        long[] allAlone = new long[2 * DiskLatencies.BUCKETS];
        allAlone[40] = 100;
        host.diskRequests = DiskLatencies.Split.of(allAlone);
        job.usesDisk = true;
        web.usesDisk = true;
        pass(500);
        long first = host.diskCap.bytes();
        pass(6000);
        long found = host.diskCap.bytes();
        assertThat(found).isBetween(3 * first, 10 * first);

        web.usesDisk = false;
        pass(2000);
        assertThat(host.diskCap).isEqualTo(DiskRate.UNLIMITED);
        web.usesDisk = true;
        pass(500);
        assertThat(host.diskCap.bytes()).isBetween(found, 2 * found);
    }

    @Test
    void aPauseHoldsCpuAndDiskAtTheirFloorsAndOutlastsTheAgent() {
        agent.conductor.setPaused(true);
        pass(300);
        agent.guard.close();

        assertThat(host.kernel.batchCpu.quotaMillicores()).isEqualTo(CpuLending.FLOOR_MILLICORES);
        assertThat(host.diskCap).isEqualTo(DiskLending.FLOOR);
    }

    @Test
    void limitsThatSomethingElseHasChangedAreRepairedAndLogged() {
        pass(1500);
        CpuLimits due = host.kernel.batchCpu;
        host.kernel.batchCpu = new CpuLimits(IdSet.of(0), 10L, true);
        pass(1100);

        assertThat(host.kernel.batchCpu).isEqualTo(due);
        assertThat(agent.events).endsWith("repaired");
    }

    @Test
    void aStopLiftsEverySqueezeButTheMemoryCap() {
        job.usesDisk = true;
        web.usesDisk = true;
        web.millicores = 20_000;
        web.bytes = FakeHost.MEMORY_BYTES / 2;
        pass(300);
        agent.guard.close();

        assertThat(host.kernel.batchCpu).isEqualTo(new CpuLimits(IdSet.below(8), null, false));
        assertThat(host.diskCap).isEqualTo(DiskRate.UNLIMITED);
        assertThat(host.kernel.batchMemory.maxBytes()).isLessThan(FakeHost.MEMORY_BYTES / 2);
    }
}
