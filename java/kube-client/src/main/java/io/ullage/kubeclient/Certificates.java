package io.ullage.kubeclient;

import static java.util.Objects.requireNonNull;

import io.fabric8.kubernetes.client.internal.CertUtils;
import io.ullage.core.failure.Failure;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import org.eclipse.jetty.util.ssl.SslContextFactory;

/** A server's TLS, from PEM files. */
final class Certificates {
    /** The key store never leaves this process. */
    private static final String PASSWORD = "unused";

    private Certificates() {}

    /** Only the given authority is trusted for clients, and none of the JDK's. */
    static SslContextFactory.Server forServer(JsonServer.Options options) {
        Path key = requireNonNull(options.key());
        var tls = new SslContextFactory.Server();
        try (InputStream certificate = Files.newInputStream(requireNonNull(options.certificate()));
                InputStream secret = Files.newInputStream(key)) {
            String algorithm = CertificateFactory.getInstance("X.509")
                    .generateCertificate(new ByteArrayInputStream(Files.readAllBytes(options.certificate())))
                    .getPublicKey()
                    .getAlgorithm();
            tls.setKeyStore(
                    CertUtils.createKeyStore(certificate, secret, algorithm, PASSWORD.toCharArray(), null, null));
            tls.setKeyManagerPassword(PASSWORD);
            if (options.clientCa() != null) {
                KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
                trusted.load(null, null);
                for (var authority : CertificateFactory.getInstance("X.509")
                        .generateCertificates(new ByteArrayInputStream(Files.readAllBytes(options.clientCa())))) {
                    trusted.setCertificateEntry("ca-" + trusted.size(), authority);
                }
                tls.setTrustStore(trusted);
                tls.setNeedClientAuth(true);
            }
            return tls;
        } catch (IOException | GeneralSecurityException e) {
            throw new Failure(
                    Failure.Kind.BAD_INPUT,
                    "cannot use the TLS files (" + Failure.describe(e)
                            + "); give certificates and an unencrypted key in PEM",
                    e);
        }
    }
}
