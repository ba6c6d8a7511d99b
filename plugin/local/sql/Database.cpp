#include "Database.h"

namespace kv::local {

using namespace Qt::StringLiterals;

namespace {

void check(sqlite3 *connection, int code)
{
    if (code == SQLITE_OK)
        return;
    StorageFailure failure{code, QString::fromUtf8(sqlite3_errmsg(connection))};
    if (failure.is(SQLITE_CORRUPT))
        failure.cause = u"the file is damaged: "_s + failure.cause;
    else if (failure.is(SQLITE_NOTADB))
        failure.cause = u"the file is damaged, or is not a KvBridge store: "_s + failure.cause;
    else if (failure.is(SQLITE_READONLY))
        failure.cause = u"the file or its folder is read-only"_s;
    else if (code == SQLITE_IOERR_WRITE)
        failure.cause =
            u"the file cannot be written: the disk has failed, or a quota or size limit is reached"_s;
    else if ((failure.is(SQLITE_IOERR) || failure.is(SQLITE_CANTOPEN))
             && sqlite3_system_errno(connection) != 0)
        failure.cause += u": "_s + qt_error_string(sqlite3_system_errno(connection));
    throw failure; // NOLINT(misc-throw-by-value-catch-by-reference)
}

} // namespace

void Query::bind(int index, qint64 number)
{
    sqlite3_bind_int64(m_statement, index, number);
}

void Query::bind(int index, double number)
{
    sqlite3_bind_double(m_statement, index, number);
}

void Query::bind(int index, QByteArrayView bytes)
{
    // A null pointer would bind NULL instead of an empty blob.
    const char *data = bytes.isEmpty() ? "" : bytes.data();
    check(sqlite3_db_handle(m_statement),
          sqlite3_bind_blob64(m_statement, index, data, quint64(bytes.size()), SQLITE_STATIC));
}

bool Query::next()
{
    const int code = sqlite3_step(m_statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        check(sqlite3_db_handle(m_statement), code);
    return code == SQLITE_ROW;
}

QByteArrayView Query::bytes(int column) const
{
    const auto *data = static_cast<const char *>(sqlite3_column_blob(m_statement, column));
    return {data ? data : "", sqlite3_column_bytes(m_statement, column)};
}

Database::Database(const QString &path)
{
    sqlite3 *connection = nullptr;
    const int code = sqlite3_open_v2(
        path.isEmpty() ? ":memory:" : path.toUtf8().constData(), &connection,
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE,
        nullptr);
    m_connection.reset(connection);
    check(connection, code);
}

sqlite3_stmt *Database::prepared(const char *sql)
{
    auto &statement = m_statements[sql];
    if (!statement) {
        sqlite3_stmt *made = nullptr;
        check(handle(),
              sqlite3_prepare_v3(handle(), sql, -1, SQLITE_PREPARE_PERSISTENT, &made, nullptr));
        statement.reset(made);
    }
    return statement.get();
}

void Database::script(const char *sql)
{
    check(handle(), sqlite3_exec(handle(), sql, nullptr, nullptr, nullptr));
}

void Database::rollbackIfOpen()
{
    if (sqlite3_get_autocommit(handle()) == 0)
        sqlite3_exec(handle(), "ROLLBACK", nullptr, nullptr, nullptr);
}

} // namespace kv::local
