#pragma once

#include <QtCore/QString>

#include <sqlite3.h>

namespace test {

/// A connection that goes behind the product's back.
class SqliteFile
{
public:
    explicit SqliteFile(const QString &path) { sqlite3_open(qUtf8Printable(path), &m_connection); }
    Q_DISABLE_COPY_MOVE(SqliteFile)
    ~SqliteFile() { sqlite3_close(m_connection); }

    /// The first value that `sql` gives, or its error.
    [[nodiscard]] QByteArray ask(const char *sql) const
    {
        sqlite3_busy_timeout(m_connection, 10'000);
        sqlite3_stmt *statement = nullptr;
        sqlite3_prepare_v2(m_connection, sql, -1, &statement, nullptr);
        const int code = sqlite3_step(statement);
        QByteArray answer = code == SQLITE_DONE ? "" : sqlite3_errmsg(m_connection);
        if (code == SQLITE_ROW)
            answer = reinterpret_cast<const char *>(sqlite3_column_text(statement, 0));
        sqlite3_finalize(statement);
        return answer;
    }

private:
    sqlite3 *m_connection = nullptr;
};

} // namespace test
