package io.ullage.cli;

import io.ullage.agent.transport.Version;
import io.ullage.cli.doctor.Doctor;
import io.ullage.cli.doctor.Finding;
import io.ullage.cli.output.Table;
import java.util.List;
import picocli.CommandLine.Command;

@Command(
        description =
                "Say which kernel features work here, what each missing one costs, and how to get it. Changes nothing.")
final class DoctorCommand extends Subcommand {
    record View(String version, String commit, String backend, List<Finding> findings) {}

    @Override
    public Integer call() {
        var doctor = new Doctor(globals().settings(), globals().stateDir());
        var view = new View(Version.NUMBER, Version.COMMIT, doctor.backend().label(), doctor.findings());
        print(view, () -> text(view));
        return 0;
    }

    private static String text(View view) {
        var table = new Table("FEATURE", "STATUS", "EFFECT");
        for (Finding finding : view.findings()) {
            table.row(finding.feature(), finding.status().label(), finding.effect());
            if (finding.fix() != null) {
                table.row(" ", " ", "Fix: " + finding.fix());
            }
        }
        return "Version: " + Version.describe() + "\nBack end: " + view.backend() + "\n\n" + table;
    }
}
