package io.ullage.cli;

import io.ullage.agent.transport.Version;
import io.ullage.cli.doctor.Doctor;
import io.ullage.cli.output.Table;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;

@Command(
        description =
                "Say which kernel features work here, what each missing one costs, and how to get it. Changes nothing.")
final class DoctorCommand implements Callable<Integer> {
    record View(String version, String commit, String backend, List<FindingView> findings) {}

    record FindingView(
            String feature,
            String status,
            String effect,
            @Nullable String fix) {}

    private final GlobalOptions globals;

    DoctorCommand(GlobalOptions globals) {
        this.globals = globals;
    }

    @Override
    public Integer call() {
        var doctor = new Doctor(globals.settings(), globals.stateDir());
        List<FindingView> findings = doctor.findings().stream()
                .map(found -> new FindingView(
                        found.feature(), found.status().name().toLowerCase(Locale.ROOT), found.effect(), found.fix()))
                .toList();
        globals.output.print(
                new View(Version.NUMBER, Version.COMMIT, doctor.backend().label(), findings), () -> {
                    var table = new Table("FEATURE", "STATUS", "EFFECT");
                    for (FindingView finding : findings) {
                        table.row(finding.feature(), finding.status(), finding.effect());
                        if (finding.fix() != null) {
                            table.row(" ", " ", "Fix: " + finding.fix());
                        }
                    }
                    return "Version: " + Version.describe() + "\nBack end: "
                            + doctor.backend().label() + "\n\n" + table;
                });
        return 0;
    }
}
