package io.ullage.agent.rpc;

import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.agent.transport.PeerCredentials;
import io.ullage.agent.transport.RateLimiter;
import io.ullage.agent.transport.RpcServer;
import io.ullage.agent.transport.SocketFile;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.agent.transport.VersionHeader;
import io.ullage.core.failure.Failure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.GroupPrincipal;
import java.nio.file.attribute.UserPrincipalNotFoundException;

/** The socket of the batch group. The kernel lets only members connect, and tells the agent which one has. */
public final class BatchGroupSocket {
    private static final int MAX_REQUEST_BYTES = 16 << 10;
    private static final int MAX_CONNECTIONS_PER_USER = 32;
    private static final int MAX_CALLS_PER_CONNECTION = 4;

    private BatchGroupSocket() {}

    /** Fails unless it can be opened. */
    public static GroupPrincipal requireGroup(String name, Path runDir, Path stateDir) throws IOException {
        if (Files.isSameFile(runDir, stateDir)) {
            throw Failure.badInput(
                    "access.batchGroup opens the run directory to others; give --run-dir and --state-dir different directories");
        }
        try {
            return runDir.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByGroupName(name);
        } catch (UserPrincipalNotFoundException e) {
            throw Failure.badInput(
                    "access.batchGroup is '" + name + "', and there is no such group; make it with groupadd");
        }
    }

    public static RpcServer open(
            UnixTransport transport, Path runDir, GroupPrincipal group, AllocationHandler all, Conductor conductor)
            throws IOException {
        var peers = new PeerCredentials(MAX_CONNECTIONS_PER_USER);
        Path socket = AgentSocket.forMembersIn(runDir);
        var server = new RpcServer(
                transport,
                socket,
                builder -> builder.channelFactory(peers)
                        .maxInboundMessageSize(MAX_REQUEST_BYTES)
                        .maxConcurrentCallsPerConnection(MAX_CALLS_PER_CONNECTION)
                        .addService(new BatchGroupHandler(all, conductor))
                        .addService(new JobHandler(conductor.jobs(), transport, true))
                        .intercept(VersionHeader.sender())
                        .intercept(RateLimiter.ofEachMember())
                        .intercept(peers), // The last runs first.
                unused -> {});
        RpcServer.Sharing sharing = () -> new SocketFile(socket).shareWith(group);
        sharing.apply();
        return server.kept(sharing);
    }
}
