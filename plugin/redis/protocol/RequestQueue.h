#pragma once

#include "Argv.h"

#include <list>

#include <KvBridge/detail/State.h>

namespace kv::redis {

/// A time on the Clock, which wraps: compare only differences.
using Tick = quint16;

/// All that is kept of a command beside its encoded bytes.
struct Entry
{
    static constexpr quint8 toLastWord = 255;

    [[nodiscard]] Completion completion() const { return {receiver, index}; }

    /// As assignment, whose wide loads stall the processor if the fields were set a moment ago.
    void copyTo(Entry &other) const
    {
        other.receiver = receiver;
        other.index = index;
        other.size = size;
        other.slot = slot;
        other.since = since;
        other.op = op;
        other.firstKey = firstKey;
        other.lastKey = lastKey;
        other.writes = writes;
        other.isRouted = isRouted;
        other.isInternal = isInternal;
        other.isScript = isScript;
        other.isAsked = isAsked;
        other.isRetried = isRetried;
    }

    Receiver *receiver = nullptr; ///< Null if the reply is of no interest.
    quint32 index = 0;
    quint32 size = 0;
    quint16 slot = 0;
    Tick since = 0; ///< Of its last progress.
    Op op = Op::Execute;
    quint8 firstKey = 1; ///< These words include all its keys.
    quint8 lastKey = 1;
    bool writes : 1 = false;
    bool isRouted : 1 = false;   ///< Otherwise it is meant for one connection.
    bool isInternal : 1 = false; ///< Unordered against later commands, and takes error replies.
    bool isScript : 1 = false;   ///< It can write and then return any error.
    bool isAsked : 1 = false;    ///< Goes, or went, where an ASK said.
    bool isRetried : 1 = false;
};

struct Request
{
    [[nodiscard]] std::vector<QByteArrayView> keys() const
    {
        return decodeWords(bytes, entry.firstKey,
                           entry.lastKey == Entry::toLastWord ? SIZE_MAX : entry.lastKey);
    }

    Entry entry;
    QByteArrayView bytes; ///< Valid until its queue next changes.
};

/// Encoded commands in order, back to back so that many go out in one write. Their bytes stay until
/// they are popped, in case they must be sent again.
class RequestQueue
{
public:
    [[nodiscard]] bool isEmpty() const { return m_count == 0; }
    [[nodiscard]] std::size_t count() const { return m_count; }

    void push(const Entry &entry, const Argv &argv)
    {
        Chunk &chunk = open(entry, argv.encodedBound());
        seal(chunk, argv.encode(chunk.end()));
    }
    void push(const Entry &entry, QByteArrayView encoded)
    {
        Chunk &chunk = open(entry, encoded.size());
        seal(chunk, std::copy_n(encoded.data(), encoded.size(), chunk.end()));
    }
    /// Moves all of `earlier` to the front. Nothing of either may have been sent.
    void prepend(RequestQueue &earlier);

    [[nodiscard]] const Entry &front() const
    {
        return m_chunks.front().entries[m_chunks.front().popped];
    }
    /// An entry some way behind the front, or the front itself: one to prefetch for.
    [[nodiscard]] const Entry &upcoming() const
    {
        const Chunk &chunk = m_chunks.front();
        return chunk.entries[std::min(chunk.popped + 6, chunk.entries.size() - 1)];
    }
    Request pop()
    {
        Chunk &chunk = m_chunks.front();
        const Entry &entry = chunk.entries[chunk.popped++];
        const Request request{entry,
                              {chunk.bytes.get() + chunk.poppedBytes, qsizetype(entry.size)}};
        chunk.poppedBytes += entry.size;
        m_sentAhead = std::max<qint64>(m_sentAhead - entry.size, 0);
        m_bytes -= entry.size;
        --m_count;
        if (chunk.popped == chunk.entries.size())
            retireFront();
        return request;
    }

    /// The next run of bytes to write; empty if there is none. Follow with markSent().
    QByteArrayView unsent();
    void markSent(qsizetype count);
    [[nodiscard]] qint64 unsentBytes() const { return m_bytes - m_sentAhead; }
    [[nodiscard]] bool holdsSentWrite() const;
    /// Bytes sent, counted from the start of the front request.
    [[nodiscard]] qint64 sentAhead() const { return m_sentAhead; }
    [[nodiscard]] bool isFrontSent() const { return !isEmpty() && front().size <= m_sentAhead; }

    void releaseSpare() { m_spare.clear(); }

private:
    struct Chunk
    {
        [[nodiscard]] char *end() const { return bytes.get() + size; }

        std::unique_ptr<char[]> bytes; // NOLINT(modernize-avoid-c-arrays): left uninitialised
        qsizetype capacity = 0;
        qsizetype size = 0;
        qsizetype sentBytes = 0;
        qsizetype poppedBytes = 0;
        std::vector<Entry> entries;
        std::size_t popped = 0;
    };

    Chunk &open(const Entry &entry, qsizetype room)
    {
        if (m_chunks.empty() || m_chunks.back().capacity - m_chunks.back().size < room)
            addChunk(room);
        Chunk &chunk = m_chunks.back();
        Entry &stored = chunk.entries.emplace_back();
        entry.copyTo(stored);
        detail::prefetch(&stored, 256, 256);
        detail::prefetch(chunk.end(), 512, 576);
        return chunk;
    }
    void seal(Chunk &chunk, const char *end)
    {
        const qsizetype size = end - chunk.end();
        chunk.entries.back().size = quint32(size);
        chunk.size += size;
        m_bytes += size;
        ++m_count;
    }
    void addChunk(qsizetype room);
    void retireFront();

    std::list<Chunk> m_chunks;
    std::list<Chunk> m_spare; ///< At most one.
    std::optional<std::list<Chunk>::iterator> m_sending;
    std::size_t m_count = 0;
    qint64 m_bytes = 0;
    qint64 m_sentAhead = 0;
};

} // namespace kv::redis
