package io.ullage.agent.transport;

import io.grpc.netty.shaded.io.netty.channel.epoll.EpollDomainSocketChannel;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.PidNamespaces;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.systemd.Systemd;
import java.io.IOException;
import java.util.Optional;

/**
 * The other end of a socket, as the kernel names it.
 *
 * @param user the effective one
 * @param pid in the agent's pid namespace; zero if the caller is outside that
 */
public record Caller(int user, int pid) {
    public static Caller of(EpollDomainSocketChannel connection) throws IOException {
        var peer = connection.peerCredentials();
        return new Caller(peer.uid(), peer.pid());
    }

    /** Returns the caller's own process. */
    public ProcessId process() {
        requireVisible();
        return workload(pid).orElseThrow(() -> Failure.failed("the caller has ended"));
    }

    /** Returns the process that has this number where the caller is, which may be another pid namespace. */
    public ProcessId named(int number) {
        requireVisible();
        return PidNamespaces.translate(number, pid)
                .flatMap(Caller::workload)
                .orElseThrow(
                        () -> Failure.badInput("there is no process " + number + " in the caller's pid namespace"));
    }

    private void requireVisible() {
        if (pid <= 0) {
            throw Failure.failed(
                    "the agent runs in a pid namespace from which it cannot see the caller; give it the host's");
        }
    }

    private static Optional<ProcessId> workload(int pid) {
        return ProcessStat.ofLiving(pid).map(stat -> {
            boolean isThread = !KernelFiles.readAfter(Procfs.of(pid).resolve("status"), "Tgid:")
                    .contains(Integer.toString(pid));
            if (stat.isKernelThread() || isThread || pid == Procfs.ownPid() || (pid == 1 && Systemd.isRunning())) {
                throw Failure.badInput(pid + " is a thread, systemd or the agent itself; give the pid of a workload");
            }
            return stat.id();
        });
    }

    /** Checks that it is alive after its owner has been read, so that this is that very process's owner. */
    public boolean owns(ProcessId process) {
        return Procfs.isWhollyOwnedBy(process.pid(), user) && ProcessStat.isAlive(process);
    }
}
