package io.ullage.agent;

import io.ullage.agent.lifecycle.Restorer;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.state.Ledger;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.settings.Settings;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.BackendFactory;
import io.ullage.linux.backend.ProcessConfinement;
import io.ullage.linux.kubelet.KubeletBackend;
import java.util.Optional;
import java.util.function.Consumer;

/** Chooses where an agent's workloads are. */
final class BackendChooser {
    private BackendChooser() {}

    /** Workloads that an earlier agent left keep their place, whatever the options now say. */
    static JournalEntry.Site choose(
            NodeAgent.Options options, Settings settings, Ledger ledger, Consumer<String> notices) {
        Optional<JournalEntry.Site> occupied = ledger.site().filter(earlier -> !Restorer.tidyIfVacant(ledger, earlier));
        if (occupied.isPresent()) {
            if (options.besideKubelet() == (occupied.get().kubeletDir() == null)) {
                throw Failure.failed(
                        "the state in %s is that of an agent that ran %s; run 'ullage restore' first, or choose another --state-dir"
                                .formatted(options.stateDir(), options.besideKubelet() ? "alone" : "beside a kubelet"));
            }
            if (!occupied.get().cgroupRoot().equals(options.cgroupRoot())) {
                notices.accept("workloads still run under --cgroup-root "
                        + occupied.get().cgroupRoot() + ", so that stays in use; 'ullage restore' clears it");
            }
            return occupied.get();
        }
        if (options.besideKubelet()) {
            return BackendFactory.kubeletSite(
                    options.cgroupRoot(), settings.kubernetes().kubeletDir(), options.writesCgroups());
        }
        if (options.observing()) {
            return BackendFactory.processSite(options.cgroupRoot());
        }
        BackendFactory.Choice choice = BackendFactory.choose(
                options.cgroupRoot(), settings.backend(), settings.cgroups().viaSystemd());
        if (choice.whyNoCgroups() != null) {
            notices.accept("using per-process controls, because " + choice.whyNoCgroups()
                    + ". 'ullage doctor' says what is lost");
        }
        return choice.site();
    }

    static Backend open(JournalEntry.Site site, NodeAgent.Options options, Settings settings, EventLog events) {
        if (options.besideKubelet()) {
            return new KubeletBackend(site, settings.guard().cpuIdle(), options.writesCgroups(), events::addFailure)
                    .parts();
        }
        return options.observing()
                ? ProcessConfinement.open().readOnly()
                : BackendFactory.open(site, settings.guard().cpuIdle());
    }
}
