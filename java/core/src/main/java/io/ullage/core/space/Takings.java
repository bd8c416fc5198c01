package io.ullage.core.space;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Works out how much of a filesystem each job has taken, from one look at the jobs after another. The kernel does not
 * say, and the growth of a job's open files misses those that it opens and closes between two looks.
 */
final class Takings {
    /** So many files, or so many looks at which its writes match the fall, are no chance. */
    private static final int ENOUGH = 3;

    private static final class Account {
        Writes last;
        long seen;
        long inferred;
        int matches;
        final Set<Writes.FileId> opened = new HashSet<>();

        Account(Writes first) {
            last = first;
        }

        boolean makesFiles() {
            return opened.size() >= ENOUGH;
        }

        long taken() {
            return seen + (makesFiles() || matches >= ENOUGH ? inferred : 0);
        }
    }

    /** @param unseen what it has written beyond the growth of its open files */
    private record Step(Account account, long growth, long unseen, long newBytes, boolean openedNew) {}

    private final Gauge gauge;
    private final Map<String, Account> accounts = new HashMap<>();

    Takings(Gauge gauge) {
        this.gauge = gauge;
    }

    /**
     * Returns the totals of the jobs that have taken some of this fall, by uid.
     *
     * @param fall how much less is free than at the last look
     */
    Map<String, Long> add(Map<String, Writes> jobs, long fall) {
        accounts.keySet().retainAll(jobs.keySet());
        Map<String, Step> steps = new HashMap<>();
        jobs.forEach((uid, now) ->
                steps.put(uid, step(accounts.computeIfAbsent(uid, unused -> new Account(now)), now)));
        long rest = Math.max(
                0, fall - steps.values().stream().mapToLong(Step::growth).sum());
        // A job that writes far more than the fall is writing elsewhere. The others count if together they explain it.
        Predicate<Step> fits =
                step -> gauge.unit() == Gauge.Unit.BYTES && step.unseen() <= 2 * rest && step.unseen() > rest / 16;
        boolean explained =
                2 * steps.values().stream().filter(fits).mapToLong(Step::unseen).sum() >= rest;
        Map<String, Long> totals = new HashMap<>();
        steps.forEach((uid, step) -> {
            Account account = step.account();
            long before = account.taken();
            boolean matches = explained && fits.test(step);
            account.seen += Math.min(fall, step.growth());
            account.matches = matches ? account.matches + 1 : Math.max(0, account.matches - 1);
            if (matches || step.openedNew()) {
                account.inferred += gauge.unit() == Gauge.Unit.INODES
                        ? rest
                        : Math.min(rest, Math.max(step.unseen(), step.newBytes()));
            }
            if (account.taken() > before) {
                totals.put(uid, account.taken());
            }
        });
        return totals;
    }

    private Step step(Account account, Writes now) {
        long here = 0;
        long anywhere = 0;
        long newBytes = 0;
        boolean openedNew = false;
        for (Map.Entry<Writes.FileId, Long> file : now.open().entrySet()) {
            Long before = account.last.open().get(file.getKey());
            boolean isHere = file.getKey().device() == gauge.device();
            if (before != null) {
                long growth = Math.max(0, file.getValue() - before);
                here += isHere ? growth : 0;
                anywhere += growth;
            } else if (isHere && (account.makesFiles() || account.opened.add(file.getKey()))) {
                openedNew = true;
                newBytes += file.getValue();
            }
        }
        long written = gauge.inMemory()
                ? now.writtenBytes() - account.last.writtenBytes()
                : now.storedBytes() - account.last.storedBytes();
        account.last = now;
        return new Step(
                account,
                gauge.unit() == Gauge.Unit.BYTES ? here : 0,
                Math.max(0, written - anywhere),
                newBytes,
                openedNew);
    }
}
