package io.ullage.agent.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.agent.state.EventLog;
import io.ullage.agent.state.Ledger;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Demand;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Resources;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.BackendFactory;
import io.ullage.linux.backend.Confinement;
import io.ullage.linux.backend.HostProbe;
import io.ullage.linux.backend.ProcessConfinement;
import io.ullage.linux.backend.WorkloadProbe;
import io.ullage.linux.process.ProcessStat;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A back end whose calls fail for a while, as they do when descriptors run out. */
class KernelActuatorTest {
    private Set<String> failing = Set.of();
    private Ledger ledger;
    private EventLog events;
    private KernelActuator actuator;
    private Process sleeper;

    @BeforeEach
    void start(@TempDir Path folder) throws IOException {
        Backend real = ProcessConfinement.open().readOnly();
        var backend = new Backend(
                real.kind(),
                real.tracker(),
                failing(WorkloadProbe.class, real.workloads()),
                real.levels(),
                failing(Confinement.class, real.confinement()),
                real.knobs(),
                real.controls(),
                real.termination(),
                real.processes());
        ledger = Ledger.open(folder);
        events = new EventLog(folder, event -> {});
        var host = new HostProbe(BackendFactory.processSite("self"), backend.levels(), folder, problem -> {});
        actuator = new KernelActuator(ledger, backend, host, Settings.DEFAULTS, events);
        sleeper = new ProcessBuilder("sleep", "60").start();
    }

    @AfterEach
    void stop() {
        sleeper.destroyForcibly();
        events.close();
    }

    private CompletableFuture<List<RunningWorkload>> admit(String uid, boolean withProcess) {
        ProcessId process =
                withProcess ? ProcessStat.of((int) sleeper.pid()).orElseThrow().id() : null;
        Demand demand = Demand.of(Container.of("main", Container.Role.APP, Resources.NONE, Resources.NONE));
        var pod = new Pod(uid, Pod.DEFAULT_NAMESPACE, uid, Level.SHARED, 0, Pod.DEFAULT_GRACE, demand);
        var order =
                new ApplyRequest(List.of(new Allocation(pod, Grant.NONE, process)), false, new CompletableFuture<>());
        actuator.carryOut(List.of(order), cpus -> {});
        return order.done();
    }

    private List<String> survey(String... exited) {
        Map<String, Boolean> leaving = Arrays.stream(exited).collect(Collectors.toMap(uid -> uid, uid -> true));
        return actuator.survey(Settings.DEFAULTS, false, leaving).released().stream()
                .map(release -> release.allocation().uid())
                .toList();
    }

    @Test
    void aPodThatIsAdmittedAtItsSecondTryStays() {
        failing = Set.of("confine", "remove");
        assertThat(admit("pod", false)).isCompletedExceptionally();
        failing = Set.of();

        assertThat(admit("pod", false)).isCompleted();

        assertThat(survey()).isEmpty();
        assertThat(ledger.uids()).containsExactly("pod");
    }

    @Test
    void aRefusalIsUndoneLaterThoughItsProcessRuns() {
        failing = Set.of("enter", "latestProcesses");
        assertThat(admit("pod", true)).isCompletedExceptionally();
        failing = Set.of();

        survey();

        assertThat(ledger.uids()).isEmpty();
    }

    @Test
    void aReleaseIsToldThoughTheNextWorkloadCannotBeRead() {
        admit("ending", false);
        admit("unreadable", false);

        failing = Set.of("cgroupPath");

        assertThat(survey("ending")).containsExactly("ending");
    }

    private <T> T failing(Class<T> type, T real) {
        return type.cast(Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {type}, (proxy, method, arguments) -> {
                    if (failing.contains(method.getName())) {
                        throw new InternalError("Too many open files");
                    }
                    return method.invoke(real, arguments);
                }));
    }
}
