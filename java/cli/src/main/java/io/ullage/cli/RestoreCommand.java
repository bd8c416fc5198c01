package io.ullage.cli;

import io.ullage.agent.KubeletCompatSockets;
import io.ullage.agent.actuator.Restorer;
import io.ullage.agent.sampling.SampleTable;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.state.JobLog;
import io.ullage.agent.state.Ledger;
import io.ullage.agent.state.OwnedDirectory;
import io.ullage.agent.state.StateDirectory;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.agent.transport.RpcServer;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.kubernetes.fleet.Withdrawal;
import io.ullage.linux.kernel.DirectoryLock;
import io.ullage.linux.undo.UndoScript;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(description = "Undo everything that Ullage did to this machine. The agent must have stopped.")
final class RestoreCommand extends Subcommand {
    @Option(names = "--evict", description = "End batch work that still runs: SIGTERM, its grace, then SIGKILL.")
    private boolean evict;

    @Option(names = "--release", description = "Let it run on, unconfined.")
    private boolean release;

    @Option(names = "--keep-batch", description = "Let it run on at its low priority, and undo the rest.")
    private boolean keep;

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Override
    @SuppressWarnings("try") // The lock only has to be held.
    public Integer call() throws IOException {
        if (Stream.of(evict, release, keep).filter(given -> given).count() > 1) {
            throw Failure.badInput("--evict, --release and --keep-batch contradict each other; choose one");
        }
        cluster.requireConsistent();
        Path stateDir = globals().stateDir();
        if (Files.notExists(stateDir)) {
            withdraw();
            Terminal.warn("nothing to restore: " + stateDir + " does not exist");
            return 0;
        }
        try (DirectoryLock lock = OwnedDirectory.take(stateDir, "--state-dir")) {
            inRunDir(globals().runDir(), stateDir, UndoScript::runLeftovers);
            Restorer.restore(new Ledger(new StateDirectory(stateDir), System::nanoTime), batch(), Terminal::warn);
            new StateDirectory(stateDir).pool().delete();
            EventLog.removeLeftovers(stateDir);
            JobLog.removeLeftovers(stateDir);
            inRunDir(globals().runDir(), stateDir, RestoreCommand::removeLeftovers);
        }
        withdraw();
        Terminal.warn("restored");
        return 0;
    }

    private Restorer.Batch batch() {
        if (evict || release) {
            return evict ? Restorer.Batch.EVICT : Restorer.Batch.RELEASE;
        }
        return keep ? Restorer.Batch.KEEP : Restorer.Batch.REFUSE;
    }

    private void withdraw() {
        if (cluster.enabled) {
            Withdrawal.withdrawAll(
                    cluster.kubeconfig,
                    cluster.nodeName(),
                    cluster.settingsMap().map(map -> map.get(0)).orElse(null));
        }
    }

    /** The socket and table of an agent that was killed. */
    private static void removeLeftovers(Path runDir) throws IOException {
        RpcServer.removeLeftovers(AgentSocket.in(runDir));
        RpcServer.removeLeftovers(AgentSocket.forMembersIn(runDir));
        RpcServer.removeLeftovers(AgentSocket.forLaunchersIn(runDir));
        SampleTable.removeLeftovers(runDir);
        KubeletCompatSockets.removeLeftovers(runDir);
    }

    private interface DirectoryAction {
        void run(Path directory) throws IOException;
    }

    /** A run directory that another agent owns is left alone. */
    @SuppressWarnings("try")
    private static void inRunDir(Path runDir, Path stateDir, DirectoryAction action) throws IOException {
        if (!Files.isWritable(runDir)) {
            return;
        }
        try (DirectoryLock lock = Files.isSameFile(runDir, stateDir) ? null : DirectoryLock.take(runDir)) {
            action.run(runDir);
        } catch (Failure inUse) {
            Terminal.warn("left as it is: " + inUse.getMessage());
        }
    }
}
