package io.ullage.core.advisor;

/** Steers a pool's requirement so that one indicator stays at its target. */
final class PoolSizeController {
    /** A gain is CPUs for each factor of e that the indicator is off; a band is the fraction that it may be off. */
    enum Indicator {
        STALL(200, 5, 0.9, 0.05, 0.2),
        WAIT(460, 5, 0.9, 0.05, 0.2),
        USAGE(800, 10, 2, 0.01, 0.06);

        private final double targetPermille;
        private final double gainAbove;
        private final double gainBelow;
        private final double bandAbove;
        private final double bandBelow;

        Indicator(double targetPermille, double gainAbove, double gainBelow, double bandAbove, double bandBelow) {
            this.targetPermille = targetPermille;
            this.gainAbove = gainAbove;
            this.gainBelow = gainBelow;
            this.bandAbove = bandAbove;
            this.bandBelow = bandBelow;
        }

        double step(long permille) {
            double ratio = Math.max(1, permille) / targetPermille;
            if (ratio - 1 >= -bandBelow && ratio - 1 <= bandAbove) {
                return 0;
            }
            return (ratio > 1 ? gainAbove : gainBelow) * Math.log(ratio);
        }
    }

    private final Indicator indicator;
    private int lastCpus;
    private double total;

    PoolSizeController(Indicator indicator) {
        this.indicator = indicator;
    }

    /** The CPUs that this indicator asks for. Steps add up until the requirement has followed them. */
    double next(int cpus, long permille) {
        total = Math.max(-2, Math.min(10, (cpus == lastCpus ? total : 0) + indicator.step(permille)));
        lastCpus = cpus;
        return cpus + total;
    }
}
