#include "Certificates.h"

#include <QtCore/QProcess>

namespace test {

Certificates::Certificates()
{
    const QString make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 ";
    for (const char *details :
         {"-subj /CN=Authority -keyout ca.key -out ca.pem",
          "-subj /CN=Node -keyout node.key -out node.pem -CA ca.pem -CAkey ca.key "
          "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"}) {
        QProcess openssl;
        openssl.setWorkingDirectory(m_folder.path());
        openssl.start("openssl", QProcess::splitCommand(make + details));
        if (!openssl.waitForFinished() || openssl.exitCode() != 0)
            qFatal("openssl failed: %s", openssl.readAllStandardError().constData());
    }
}

QStringList Certificates::serverSettings() const
{
    return {"tls-ca-cert-file " + path("ca.pem"), "tls-cert-file " + path("node.pem"),
            "tls-key-file " + path("node.key")};
}

kv::Options Certificates::clientOptions() const
{
    kv::Options options;
    options.tls.caFile = path("ca.pem");
    options.tls.certificateFile = path("node.pem");
    options.tls.keyFile = path("node.key");
    return options;
}

} // namespace test
