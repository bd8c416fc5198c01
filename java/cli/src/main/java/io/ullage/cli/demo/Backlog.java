package io.ullage.cli.demo;

import io.ullage.cli.demo.load.SortJob;
import io.ullage.linux.kernel.KernelFiles;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The jobs that wait beside a day, the same for each arm, and more than two CPUs can finish. */
record Backlog(List<Job> jobs) {
    /** On a fast CPU, about half a second and three seconds. */
    private static final int FEWEST_BLOCKS = 40;

    private static final int MOST_BLOCKS = 280;
    private static final int JOBS_A_SECOND = 3;

    static final Job LARGEST = new Job(0, 210, MOST_BLOCKS);

    record Job(int number, int tableMib, int blocks) {
        List<String> command(Path lib, Path notes) {
            return Stream.concat(
                            LoadProcess.javaCommand(SortJob.class, lib + "/*", "-Xmx8m").stream(),
                            Stream.of(notes, number, tableMib, blocks).map(String::valueOf))
                    .toList();
        }
    }

    /** What became of the attempts. One that still ran at the day's end counts as neither finished nor lost. */
    record Outcome(
            int finishedJobs,
            double finishedCpuSeconds,
            int jobsKilled,
            double lostCpuSeconds,
            double unfinishedCpuSeconds) {
        static final Outcome NONE = new Outcome(0, 0, 0, 0, 0);

        Outcome plus(Outcome other) {
            return new Outcome(
                    finishedJobs + other.finishedJobs,
                    finishedCpuSeconds + other.finishedCpuSeconds,
                    jobsKilled + other.jobsKilled,
                    lostCpuSeconds + other.lostCpuSeconds,
                    unfinishedCpuSeconds + other.unfinishedCpuSeconds);
        }
    }

    /** The last note of an attempt, and whether that was running. */
    record Attempt(int number, String note, boolean running) {}

    static Backlog of(int leastMib, int mostMib, Duration day) {
        var random = new SplittableRandom(1);
        return new Backlog(IntStream.range(0, 8 + JOBS_A_SECOND * (int) day.toSeconds())
                .mapToObj(number -> new Job(
                        number, random.nextInt(leastMib, mostMib + 1), random.nextInt(FEWEST_BLOCKS, MOST_BLOCKS + 1)))
                .toList());
    }

    static List<Attempt> readAttempts(Path notes) {
        return KernelFiles.list(notes).stream()
                .map(name -> {
                    String[] numberAndPid = name.split("\\.", -1);
                    boolean running =
                            ProcessHandle.of(Long.parseLong(numberAndPid[1])).isPresent();
                    String text = KernelFiles.read(notes.resolve(name)).orElse("");
                    return new Attempt(
                            Integer.parseInt(numberAndPid[0]), text.substring(text.lastIndexOf('\n') + 1), running);
                })
                .toList();
    }

    /** A job counts once, and only with the right output. */
    Outcome judge(List<Attempt> attempts) {
        Set<Integer> finished = new HashSet<>();
        Outcome all = Outcome.NONE;
        for (Attempt attempt : attempts) {
            String[] words = attempt.note().split(" ", -1);
            double seconds = Long.parseLong("0" + words[0]) / 1000.0;
            boolean isRight = words.length == 2
                    && words[1].equals(Long.toString(
                            SortJob.checksumOf(jobs.get(attempt.number()).tableMib())));
            all = all.plus(
                    isRight && finished.add(attempt.number())
                            ? new Outcome(1, seconds, 0, 0, 0)
                            : attempt.running() ? new Outcome(0, 0, 0, 0, seconds) : new Outcome(0, 0, 1, seconds, 0));
        }
        return all;
    }
}
