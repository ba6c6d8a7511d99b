#pragma once

#include <KvBridge/Error.h>
#include <KvBridge/Reply.h>
#include <KvBridge/Types.h>

#include <array>
#include <span>
#include <vector>

namespace kv {

/// The operations, each with the Command members that it uses besides `key`, and its Reply.
/// A flag is the Integer 0 or 1. New operations are only ever appended.
enum class Op : quint8 {
    Get,         ///< → String or Null
    GetIfString, ///< As Get, but a key of another type gives Null.
    Put,         ///< value, number: milliseconds to live, or 0 → anything
    PutIfAbsent, ///< As Put → flag
    Increment,   ///< number → Integer

    Contains,   ///< → flag
    Type,       ///< → String: see typeName()
    TimeToLive, ///< → Integer: milliseconds, -1 for no expiry, -2 for missing
    ExpiryTime, ///< As TimeToLive, but milliseconds since 1970.
    Remove,     ///< → flag
    Expire,     ///< number: milliseconds, above 0 → flag
    Persist,    ///< → flag
    Rename,     ///< value: the key to replace. Only in a Commit, and `key` exists → anything

    HashGet,       ///< member → String or Null
    HashGetMany,   ///< list, not empty → Array of String or Null
    HashGetAll,    ///< → fields and values, alternating
    HashSize,      ///< → Integer
    HashScan,      ///< value: a cursor, at first empty; number: members wanted, or 0
                   ///< → [next cursor or empty, HashGetAll's]
    HashPut,       ///< member, value → anything
    HashPutMany,   ///< list: fields and values, alternating, not empty → anything
    HashRemove,    ///< member → flag
    HashIncrement, ///< member, number → Integer

    SetContains, ///< member → flag
    SetMembers,  ///< → Array of String
    SetSize,     ///< → Integer
    SetScan,     ///< As HashScan, with SetMembers' items.
    SetAdd,      ///< member → flag
    SetRemove,   ///< member → flag

    SortedScore,         ///< member → Double or Null
    SortedRange,         ///< number and limit: first and last rank, order → members and Doubles
    SortedRangeByScore,  ///< min, max, order, number: offset, limit: count or -1 → as above
    SortedSize,          ///< → Integer
    SortedScan,          ///< As HashScan, with SortedRange's items.
    SortedAdd,           ///< member, score → flag: the member is new
    SortedRemove,        ///< member → flag
    SortedIncrement,     ///< member, score → Double
    SortedRemoveByScore, ///< min, max → Integer

    Execute,            ///< list: a Redis command; no key → its reply
    ExecuteOnPrimaries, ///< As Execute → Map of address and reply
};

struct OpTraits
{
    KeyType type; ///< What the key must hold if it exists; None where any type will do.
    bool writes;
    bool mayDelete; ///< The key can be gone afterwards.
};

namespace detail {

constexpr OpTraits describe(Op op)
{
    using enum KeyType;
    switch (op) {
    case Op::Get: return {String, false, false};
    case Op::Increment: return {String, true, false};
    case Op::GetIfString:
    case Op::Contains:
    case Op::Type:
    case Op::TimeToLive:
    case Op::ExpiryTime: return {None, false, false};
    case Op::Put:
    case Op::PutIfAbsent:
    case Op::Expire:
    case Op::Persist: return {None, true, false};
    case Op::HashGet:
    case Op::HashGetMany:
    case Op::HashGetAll:
    case Op::HashSize:
    case Op::HashScan: return {Hash, false, false};
    case Op::HashPut:
    case Op::HashPutMany:
    case Op::HashIncrement: return {Hash, true, false};
    case Op::HashRemove: return {Hash, true, true};
    case Op::SetContains:
    case Op::SetMembers:
    case Op::SetSize:
    case Op::SetScan: return {Set, false, false};
    case Op::SetAdd: return {Set, true, false};
    case Op::SetRemove: return {Set, true, true};
    case Op::SortedScore:
    case Op::SortedRange:
    case Op::SortedRangeByScore:
    case Op::SortedSize:
    case Op::SortedScan: return {SortedSet, false, false};
    case Op::SortedAdd:
    case Op::SortedIncrement: return {SortedSet, true, false};
    case Op::SortedRemove:
    case Op::SortedRemoveByScore: return {SortedSet, true, true};
    case Op::Remove:
    case Op::Rename:
    case Op::Execute:
    case Op::ExecuteOnPrimaries: break;
    }
    return {None, true, true};
}

inline constexpr auto traitsTable = [] {
    std::array<OpTraits, 256> table{};
    for (std::size_t op = 0; op < table.size(); ++op)
        table[op] = describe(Op(op));
    return table;
}();

} // namespace detail

constexpr const OpTraits &traitsOf(Op op)
{
    return detail::traitsTable[std::size_t(op)];
}

/// One operation with its arguments, which the Store has checked and prefixed. It borrows its
/// bytes: encode it, or make a StoredCommand, before returning.
struct KV_EXPORT Command
{
    Op op = Op::Get;
    Order order = Order::Ascending;
    QByteArrayView key{};
    QByteArrayView member{};
    QByteArrayView value{};
    std::span<const QByteArrayView> list{};
    qint64 number = 0;
    qint64 limit = 0;
    double score = 0;
    ScoreBound min{};
    ScoreBound max{};

    [[nodiscard]] qint64 payloadSize() const
    {
        qint64 size = key.size() + member.size() + value.size();
        for (const QByteArrayView item : list)
            size += item.size() + qint64(sizeof item);
        return size;
    }

    /// Appends bytes that two reads of one key share only if they ask the same.
    void identify(std::string &identity) const;
};

/// A Command that owns its bytes.
class KV_EXPORT StoredCommand : public Command
{
public:
    explicit StoredCommand(const Command &command);
    StoredCommand(const StoredCommand &other) : StoredCommand(static_cast<const Command &>(other))
    {}
    StoredCommand &operator=(const StoredCommand &other) { return *this = StoredCommand(other); }
    StoredCommand(StoredCommand &&) = default;
    StoredCommand &operator=(StoredCommand &&) = default;
    ~StoredCommand() = default;

private:
    QByteArray m_bytes;
    std::vector<QByteArrayView> m_list;
};

/// "none", "string", "hash", "set" or "zset". Any other name is KeyType::Other.
KV_EXPORT QByteArrayView typeName(KeyType type);
KV_EXPORT KeyType typeNamed(QByteArrayView name);

/// The error for an operation on a key of another type.
KV_EXPORT Error wrongTypeError(QByteArrayView key);

/// Takes the answers to commands, told apart by an index of its own choosing.
class Receiver
{
public:
    virtual void receive(quint32 index, Reply &&reply) = 0;
    virtual void fail(quint32 index, const Error &error) = 0;

protected:
    ~Receiver() = default;
};

/// Where one command's answer goes. Call one of its members, once, in the backend's thread. That
/// runs no user code, so it is safe at any time, even before Backend::submit() returns.
struct Completion
{
    Receiver *receiver = nullptr;
    quint32 index = 0;

    void succeed(Reply &&reply) const { receiver->receive(index, std::move(reply)); }
    void fail(const Error &error) const { receiver->fail(index, error); }
    template<class ResultOfReply>
    void finish(ResultOfReply result) const
    {
        if (result.ok())
            succeed(std::move(result.value()));
        else
            fail(result.error());
    }
};

} // namespace kv
