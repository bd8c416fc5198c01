package io.ullage.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.process.ProcessStat;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A running {@code memory_load}, whose source lists the orders that it takes. It ends with its sandbox. */
public final class MemoryLoad {
    private static final String BOUND_SECONDS = "120";
    private static boolean built;

    private final Process process;
    private final Path errorLog;
    private final PrintStream orders;
    private final BufferedReader answers;
    private double cpuSeconds;

    private MemoryLoad(Sandbox box, List<String> prefix) throws IOException {
        ProcessBuilder command = box.command(command().toArray(String[]::new));
        command.command().addAll(0, prefix);
        errorLog = box.directory.resolve("loads.log");
        process = box.start(command.redirectError(ProcessBuilder.Redirect.appendTo(errorLog.toFile())));
        orders = new PrintStream(process.getOutputStream(), true, UTF_8);
        answers = process.inputReader(UTF_8);
        answer("start");
    }

    private static synchronized void build() throws IOException {
        if (!built) {
            Tools.run(
                    "make",
                    "-s",
                    "-C",
                    Sandbox.CHECKOUT.resolve("java/harness/src/main/c").toString());
            built = true;
        }
    }

    /** Builds the program if need be, and returns the words that have it carry out these orders first. */
    public static List<String> command(String... firstOrders) throws IOException {
        build();
        List<String> words = new ArrayList<>(
                List.of(Sandbox.CHECKOUT.resolve("target/memory_load").toString(), BOUND_SECONDS));
        words.addAll(List.of(firstOrders));
        return words;
    }

    /** One that Ullage is not told of. */
    public static MemoryLoad in(Sandbox box, Cgroup cgroup) throws IOException {
        var load = new MemoryLoad(box, List.of());
        cgroup.attach(load.pid());
        return load;
    }

    /** One that {@code ullage run} starts, with these options. */
    public static MemoryLoad run(Sandbox box, String options) throws IOException {
        List<String> prefix = new ArrayList<>(List.of(Sandbox.LAUNCHER, "run", "--wait", "20s"));
        prefix.addAll(List.of(options.split(" ", -1)));
        prefix.add("--");
        return new MemoryLoad(box, prefix);
    }

    /** @param nameAndOptions its name, and then any more options of {@code ullage run} */
    public static MemoryLoad job(Sandbox box, String nameAndOptions) throws IOException {
        return run(box, "--qos reclaimed --name " + nameAndOptions);
    }

    /** Does not wait. A load that has ended takes no notice. */
    public void send(String order) {
        orders.println(order);
    }

    /** Fails if it ends before it has carried out the order. */
    public String ask(String order) throws IOException {
        send(order);
        return answer(order);
    }

    /** Carries out the orders in turn, and fails if it ends first. */
    public MemoryLoad after(String... each) throws IOException {
        for (String order : each) {
            ask(order);
        }
        return this;
    }

    private String answer(String order) throws IOException {
        String line = answers.readLine();
        if (line == null) {
            throw new IOException("a load ended with status %d at '%s'. %s"
                    .formatted(process.onExit().join().exitValue(), order, Files.readString(errorLog)));
        }
        return line;
    }

    public Process process() {
        return process;
    }

    public int pid() {
        return (int) process.pid();
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    /** Once it has ended, what the last call saw. */
    public synchronized double cpuSeconds() {
        ProcessStat.of(pid()).filter(stat -> isAlive()).ifPresent(stat -> cpuSeconds = stat.cpuSeconds());
        return cpuSeconds;
    }

    /** Kills it, and waits for its end. */
    public void kill() {
        process.destroyForcibly().onExit().join();
    }
}
