package io.ullage.agent;

import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.launch.LaunchContext;
import io.ullage.agent.launch.LaunchServer;
import io.ullage.agent.launch.ReportReader;
import io.ullage.agent.rpc.AdviceHandler;
import io.ullage.agent.rpc.AllocationHandler;
import io.ullage.agent.rpc.BatchGroupSocket;
import io.ullage.agent.rpc.CheckpointHandler;
import io.ullage.agent.rpc.EventHandler;
import io.ullage.agent.rpc.EvictionHandler;
import io.ullage.agent.rpc.JobHandler;
import io.ullage.agent.rpc.LendingHandler;
import io.ullage.agent.rpc.SampleHandler;
import io.ullage.agent.sampling.SamplingLoop;
import io.ullage.agent.sampling.ServiceMonitor;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.agent.transport.RpcServer;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.api.v1.AllocationServiceGrpc;
import io.ullage.api.v1.ListRequest;
import io.ullage.ffi.LibC;
import java.io.IOException;
import java.nio.file.attribute.GroupPrincipal;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The sockets on which callers reach a running agent. Its own comes last, since that says that everything is ready. */
record AgentSockets(
        AgentMode.Parts parts,
        NodeAgent.Options options,
        boolean besideKubelet,
        SamplingLoop sampling,
        ServiceMonitor services) {
    /** Returns the agent's own, and hands each to {@code owner} to be closed. */
    RpcServer open(Optional<GroupPrincipal> members, Consumer<AutoCloseable> owner) throws IOException {
        Conductor conductor = parts.conductor();
        UnixTransport transport = parts.transport();
        owner.accept(serveLaunchers(members.orElse(null)));
        var allocations =
                new AllocationHandler(conductor, parts.plugins(), parts.events(), options.observing(), besideKubelet);
        if (members.isPresent()) {
            owner.accept(BatchGroupSocket.open(transport, options.runDir(), members.get(), allocations, conductor));
        }
        RpcServer commands = RpcServer.forCommands(
                transport,
                AgentSocket.in(options.runDir()),
                List.of(
                        allocations,
                        new JobHandler(conductor.jobs(), transport, false),
                        new LendingHandler(conductor),
                        new CheckpointHandler(conductor, parts.plugins()),
                        new EventHandler(parts.events()),
                        new AdviceHandler(parts.advisor(), services, parts.events()),
                        new EvictionHandler(parts.advisor(), conductor, parts.events()),
                        new SampleHandler(sampling.sweeps())),
                self -> AllocationServiceGrpc.newBlockingStub(self)
                        .withDeadlineAfter(2, TimeUnit.MINUTES)
                        .list(ListRequest.getDefaultInstance()));
        owner.accept(commands);
        return commands;
    }

    private LaunchServer serveLaunchers(@Nullable GroupPrincipal members) throws IOException {
        var agent = new ReportReader.Agent(
                LibC.geteuid(), parts.backend().limitsCgroups(), options.observing(), besideKubelet);
        var context = new LaunchContext(
                parts.runtime(),
                parts.conductor(),
                parts.plugins(),
                new ReportReader(options.launchOptions(), agent),
                parts.events());
        var server = new LaunchServer(options.runDir(), members, context);
        parts.transport().repeat(RpcServer.CHECK_PERIOD, server::returnIfRemoved);
        return server;
    }
}
