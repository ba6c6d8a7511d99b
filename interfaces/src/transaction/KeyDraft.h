#pragma once

#include <KvBridge/Commit.h>

#include <map>

namespace kv::detail {

/// The stored data, as far as a transaction has read it.
class StoredView
{
public:
    /// The answer if it has been read; else null.
    virtual const Reply *peek(const Command &read) = 0;
    /// As peek(), but null also starts the read.
    virtual const Reply *require(const Command &read) = 0;

protected:
    ~StoredView() = default;
};

/// One key as a transaction's buffered writes leave it, laid over whatever is stored.
///
/// It reads the stored key only where the outcome depends on it, since every read can conflict.
/// What a blind write needs in order to succeed becomes a Guard instead. Where a member gives
/// nothing, it has started the reads that it lacks: call it again once they are answered.
class KeyDraft
{
public:
    KeyDraft(QByteArray key, StoredView &stored) : m_key(std::move(key)), m_stored(stored) {}

    std::optional<Status> write(const Command &command);
    std::optional<Result<Reply>> read(const Command &command);

    /// The time to live after `writes`, which were all accepted by a draft of this key.
    static std::optional<Reply> timeToLiveAfter(const std::vector<const Command *> &writes,
                                                const QByteArray &key, StoredView &stored);

    /// `typeIsRead`: a condition already fails unless the key has this type or is missing.
    void appendGuards(std::vector<Guard> &guards, const std::function<bool(KeyType)> &typeIsRead);

private:
    /// A field or member; a string is one cell with an empty name.
    struct Cell
    {
        Reply value;                 ///< Null if absent. A set's member holds an empty string.
        std::optional<qint64> delta; ///< Instead of `value`: the stored integer plus this.
        std::vector<double> addends; ///< Instead of `value`: the stored score plus each of these.

        [[nodiscard]] bool isRelative() const { return delta || !addends.empty(); }
        [[nodiscard]] bool isPresent() const { return isRelative() || !value.isNull(); }
    };
    struct IntegerRange
    {
        qint64 lowest = std::numeric_limits<qint64>::min();
        qint64 highest = std::numeric_limits<qint64>::max();
    };

    [[nodiscard]] bool showsStoredOnly() const { return m_type == KeyType::None && !m_replaced; }
    void replace(KeyType type);
    void setCell(QByteArrayView name, Reply value);
    std::optional<Status> becomeType(KeyType type);
    std::optional<Status> increment(const Command &command);
    std::optional<Status> incrementScore(const Command &command);
    std::optional<Status> removeByScore(const Command &command);

    [[nodiscard]] Command pointRead(QByteArrayView name) const;
    bool settleRemovedRanges();
    std::optional<Result<Reply>> cellValue(QByteArrayView name);
    std::optional<Result<Reply>> readOfOwnType(const Command &command);
    std::optional<Result<Reply>> wholeCollection(const Command &command);
    std::optional<qint64> size();
    std::optional<KeyType> currentType();

    QByteArray m_key;
    StoredView &m_stored;
    KeyType m_type = KeyType::None; ///< Of the cells.
    bool m_replaced = false;        ///< Nothing stored shows through.
    std::map<QByteArray, Cell, std::less<>> m_cells;
    qint64 m_presentCells = 0;
    std::vector<std::pair<ScoreBound, ScoreBound>> m_removedRanges;

    KeyType m_requiredType = KeyType::None;
    std::map<QByteArray, IntegerRange> m_requiredIntegers;
};

} // namespace kv::detail
