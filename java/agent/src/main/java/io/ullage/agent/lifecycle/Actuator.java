package io.ullage.agent.lifecycle;

import io.ullage.agent.state.EventLog;
import io.ullage.agent.state.Ledger;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.undo.Change;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Capacity;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.Signals;
import io.ullage.linux.backend.Surroundings;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.sampling.Sources;
import io.ullage.linux.topology.SysfsTopology;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Carries out decisions, keeping the ledger ahead of the kernel. Everything here blocks. For one thread. */
public final class Actuator {
    private final Ledger ledger;
    private final Backend backend;
    private final Surroundings surroundings;
    private final EventLog events;
    private final CgroupMounts mounts = CgroupMounts.read();
    private final Map<String, Placed> placed = new LinkedHashMap<>();
    private IdSet cpusOfCores = IdSet.EMPTY;
    private List<IdSet> cores = List.of();

    /** Everything that the conductor needs to know of the machine. */
    public record Survey(
            Capacity capacity,
            List<IdSet> cores,
            Signals signals,
            List<Placed> workloads,
            Map<Level, Sources> levels) {}

    public Actuator(Ledger ledger, Backend backend, Surroundings surroundings, EventLog events) {
        this.ledger = ledger;
        this.backend = backend;
        this.surroundings = surroundings;
        this.events = events;
    }

    /** Makes the trees, and takes up the workloads that an earlier agent left, recorded or not. */
    public void recover(Settings.Slice slice) {
        ledger.damage().forEach(damage -> events.add(Event.Kind.REPAIRED, null, damage));
        backend.prepare(surroundings.survey(slice).capacity(), ledger::record);
        Restoration.trackAll(ledger, backend);
        for (Allocation stray : ledger.strays()) {
            events.add(
                    Event.Kind.REPAIRED, stray.pod(), "its record was lost, and has been rebuilt from what is running");
        }
        for (Allocation allocation : ledger.allocations()) {
            attempt(() -> backend.resume(allocation));
            place(allocation);
        }
        ledger.rewrite();
    }

    /** All or nothing. For an allocation that exists, it finishes what an interrupted call began. */
    public Placed admit(Allocation allocation) {
        if (ledger.has(allocation.uid())) {
            backend.confine(allocation);
            return place(allocation);
        }
        try {
            ProcessId process = allocation.process();
            if (process != null) {
                List<String> cgroups = mounts.of(process.pid()).distinctFolders().stream()
                        .map(Path::toString)
                        .toList();
                ledger.record(new Change.ProcessAdopted(
                        allocation.uid(), process, cgroups, ProcessPriorities.of(process.pid())));
            }
            ledger.admit(allocation);
            backend.confine(allocation);
        } catch (RuntimeException e) {
            undo(allocation);
            throw e;
        }
        return place(allocation);
    }

    private void undo(Allocation allocation) {
        try {
            if (ledger.has(allocation.uid())) {
                Restoration.setFree(allocation, ledger, backend);
                backend.remove(allocation);
            }
            ledger.release(allocation.uid());
        } catch (RuntimeException e) {
            events.addFailure(e);
            if (ledger.has(allocation.uid())) {
                place(allocation); // So that a later survey releases it.
            }
        }
    }

    private Placed place(Allocation allocation) {
        var place = new Placed(allocation, backend.cgroupPath(allocation), backend.sources(allocation));
        placed.put(allocation.uid(), place);
        return place;
    }

    public void terminate(Allocation allocation) {
        backend.terminate(allocation);
    }

    /**
     * Releases the workloads that have ended, and looks at what is left.
     *
     * @param toldToEnd these are released even if they never had a process
     */
    public Survey survey(Settings.Slice slice, Set<String> toldToEnd) {
        backend.refresh();
        for (Placed workload : List.copyOf(placed.values())) {
            Allocation allocation = workload.allocation();
            if ((allocation.process() != null || toldToEnd.contains(allocation.uid()))
                    && !backend.isRunning(allocation)) {
                release(allocation, toldToEnd.contains(allocation.uid()));
            } else if (workload.cgroupPath() == null) {
                place(allocation); // Its files are those of its processes, which come and go.
            }
        }
        if (!ledger.isWritable()) {
            attempt(ledger::rewrite);
        }
        Surroundings.Survey around = surroundings.survey(slice);
        if (!around.capacity().cpus().equals(cpusOfCores)) {
            cpusOfCores = around.capacity().cpus();
            cores = SysfsTopology.ofThisMachine().cores();
        }
        return new Survey(
                around.capacity(),
                cores,
                around.signals(),
                List.copyOf(placed.values()),
                Map.of(Level.SHARED, backend.sources(Level.SHARED), Level.RECLAIMED, backend.sources(Level.RECLAIMED)));
    }

    private void release(Allocation allocation, boolean wasTold) {
        attempt(() -> {
            String ended = backend.wasOomKilled(allocation)
                    ? "it ran into a memory cap, and the kernel killed a process of it"
                    : "its last process ended";
            backend.remove(allocation);
            ledger.release(allocation.uid());
            placed.remove(allocation.uid());
            events.add(Event.Kind.RELEASED, allocation.pod(), wasTold ? "it was told to end" : ended);
        });
    }

    /** For a step whose failure must not hold up the others. */
    private void attempt(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException e) {
            events.addFailure(e);
        }
    }
}
