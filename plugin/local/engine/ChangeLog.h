#pragma once

#include "sql/Database.h"

#include <QtCore/QByteArrayList>

namespace kv::local {

struct Changes
{
    QByteArrayList keys;
    bool missedSome = false;
};

/// The keys that recent commits touched, kept in the file for other connections to follow.
class ChangeLog
{
public:
    explicit ChangeLog(Database &database) : m_database(database) {}

    void note(QByteArrayView key);
    void discardNotes();
    /// Appends the notes as one row of the open transaction.
    void appendNotes();

    /// What was committed since the last call. The first call only finds its place.
    Changes follow();
    void stopFollowing() { m_position.reset(); }

private:
    qint64 end();

    Database &m_database;
    QByteArray m_notes;
    qsizetype m_lastNote = 0;
    bool m_overflowed = false;
    std::optional<qint64> m_position;
};

} // namespace kv::local
