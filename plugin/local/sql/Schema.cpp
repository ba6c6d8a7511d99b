#include "Schema.h"

#include <QtCore/QFileInfo>

namespace kv::local {

using namespace Qt::StringLiterals;

namespace {

constexpr qint64 applicationId = 0x4b764272; // "KvBr"
constexpr qint64 formatVersion = 1;
constexpr qint64 smallestPage = 512;

// Described in docs/file-format.md. A change needs a new version and a migration.
constexpr const char *tables = R"(
    CREATE TABLE keys(
        key BLOB PRIMARY KEY,
    type INTEGER NOT NULL,
    expires INTEGER,
    size INTEGER NOT NULL,
    id INTEGER,
    value BLOB) WITHOUT ROWID;
CREATE INDEX keys_by_expiry ON keys(expires) WHERE expires IS NOT NULL;
    CREATE TABLE members(
        owner INTEGER NOT NULL,
        member BLOB NOT NULL,
        score REAL,
        value BLOB,
        UNIQUE(owner, member));
    CREATE INDEX members_by_score ON members(owner, score, member) WHERE score IS NOT NULL;
    CREATE TABLE changes(
        id INTEGER PRIMARY KEY,
        keys BLOB);
)";

StorageFailure foreignFile()
{
    return {SQLITE_NOTADB, u"the file belongs to another program; it is not a KvBridge store"_s};
}

// False for a database that is still empty.
bool holdsStore(Database &database)
{
    Query header = database.query("SELECT application_id, user_version,"
                                  " (SELECT count(*) FROM sqlite_master)"
                                  " FROM pragma_application_id, pragma_user_version");
    header.next();
    if (header.integer(0) == 0 && header.integer(1) == 0 && header.integer(2) == 0)
        return false;
    if (header.integer(0) != applicationId)
        throw foreignFile();
    if (header.integer(1) != formatVersion) {
        throw StorageFailure{
            SQLITE_NOTADB,
            u"the file has format version %1, and this KvBridge reads version %2; it needs a newer "
            "KvBridge"_s.arg(header.integer(1))
                .arg(formatVersion)};
    }
    return true;
}

void checkpointOnClose(Database &database, bool enabled)
{
    sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, enabled ? 0 : 1,
                      nullptr);
}

} // namespace

Database openStore(const QString &path)
{
    // SQLite takes a file of one byte for an empty one, and would overwrite it.
    if (const QFileInfo file(path); file.isFile() && file.size() > 0 && file.size() < smallestPage)
        throw foreignFile();

    Database database(path);
    // Short, because the Worker retries, and minds each call's deadline in between.
    sqlite3_busy_timeout(database.handle(), 3);
    checkpointOnClose(database, false);
    const bool exists = holdsStore(database);
    checkpointOnClose(database, true);

    if (sqlite3_db_readonly(database.handle(), "main") == 0)
        database.script("PRAGMA journal_mode = WAL");
    database.script("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;"
                    "PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 4096;"
                    "PRAGMA journal_size_limit = 33554432");
    if (!exists) {
        database.script("BEGIN IMMEDIATE");
        if (!holdsStore(database)) {
            database.script(tables);
            database.script(qPrintable(
                u"PRAGMA application_id = %1; PRAGMA user_version = %2"_s.arg(applicationId)
                    .arg(formatVersion)));
        }
        database.script("COMMIT");
    }
    return database;
}

} // namespace kv::local
