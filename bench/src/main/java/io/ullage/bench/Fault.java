package io.ullage.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Lists;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.cli.client.AgentClient;
import io.ullage.harness.MemoryLoad;
import io.ullage.harness.RawCalls;
import io.ullage.harness.Sandbox;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/** What a soak does to its agent. Each fault lasts a while, with the workloads churning, and is then lifted. */
enum Fault {
    KILL {
        @Override
        void inject(Soak soak, Duration length) throws IOException {
            soak.killInARush();
            soak.churnFor(length);
            soak.serve();
        }
    },
    KILL_ON_FULL_DISK {
        @Override
        void inject(Soak soak, Duration length) throws IOException {
            soak.disk.fill();
            soak.rushUntilRefused();
            soak.killInARush();
            soak.serve();
            soak.churnFor(length);
            soak.disk.makeRoom();
        }
    },
    STOP {
        @Override
        void inject(Soak soak, Duration length) throws IOException {
            soak.churn.step();
            Sandbox.signal(soak.agent(), Signal.STOP);
            soak.churnFor(length);
            Sandbox.signal(soak.agent(), Signal.CONT);
        }
    },
    FULL_DISK {
        @Override
        void inject(Soak soak, Duration length) throws IOException {
            soak.disk.fill();
            endureUnwritable(soak, length);
            soak.disk.makeRoom();
        }
    },
    READ_ONLY_DISK {
        @Override
        void inject(Soak soak, Duration length) throws IOException {
            soak.disk.setReadOnly(true);
            endureUnwritable(soak, length);
            soak.disk.setReadOnly(false);
        }
    },
    /** All that are empty, as a tidying script would, once a protected process has been moved out of its own. */
    CGROUPS_REMOVED {
        @Override
        void inject(Soak soak, Duration length) throws IOException {
            for (SoakWorkload guest : soak.churn.visitors()) {
                if (guest.isProtectedProcess()) {
                    KernelError.unlessGone(() -> soak.box.scratch().cgroup().attach(guest.pid()));
                    guest.abducted = true;
                    break;
                }
            }
            Lists.reverse(soak.audit.cgroups())
                    .forEach(directory -> directory.toFile().delete());
            soak.churnFor(length);
        }
    },
    /** First the agent has a descriptor or two to spare, and then none, while new clients knock. */
    NO_DESCRIPTORS {
        @Override
        @SuppressWarnings("try") // The clients only have to be there.
        void inject(Soak soak, Duration length) throws IOException {
            List<String> open =
                    KernelFiles.list(Procfs.of((int) soak.agent().pid()).resolve("fd"));
            int firstFree = IntStream.iterate(0, fd -> fd + 1)
                    .filter(fd -> !open.contains(Integer.toString(fd)))
                    .findFirst()
                    .orElseThrow();
            int usual = Procfs.descriptorLimit();
            Sandbox.limitDescriptors(soak.agent(), firstFree + soak.random.nextInt(3));
            soak.churnFor(length.dividedBy(2));
            Sandbox.limitDescriptors(soak.agent(), 3);
            try (var mute = muteClient(soak);
                    var scraper = stalledScraper(soak)) {
                soak.rushUntilRefused();
                soak.churnFor(length.dividedBy(2));
                Sandbox.limitDescriptors(soak.agent(), usual);
            }
            expectService(soak);
        }
    },
    /** A service takes nearly all the memory, so that the queue's jobs are evicted. */
    SERVICE_SWELLS {
        @Override
        void inject(Soak soak, Duration length) throws IOException {
            swell(soak, length);
        }
    },
    /** Only the kernel can make the room. */
    SERVICE_SWELLS_UNGUARDED {
        @Override
        void inject(Soak soak, Duration length) throws IOException {
            Sandbox.signal(soak.agent(), Signal.STOP);
            swell(soak, length);
            Sandbox.signal(soak.agent(), Signal.CONT);
        }
    },
    /** A job wants more than there is, as fast as it can have it. */
    GREEDY_JOB {
        @Override
        void inject(Soak soak, Duration length) throws IOException {
            MemoryLoad job = MemoryLoad.job(soak.box, SoakQueue.jobName("greedy"));
            job.send("heap 900");
            soak.churnFor(length);
            soak.expect("a job that outgrew the loan lives on", () -> !job.isAlive());
        }
    },
    /** A job leaves a file in a tmpfs, which no eviction frees. */
    MEMORY_STRANDED {
        @Override
        void inject(Soak soak, Duration length) throws IOException {
            Path file = Files.createTempFile(Path.of("/dev/shm"), "ullage-test-", "");
            try {
                MemoryLoad job = MemoryLoad.job(soak.box, SoakQueue.jobName("stranding"));
                job.send("write 350 " + file + "\nexit");
                soak.churnFor(length);
                soak.expect("a job that exits lives on", () -> !job.isAlive());
            } finally {
                Files.delete(file);
            }
        }
    },
    SLOW_CLIENTS {
        @Override
        @SuppressWarnings("try")
        void inject(Soak soak, Duration length) throws IOException {
            try (var mute = muteClient(soak);
                    var scraper = stalledScraper(soak);
                    var reader = new AgentClient(soak.box.runDir())) {
                for (String service : List.of("Allocation", "Event", "Sample", "Eviction", "Advice")) {
                    watchWithoutReading(reader, service);
                }
                soak.churnFor(length);
                expectService(soak);
                soak.verify();
            }
        }
    };

    abstract void inject(Soak soak, Duration length) throws IOException;

    boolean endsTheAgent() {
        return this == KILL || this == KILL_ON_FULL_DISK;
    }

    private static void swell(Soak soak, Duration length) throws IOException {
        MemoryLoad service = MemoryLoad.in(soak.box, soak.box.scratch().cgroup());
        soak.churn.protectedProcesses++;
        service.send("heap 430 500");
        soak.churnFor(length.plusSeconds(1));
        if (!service.isAlive()) {
            soak.findings.add(Target.PROTECTED_KILLED, "the service " + service.pid() + " was killed as it grew");
        }
        service.kill();
    }

    private static void endureUnwritable(Soak soak, Duration length) throws IOException {
        soak.rushUntilRefused();
        soak.expect("/healthz does not fail", () -> !soak.isHealthy());
        soak.churnFor(length);
    }

    private static void expectService(Soak soak) {
        try (var newcomer = new AgentClient(soak.box.runDir())) {
            newcomer.pods();
        }
    }

    private static SocketChannel muteClient(Soak soak) throws IOException {
        return SocketChannel.open(UnixDomainSocketAddress.of(AgentSocket.in(soak.box.runDir())));
    }

    private static Socket stalledScraper(Soak soak) throws IOException {
        var socket = new Socket(InetAddress.getLoopbackAddress(), soak.metricsPort);
        socket.getOutputStream().write("GET /metrics HTTP/1.1\r\nHost:".getBytes(UTF_8));
        return socket;
    }

    private static void watchWithoutReading(AgentClient reader, String service) {
        ClientCall<byte[], byte[]> call = reader.call(channel -> channel.newCall(
                RawCalls.method("ullage.v1." + service + "Service/Watch", MethodDescriptor.MethodType.SERVER_STREAMING),
                CallOptions.DEFAULT));
        call.start(new ClientCall.Listener<>() {}, new Metadata());
        call.sendMessage(new byte[0]);
        call.halfClose();
    }
}
