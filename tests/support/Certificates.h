#pragma once

#include <KvBridge/Options.h>

#include <QtCore/QTemporaryDir>

namespace test {

/// A fresh authority, ca.pem, and a certificate from it for "localhost", for servers and clients.
class Certificates
{
public:
    Certificates();

    [[nodiscard]] QString path(const QString &name) const { return m_folder.filePath(name); }
    /// Lines for redis.conf, without the port.
    [[nodiscard]] QStringList serverSettings() const;
    [[nodiscard]] kv::Options clientOptions() const;

private:
    QTemporaryDir m_folder;
};

} // namespace test
