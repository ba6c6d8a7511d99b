#include "ChangeLog.h"

#include <QtCore/QtEndian>

#include <array>
#include <bit>

namespace kv::local {

namespace {

// A row's id is the previous row's plus its weight, so ids measure bytes and reveal gaps.
constexpr qint64 rowWeight = 32;
constexpr qint64 keptWeight = 4 << 20;
constexpr qint64 pruneEvery = 256 << 10;
constexpr qsizetype largestRow = 1 << 20;
constexpr qsizetype lengthSize = sizeof(quint32);

} // namespace

void ChangeLog::note(QByteArrayView key)
{
    if (!m_notes.isEmpty() && QByteArrayView(m_notes).sliced(m_lastNote) == key)
        return;
    m_overflowed = m_overflowed || m_notes.size() + key.size() > largestRow;
    if (m_overflowed)
        return;
    m_notes.append(
        std::bit_cast<std::array<char, lengthSize>>(qToBigEndian(quint32(key.size()))).data(),
        lengthSize);
    m_lastNote = m_notes.size();
    m_notes.append(key);
}

void ChangeLog::discardNotes()
{
    m_notes.clear();
    m_overflowed = false;
}

qint64 ChangeLog::end()
{
    Query last = m_database.query("SELECT max(id) FROM changes");
    last.next();
    return last.integer(0);
}

void ChangeLog::appendNotes()
{
    if (m_notes.isEmpty() && !m_overflowed)
        return;
    const auto keys = m_overflowed ? std::nullopt : std::optional<QByteArrayView>(m_notes);
    const qint64 previous = end();
    const qint64 id = previous + rowWeight + (keys ? keys->size() : 0);
    m_database.run("INSERT INTO changes(id, keys) VALUES(?, ?)", id, keys);
    if (id / pruneEvery != previous / pruneEvery)
        m_database.run("DELETE FROM changes WHERE id < ?", id - keptWeight);
    discardNotes();
}

Changes ChangeLog::follow()
{
    if (!m_position) {
        m_position = end();
        return {{}, true};
    }
    Changes changes;
    qint64 position = *m_position;
    Query row = m_database.query("SELECT id, keys FROM changes WHERE id > ? ORDER BY id", position);
    while (row.next()) {
        const bool isListed = !row.isNull(1);
        QByteArrayView keys = row.bytes(1);
        changes.missedSome |= !isListed || row.integer(0) != position + rowWeight + keys.size();
        position = row.integer(0);
        while (keys.size() >= lengthSize) {
            const qsizetype size =
                std::min<qsizetype>(qFromBigEndian<quint32>(keys.data()), keys.size() - lengthSize);
            changes.keys.append(keys.sliced(lengthSize, size).toByteArray());
            keys = keys.sliced(lengthSize + size);
        }
    }
    m_position = position;
    return changes;
}

} // namespace kv::local
