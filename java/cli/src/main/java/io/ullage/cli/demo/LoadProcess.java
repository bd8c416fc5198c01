package io.ullage.cli.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.linux.kernel.Polling;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** A process of the demo's, which takes a command a line and answers each. It ends when its input does. */
public final class LoadProcess implements AutoCloseable {
    /** It ended while it was being talked to. */
    static final class Ended extends RuntimeException {
        Ended(String name) {
            super("the demo's " + name + " process ended unexpectedly");
        }
    }

    private final String name;
    private final Process process;
    private final PrintStream commands;
    private final BufferedReader answers;
    private double cpuSeconds;

    LoadProcess(String name, Process process) {
        this.name = name;
        this.process = process;
        commands = new PrintStream(process.getOutputStream(), true, UTF_8);
        answers = process.inputReader(UTF_8);
    }

    /** Starts one of the loads, whose first answer says that it is ready. The prefix is a command that becomes it. */
    public static LoadProcess ofLoad(List<String> prefix, Class<?> load, Path lib, Path errorLog) {
        return ofLoad(prefix, load, lib + "/*", errorLog);
    }

    public static LoadProcess ofLoad(List<String> prefix, Class<?> load, String classPath, Path errorLog) {
        var builder = new ProcessBuilder(new ArrayList<>(javaCommand(load, classPath, "-Xmx32m")));
        builder.command().addAll(0, prefix);
        builder.environment().put("MALLOC_MMAP_THRESHOLD_", "65536"); // So that freed memory goes back to the kernel.
        return of(load.getSimpleName(), builder, errorLog);
    }

    static List<String> javaCommand(Class<?> main, String classPath, String heapOption) {
        return List.of(
                Path.of(System.getProperty("java.home"), "bin/java").toString(),
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-XX:-UsePerfData",
                "-Xlog:disable",
                heapOption,
                "-XX:MaxDirectMemorySize=768m",
                "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
                "-cp",
                classPath,
                main.getName());
    }

    static LoadProcess of(String name, ProcessBuilder builder, Path errorLog) {
        try {
            return new LoadProcess(
                    name,
                    builder.redirectError(ProcessBuilder.Redirect.appendTo(errorLog.toFile()))
                            .start());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Its anonymous memory, as the kernel counts it; zero once it has ended. */
    long heapBytes() {
        return Procfs.bytesIn(Procfs.of(pid()).resolve("status"), "RssAnon").orElse(0L);
    }

    public int pid() {
        return (int) process.pid();
    }

    CompletableFuture<Integer> exitStatus() {
        return process.onExit().thenApply(Process::exitValue);
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    /** Once it has ended, what the last call saw. */
    public double cpuSeconds() {
        ProcessStat.of(pid()).filter(stat -> isAlive()).ifPresent(stat -> cpuSeconds = stat.cpuSeconds());
        return cpuSeconds;
    }

    public void signal(Signal signal) {
        ProcessStat.of(pid()).filter(stat -> isAlive()).ifPresent(stat -> signal.send(stat.id()));
    }

    public void send(Object... words) {
        commands.println(Arrays.stream(words).map(String::valueOf).collect(Collectors.joining(" ")));
    }

    public String answer() {
        try {
            return Optional.ofNullable(answers.readLine()).orElseThrow(() -> new Ended(name));
        } catch (IOException closed) {
            throw new Ended(name);
        }
    }

    public String ask(Object... words) {
        send(words);
        return answer();
    }

    /** Lets it end by itself, for a while. */
    void finish(Duration timeout) {
        signal(Signal.CONT);
        commands.close();
        Polling.until(timeout, () -> !isAlive());
    }

    @Override
    public void close() {
        signal(Signal.KILL);
        Polling.until(Duration.ofSeconds(30), () -> !isAlive());
        commands.close();
    }
}
