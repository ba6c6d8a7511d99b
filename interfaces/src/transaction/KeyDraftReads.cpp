#include "KeyDraft.h"

#include <KvBridge/Numbers.h>

#include <numeric>

namespace kv::detail {

namespace {

Reply flag(bool value)
{
    return Reply::integer(value ? 1 : 0);
}

} // namespace

std::optional<Result<Reply>> KeyDraft::read(const Command &command)
{
    const KeyType wanted =
        command.op == Op::GetIfString ? KeyType::String : traitsOf(command.op).type;
    if (showsStoredOnly() && command.op == Op::HashGetMany) {
        KeyDraft byField(m_key, m_stored);
        byField.m_type = KeyType::Hash;
        return byField.readOfOwnType(command);
    }
    if (showsStoredOnly()) {
        const Reply *stored = m_stored.require(command);
        return stored ? std::optional(*stored) : std::nullopt;
    }
    if (wanted == m_type && wanted != KeyType::None)
        return readOfOwnType(command);

    const std::optional<KeyType> type = currentType();
    if (!type)
        return std::nullopt;
    if (command.op == Op::Contains)
        return flag(*type != KeyType::None);
    if (command.op == Op::Type)
        return Reply::string(typeName(*type).toByteArray());
    if (*type != KeyType::None && command.op != Op::GetIfString)
        return wrongTypeError(m_key);
    KeyDraft missing(m_key, m_stored);
    missing.replace(wanted);
    return missing.readOfOwnType(command);
}

std::optional<Result<Reply>> KeyDraft::readOfOwnType(const Command &command)
{
    switch (command.op) {
    case Op::HashGetAll:
    case Op::SetMembers: return wholeCollection(command);
    case Op::HashSize:
    case Op::SetSize:
    case Op::SortedSize: {
        const std::optional<qint64> count = size();
        return count ? std::optional(Reply::integer(*count)) : std::nullopt;
    }
    case Op::HashGetMany: {
        QList<Reply> values;
        for (const QByteArrayView field : command.list) {
            std::optional<Result<Reply>> value = cellValue(field);
            if (value && !value->ok())
                return value;
            if (value)
                values.append(value->value());
        }
        if (values.size() < std::ssize(command.list))
            return std::nullopt;
        return Reply::array(values);
    }
    default: break;
    }
    std::optional<Result<Reply>> value = cellValue(command.member);
    if (value && value->ok() && command.op == Op::SetContains)
        return flag(!value->value().isNull());
    return value;
}

Command KeyDraft::pointRead(QByteArrayView name) const
{
    switch (m_type) {
    case KeyType::Hash: return {.op = Op::HashGet, .key = m_key, .member = name};
    case KeyType::Set: return {.op = Op::SetContains, .key = m_key, .member = name};
    case KeyType::SortedSet: return {.op = Op::SortedScore, .key = m_key, .member = name};
    default: return {.op = Op::Get, .key = m_key};
    }
}

// Turns the ranges removed from the stored set into absent cells.
bool KeyDraft::settleRemovedRanges()
{
    std::erase_if(m_removedRanges, [this](const auto &range) {
        const Reply *removed = m_stored.require({.op = Op::SortedRangeByScore,
                                                 .key = m_key,
                                                 .limit = -1,
                                                 .min = range.first,
                                                 .max = range.second});
        for (qsizetype at = 0; removed && at < removed->items().size(); at += 2)
            m_cells.try_emplace(removed->items()[at].toBytes());
        return removed != nullptr;
    });
    return m_removedRanges.empty();
}

std::optional<Result<Reply>> KeyDraft::cellValue(QByteArrayView name)
{
    const QByteArray owned = name.toByteArray();
    if (!m_cells.contains(owned) && !settleRemovedRanges())
        return std::nullopt;
    const auto found = m_cells.find(owned);
    if (found != m_cells.end() && !found->second.isRelative())
        return found->second.value;
    if (m_replaced)
        return Reply();

    const Reply *stored = m_stored.require(pointRead(name));
    if (!stored)
        return std::nullopt;
    if (m_type == KeyType::Set)
        return stored->toInteger() != 0 ? Reply::string({}) : Reply();
    if (found == m_cells.end())
        return *stored;

    Cell &cell = found->second;
    if (cell.delta) {
        const Result<qint64> sum = addToInteger(
            stored->isNull() ? std::nullopt : std::optional(stored->toBytes()), *cell.delta);
        if (!sum.ok())
            return sum.error();
        cell = {Reply::string(NumberText(sum.value()).toBytes()), {}, {}};
    } else {
        const double sum =
            std::accumulate(cell.addends.begin(), cell.addends.end(), stored->toDouble());
        cell = {Reply::real(sum), {}, {}};
    }
    return cell.value;
}

std::optional<Result<Reply>> KeyDraft::wholeCollection(const Command &command)
{
    const Reply none;
    const Reply *stored = m_replaced ? &none : m_stored.require(command);
    const qsizetype stride = m_type == KeyType::Hash ? 2 : 1;
    QList<Reply> items;
    bool known = stored != nullptr;
    for (const auto &[name, cell] : m_cells) {
        std::optional<Result<Reply>> value = cellValue(name);
        if (value && !value->ok())
            return value;
        known = known && value;
        if (known && cell.isPresent())
            items += QList{Reply::string(name), cell.value}.first(stride);
    }
    if (!known)
        return std::nullopt;
    for (qsizetype at = 0; at < stored->items().size(); at += stride) {
        if (!m_cells.contains(stored->items()[at].toBytes()))
            items += stored->items().sliced(at, stride);
    }
    return Reply::array(items);
}

std::optional<qint64> KeyDraft::size()
{
    if (m_replaced || m_type == KeyType::String)
        return m_presentCells;
    const Op op = m_type == KeyType::Hash  ? Op::HashSize
                  : m_type == KeyType::Set ? Op::SetSize
                                           : Op::SortedSize;
    const Reply *storedSize = m_stored.require({.op = op, .key = m_key});
    bool known = settleRemovedRanges() && storedSize;
    qint64 hidden = 0;
    for (const auto &[name, cell] : m_cells) {
        const Reply *stored = m_stored.require(pointRead(name));
        known = known && stored;
        if (stored && !stored->isNull() && *stored != flag(false))
            ++hidden;
    }
    if (!known)
        return std::nullopt;
    return storedSize->toInteger() - hidden + m_presentCells;
}

std::optional<KeyType> KeyDraft::currentType()
{
    if (showsStoredOnly()) {
        const Reply *stored = m_stored.require({.op = Op::Type, .key = m_key});
        return stored ? std::optional(typeNamed(stored->view())) : std::nullopt;
    }
    if (m_presentCells > 0)
        return m_type;
    const std::optional<qint64> count = size();
    if (!count)
        return std::nullopt;
    return *count > 0 ? m_type : KeyType::None;
}

// An expiry goes whenever the key does, so this asks after each write whether the key exists. An
// ordinary draft spares itself those reads.
std::optional<Reply> KeyDraft::timeToLiveAfter(const std::vector<const Command *> &writes,
                                               const QByteArray &key, StoredView &stored)
{
    KeyDraft draft(key, stored);
    std::optional<qint64> life; // Empty while the stored expiry stands.
    for (const Command *write : writes) {
        const std::optional<KeyType> before = draft.currentType();
        if (!before || !draft.write(*write))
            return std::nullopt;
        const bool existed = *before != KeyType::None;
        if (write->op == Op::Put || (write->op == Op::PutIfAbsent && !existed)
            || (write->op == Op::Expire && existed))
            life = write->number > 0 ? write->number : -1;
        else if (write->op == Op::Persist || !existed)
            life = -1;
    }
    if (life || !writes.empty()) {
        const std::optional<KeyType> type = draft.currentType();
        if (!type)
            return std::nullopt;
        if (life || *type == KeyType::None)
            return Reply::integer(*type == KeyType::None ? -2 : life.value_or(-1));
    }
    // The time left never holds still, so the time of expiry stands for it as the condition.
    const Reply *expiry = stored.require({.op = Op::ExpiryTime, .key = key});
    const Reply *left = stored.require({.op = Op::TimeToLive, .key = key});
    if (!expiry || !left)
        return std::nullopt;
    const bool agree = expiry->toInteger() >= 0 && left->toInteger() >= 0;
    return agree ? *left : Reply::integer(std::min<qint64>(expiry->toInteger(), 0));
}

} // namespace kv::detail
