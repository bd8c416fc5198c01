package io.ullage.agent.launch;

import io.grpc.netty.shaded.io.netty.buffer.ByteBuf;
import io.grpc.netty.shaded.io.netty.buffer.ByteBufUtil;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandlerContext;
import io.grpc.netty.shaded.io.netty.channel.SimpleChannelInboundHandler;
import io.grpc.netty.shaded.io.netty.handler.codec.DecoderException;
import io.ullage.agent.queue.Launcher;
import io.ullage.agent.queue.Report;
import io.ullage.agent.transport.Caller;
import io.ullage.agent.transport.Version;
import io.ullage.core.failure.Failure;
import io.ullage.core.job.JobIdentity;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.systemd.UnitCgroups;
import java.io.IOException;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Serves one launcher's connection. It only translates: the queue decides. */
@SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for a connection to close.
final class LaunchHandler extends SimpleChannelInboundHandler<ByteBuf> {
    private final LaunchContext context;
    private final Caller caller;
    private final OrderWriter orders;
    private final Runnable onFirstReport;
    private final BooleanSupplier isServing;
    private @Nullable Report first;
    private int reports;
    private boolean isBeforeCommand = true;

    /** @param isServing false once the agent is closing, when a lost connection says nothing of its launcher */
    LaunchHandler(
            LaunchContext context,
            Caller caller,
            OrderWriter orders,
            Runnable onFirstReport,
            BooleanSupplier isServing) {
        this.context = context;
        this.caller = caller;
        this.orders = orders;
        this.onFirstReport = onFirstReport;
        this.isServing = isServing;
    }

    @Override
    protected void channelRead0(ChannelHandlerContext channel, ByteBuf bytes) {
        // A launcher speaks once, and then only in answer, which bounds what it can put in the conductor's inbox.
        if (++reports > orders.sent() + 2 || (reports > 1 && first == null)) {
            channel.close();
            return;
        }
        Frame frame = Frame.parse(ByteBufUtil.getBytes(bytes));
        Report.State state = ReportReader.stateOf(frame);
        isBeforeCommand = state == Report.State.WAITING || state == Report.State.ENTERING;
        if (first != null) {
            if (state == Report.State.ENTERING) {
                throw Frame.malformed("it enters on its parent's connection");
            }
            post(ReportReader.reportOf(frame, first.request(), first.process()));
            return;
        }
        onFirstReport.run();
        if (state == Report.State.ENTERING) {
            enter(frame);
        } else {
            submit(frame, channel);
        }
    }

    private void enter(Frame frame) {
        ProcessId child = ownedIfMember(caller.process());
        ProcessId launcher = ProcessStat.of(child.pid())
                .flatMap(stat -> ProcessStat.of(stat.parentPid()))
                .orElseThrow(() -> Failure.failed("its launcher has ended"))
                .id();
        String uid = ReportReader.uidOf(frame, launcher);
        warnOfCommand(frame, child, true);
        int user = caller.user();
        context.conductor().jobs().post(queue -> queue.onEntry(uid, user, child, orders));
    }

    private void submit(Frame frame, ChannelHandlerContext channel) {
        LaunchOptions options = context.reader().optionsOf(frame, caller.user());
        ProcessId launcher = caller.process();
        ProcessId process = ownedIfMember(options.pid() == null ? launcher : caller.named(options.pid()));
        frame.text("build")
                .filter(build -> Version.isKnown()
                        && !build.equals(Version.describe())
                        && frame.number("attempts", 0, 1).orElse(0L) == 0)
                .ifPresent(build -> orders.say(Version.describeMismatch(build, Version.describe())));
        List<String> command = frame.all("word");
        if (options.pid() != null) {
            command =
                    List.of(ProcessStat.of(process.pid()).map(ProcessStat::name).orElse(""));
            orders.inPlaceOfExec(new DescendantMover(context, caller, process)::moveInto);
        } else if (options.kind() == JobIdentity.Kind.RUN) {
            warnOfCommand(frame, process, options.pod().isBatch());
        }
        if (options.appliedPod() != null) {
            new PodEntry(context.conductor(), channel.channel(), orders, options, process)
                    .start(ReportReader.leftNs(frame).orElse(0L));
            return;
        }
        var sender = new ReportReader.Sender(
                caller.user(),
                launcher,
                context.runtime().nowNs(),
                context.runtime().now());
        first = ReportReader.reportOf(frame, context.reader().requestOf(frame, options, command, sender), process);
        post(first);
    }

    private ProcessId ownedIfMember(ProcessId process) {
        if (context.reader().agent().isMember(caller.user()) && !caller.owns(process)) {
            throw Failure.badInput("members of the batch group may start only a process of their own");
        }
        return process;
    }

    private void warnOfCommand(Frame frame, ProcessId process, boolean batch) {
        String service = context.reader().agent().limitsCgroups()
                ? UnitCgroups.serviceOf(process.pid()).orElse(null)
                : null;
        orders.warnOnExec(CommandChecks.warnings(frame.all("word"), service, batch));
    }

    private void post(Report report) {
        context.conductor().jobs().post(queue -> queue.onReport(report, orders));
    }

    @Override
    public void channelInactive(ChannelHandlerContext channel) {
        if (first != null && isServing.getAsBoolean()) {
            String uid = first.request().identity().uid();
            context.conductor().jobs().post(queue -> queue.onLauncherGone(uid, orders));
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext channel, Throwable error) {
        channel.channel().config().setAutoRead(false);
        // A launcher that is cut off comes again, so only a refusal ends it, and never one whose command runs.
        if (error instanceof Failure && isBeforeCommand) {
            orders.exit(Launcher.EXIT_REFUSED, Failure.describe(error));
        } else {
            channel.close();
        }
        if (!(error instanceof Failure || error instanceof IOException || error instanceof DecoderException)) {
            context.events().addFailure(error);
        }
    }
}
