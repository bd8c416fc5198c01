package io.ullage.harness;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Holds the table of modules in docs/architecture.md. */
class ArchitectureTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.ullage");

    @Test
    void modulesUseOnlyWhatTheyMay() {
        var modules = layeredArchitecture().consideringOnlyDependenciesInLayers();
        for (String module : List.of(
                "ffi",
                "core",
                "formats",
                "linux",
                "api",
                "agent",
                "kubeclient",
                "kubernetes",
                "katalyst",
                "scheduler",
                "cli")) {
            modules = modules.layer(module).definedBy("io.ullage." + module + "..");
        }
        modules.whereLayer("ffi")
                .mayNotAccessAnyLayer()
                .whereLayer("api")
                .mayNotAccessAnyLayer()
                .whereLayer("core")
                .mayOnlyAccessLayers("ffi")
                .whereLayer("formats")
                .mayOnlyAccessLayers("core")
                .whereLayer("linux")
                .mayOnlyAccessLayers("core", "ffi")
                .whereLayer("agent")
                .mayOnlyAccessLayers("ffi", "core", "formats", "linux", "api")
                .whereLayer("kubeclient")
                .mayOnlyAccessLayers("core")
                .whereLayer("scheduler")
                .mayOnlyAccessLayers("core", "formats", "kubeclient")
                .whereLayer("kubernetes")
                .mayOnlyAccessLayers("core", "formats", "linux", "api", "agent", "kubeclient")
                .whereLayer("katalyst")
                .mayOnlyAccessLayers("core", "formats", "linux", "api", "agent")
                .check(PRODUCT);
    }

    @Test
    void noPackagesDependOnEachOther() {
        slices().matching("io.ullage.(**)").should().beFreeOfCycles().check(PRODUCT);
    }

    @Test
    void policiesHaveNoIoClockOrThreads() {
        noClasses()
                .that()
                .resideInAPackage("io.ullage.core..")
                .should()
                .dependOnClassesThat()
                .haveNameMatching(
                        "java\\.lang\\.(System|Thread|Process.*)|java\\.nio\\.file\\.(Files|Path)|java\\.io\\.(File|.*Stream).*|java\\.(net|nio\\.channels)\\..*|java\\.time\\.Clock|java\\.util\\.concurrent\\.Executor.*|.*\\.LibC")
                .orShould()
                .callMethod(Instant.class, "now")
                .check(PRODUCT);
    }

    @Test
    void theAgentDoesNotPayForJnr() {
        noClasses()
                .that()
                .resideOutsideOfPackage("io.ullage.cli.doctor")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("jnr..")
                .check(PRODUCT);
    }

    @Test
    void theAgentStartsNoProcessButTheNetworksToolsAndItsUndoScript() {
        noClasses()
                .that()
                .resideOutsideOfPackages(
                        "io.ullage.cli..", "io.ullage.harness..", "io.ullage.linux.network", "io.ullage.linux.undo")
                .should()
                .dependOnClassesThat()
                .haveNameMatching("java\\.lang\\.Process(Builder)?")
                .check(PRODUCT);
    }
}
