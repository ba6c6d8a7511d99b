#pragma once

#include "KeyTable.h"
#include "Ranks.h"

#include <KvBridge/Commit.h>

namespace kv::local {

/// Gives commands Redis's meaning on one SQLite connection.
///
/// A command that returns an Error has changed nothing, since each checks before it writes. A
/// StorageFailure spoils the whole transaction.
class Engine
{
public:
    explicit Engine(const QString &path);

    void begin(bool writes);
    void commit();
    void rollback();

    Result<Reply> run(const Command &command);
    Result<Reply> run(const Commit &commit);

    KeyTable &keys() { return m_keys; }
    ChangeLog &log() { return m_log; }
    void releaseMemory()
    {
        m_ranks.forget();
        sqlite3_db_release_memory(m_database.handle());
    }

private:
    Result<Reply> runOnString(const Command &command);
    Result<Reply> runOnAnyType(const Command &command);
    [[nodiscard]] std::optional<qint64> expiryOf(const Command &command) const;

    Database m_database;
    ChangeLog m_log{m_database};
    KeyTable m_keys{m_database, m_log};
    Ranks m_ranks{m_database};
};

} // namespace kv::local
